// The base map lies under everything else. It has tiles, and the imported streets and buildings (the
// scene's `ground`), which corners snap to.

import { unpackPaths } from "./unpacking.js";

const SNAP_PX = 8;

export class BaseMap {
  #tiles = [];
  #tilesIndex = Number(sessionStorage.getItem("baseMap") ?? 0);
  #tileLayer = null;
  #hasTiles = false;
  #packed = null;
  #paths = [];

  constructor(map) {
    this.map = map;
    map.createPane("ground").style.zIndex = 250;
    const style = { renderer: L.canvas({ pane: "ground" }), interactive: false, color: "#8b9199" };
    this.buildings = L.polygon([], { ...style, weight: 1 }).addTo(map);
    this.streets = L.polyline([], { ...style, opacity: 0.45 }).addTo(map);
    map.on("zoomend", () => this.#restyle(this.#hasTiles));
    this.#restyle(false);
  }

  show({ tiles, ground }) {
    if (JSON.stringify(tiles) !== JSON.stringify(this.#tiles)) {
      this.#tiles = tiles;
      this.#showTiles();
    }
    if (JSON.stringify(ground) === JSON.stringify(this.#packed)) return;
    this.#packed = ground;
    const [buildings, streets] = ground ? [ground.buildings, ground.streets].map(unpackPaths) : [[], []];
    this.buildings.setLatLngs(buildings);
    this.streets.setLatLngs(streets);
    this.#paths = [...buildings, ...streets].map((path) => ({ path, box: L.latLngBounds(path) }));
  }

  get hasBuildings() {
    return this.#packed?.buildings.lengths.length > 0;
  }

  // Return the nearest corner within reach, or else the nearest point on a wall or street, or null.
  snap(latlng) {
    const project = (point) => this.map.project(point);
    const cursor = project(latlng);
    const corners = [-SNAP_PX, SNAP_PX].map((d) => this.map.unproject(cursor.add([d, d])));
    const reach = L.latLngBounds(corners);
    const near = this.#paths.filter(({ box }) => box.intersects(reach)).map(({ path }) => path.map(project));
    const onEdges = near.flatMap((path) =>
      path.slice(1).map((end, i) => L.LineUtil.closestPointOnSegment(cursor, path[i], end)),
    );
    for (const points of [near.flat(), onEdges]) {
      const [nearest] = points.sort((a, b) => a.distanceTo(cursor) - b.distanceTo(cursor));
      if (nearest?.distanceTo(cursor) <= SNAP_PX) return this.map.unproject(nearest);
    }
    return null;
  }

  actions() {
    if (!this.#tiles.length) return [];
    const run = () => {
      this.#tilesIndex = (this.#tilesIndex + 1) % (this.#tiles.length + 1);
      sessionStorage.setItem("baseMap", this.#tilesIndex);
      this.#showTiles();
    };
    const label = this.#tiles[this.#tilesIndex]?.name ?? "No tiles";
    return [{ label, help: "Next base map", key: "m", run }];
  }

  #showTiles() {
    this.#tileLayer?.remove();
    this.#restyle(false);
    const tiles = this.#tiles[this.#tilesIndex];
    if (!tiles) return;
    const options = { attribution: tiles.credit, maxNativeZoom: tiles.zoom, maxZoom: 21 };
    this.#tileLayer = L.tileLayer(tiles.url, options).addTo(this.map);
    this.#tileLayer.once("tileload", () => this.#restyle(true));
  }

  // Streets and buildings are fainter over tiles and from far off, so that they hide nothing.
  #restyle(hasTiles) {
    this.#hasTiles = hasTiles;
    const isFar = this.map.getZoom() < 16.5;
    this.buildings.setStyle({ opacity: isFar ? 0 : 0.8, fillOpacity: hasTiles ? 0 : 0.22 });
    this.streets.setStyle({ weight: hasTiles || isFar ? 1 : 3 });
  }
}
