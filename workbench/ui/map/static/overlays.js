// What is shown but not edited: shapes, pins, and arrows from before pins to after pins.

import { element } from "./packing.js";

const ARROWHEAD_PX = 9;

export function outlineStyle({ colour, dashed, fill }) {
  return { color: colour, weight: 2.5, dashArray: dashed ? "7 6" : null, fillOpacity: fill, interactive: false };
}

export class Overlays {
  #scene = null;
  #showsOptionalPins = false;

  constructor(map, line) {
    this.map = map;
    this.line = line;
    this.layers = L.layerGroup().addTo(map);
    map.on("zoomend", () => this.#scene?.moves.length && this.#draw());
  }

  show(scene) {
    this.#scene = scene;
    this.#draw();
  }

  actions() {
    const run = () => {
      this.#showsOptionalPins = !this.#showsOptionalPins;
      this.#draw();
    };
    const action = { label: "Pins", help: "Show or hide other pins", key: "p", run };
    const hasSome = this.#scene.pins.some((pin) => pin.optional);
    return hasSome ? [{ ...action, isOn: this.#showsOptionalPins }] : [];
  }

  #draw() {
    const { shapes, moves, pins } = this.#scene;
    this.layers.clearLayers();
    for (const shape of shapes) L.geoJSON(shape.geometry, outlineStyle(shape)).addTo(this.layers);
    for (const move of moves) this.#drawMove(move);
    for (const pin of pins) if (!pin.optional || this.#showsOptionalPins) this.#drawPin(pin);
  }

  #drawPin({ at, label, colour, hollow, optional, quiet, value, radius }) {
    const colours = hollow ? { color: colour, fillColor: "white" } : { color: "white", fillColor: colour };
    const size = { radius: radius ?? (optional ? 5 : 7), weight: hollow ? 3 : 2, fillOpacity: 1 };
    const marker = L.circleMarker(at, { ...colours, ...size, interactive: Boolean(quiet || value) });
    const placing = { permanent: !quiet, direction: hollow ? "left" : "right", offset: [hollow ? -6 : 6, 0] };
    this.#offer(marker.bindTooltip(element("span", "", label), placing), value);
  }

  #drawMove({ from, to, colour, weight, label, value }) {
    const [start, tip] = [from, to].map((point) => this.map.project(point));
    const heading = Math.atan2(start.y - tip.y, start.x - tip.x);
    const barb = (turn) => {
      const offset = L.point(Math.cos(heading + turn), Math.sin(heading + turn));
      return this.map.unproject(tip.add(offset.multiplyBy(Math.min(ARROWHEAD_PX, start.distanceTo(tip) + 3))));
    };
    const style = { color: colour, weight, interactive: Boolean(label) };
    const arrow = L.polyline([[from, to], [barb(0.45), to, barb(-0.45)]], style);
    this.#offer(label ? arrow.bindTooltip(element("span", "", label), { sticky: true }) : arrow, value);
  }

  #offer(layer, value) {
    if (value) {
      layer.options.bubblingMouseEvents = false;
      layer.on("click", () => this.line.ask("pick", { value }));
    }
    layer.addTo(this.layers);
  }
}
