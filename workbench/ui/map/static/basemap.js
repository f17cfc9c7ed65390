// The base map lies under everything else. It has tiles, and the imported streets and buildings (the
// scene's `ground`), which corners snap to.

import { unpackPaths } from "./unpacking.js";

const SNAP_PX = 8;

export class BaseMap {
  #tiles = [];
  #tilesIndex;
  #tileLayer = null;
  #hasTiles = false;
  #packed = null;
  #paths = [];
  #groundCredit = null;

  // `storage` remembers the choice of tiles. It is null in a notebook, whose frames may be denied any.
  constructor(map, controls, storage = sessionStorage) {
    this.storage = storage;
    this.#tilesIndex = Number(storage?.getItem("baseMap") ?? 0);
    Object.assign(this, { map, controls });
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
    this.map.attributionControl.removeAttribution(this.#groundCredit);
    this.#groundCredit = ground && tiles.at(-1)?.credit; // the last layer is the one without tiles
    this.map.attributionControl.addAttribution(this.#groundCredit);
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
    if (this.#tiles.length < 2) return [];
    const run = () => {
      this.#tilesIndex = (this.#tilesIndex + 1) % this.#tiles.length;
      this.storage?.setItem("baseMap", this.#tilesIndex);
      this.#showTiles();
    };
    return [{ label: this.#chosenTiles.name, help: "Next base map", key: "m", run }];
  }

  get #chosenTiles() {
    return this.#tiles[this.#tilesIndex] ?? this.#tiles[0] ?? {};
  }

  #showTiles() {
    this.#tileLayer?.remove();
    this.#restyle(false);
    const { url, credit, max_zoom, wms_layers, note, terms_url } = this.#chosenTiles;
    this.controls.baseMapNote = { note, termsUrl: terms_url };
    if (!url) return;
    const options = { attribution: credit, maxNativeZoom: max_zoom, maxZoom: 21 };
    this.#tileLayer = wms_layers ? L.tileLayer.wms(url, { ...options, layers: wms_layers, format: "image/png" }) : L.tileLayer(url, options);
    this.#tileLayer.addTo(this.map);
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
