// What lies under everything: tiles, and the imported streets and buildings, which corners snap to.

import { unpackPaths } from "./packing.js";

const SNAP_PX = 8;

export class Ground {
  #tiles = [];
  #choice = Number(sessionStorage.getItem("baseMap") ?? 0);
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
    map.on("zoomend", () => this.#fade(this.#hasTiles));
    this.#fade(false);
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

  // The nearest corner within reach, else the nearest point on a wall or street, else null.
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
      this.#choice = (this.#choice + 1) % (this.#tiles.length + 1);
      sessionStorage.setItem("baseMap", this.#choice);
      this.#showTiles();
    };
    const label = this.#tiles[this.#choice]?.name ?? "No tiles";
    return [{ label, help: "Next base map", key: "m", run }];
  }

  #showTiles() {
    this.#tileLayer?.remove();
    this.#fade(false);
    const tiles = this.#tiles[this.#choice];
    if (!tiles) return;
    const options = { attribution: tiles.credit, maxNativeZoom: tiles.zoom, maxZoom: 21 };
    this.#tileLayer = L.tileLayer(tiles.url, options).addTo(this.map);
    this.#tileLayer.once("tileload", () => this.#fade(true));
  }

  // Over tiles, or from far off, it must not drown what is drawn on it.
  #fade(hasTiles) {
    this.#hasTiles = hasTiles;
    const isFar = this.map.getZoom() < 16.5;
    this.buildings.setStyle({ opacity: isFar ? 0 : 0.8, fillOpacity: hasTiles ? 0 : 0.22 });
    this.streets.setStyle({ weight: hasTiles || isFar ? 1 : 3 });
  }
}
