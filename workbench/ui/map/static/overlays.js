// Overlays are shown but not edited: shapes, pins, and arrows from before pins to after pins.

import { element } from "./dom.js";

export function outlineStyle({ colour, dashed, fill }) {
  return { color: colour, weight: 2.5, dashArray: dashed ? "7 6" : null, fillOpacity: fill, interactive: false };
}

export class Overlays {
  #scene = null;
  #showsOptionalPins = false;

  constructor(map, channel) {
    this.map = map;
    this.channel = channel;
    this.layers = L.layerGroup().addTo(map);
    map.on("zoomend", () => this.#scene && this.#draw());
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
    const hasOptionalPins = this.#scene.pins.some((pin) => pin.optional);
    return hasOptionalPins ? [{ ...action, isPressed: this.#showsOptionalPins }] : [];
  }

  #draw() {
    const { shapes, moves, pins } = this.#scene;
    this.layers.clearLayers();
    for (const shape of shapes) L.geoJSON(shape.geometry, outlineStyle(shape)).addTo(this.layers);
    for (const move of moves) this.#drawMove(move);
    const shown = pins.filter((pin) => !pin.optional || this.#showsOptionalPins);
    const isClose = (pin, other) => this.map.project(pin.at).distanceTo(this.map.project(other.at)) < 60;
    shown.forEach((pin, i) => this.#drawPin(pin, shown.slice(0, i).filter((other) => isClose(pin, other)).length));
  }

  #drawPin({ at, label, colour, kind }, index) {
    const [hollow, minor] = [kind === "before", kind === "minor"];
    const colours = hollow ? { color: colour, fillColor: "white" } : { color: "white", fillColor: colour };
    const size = { radius: minor ? 5 : 7, weight: hollow ? 3 : 2, fillOpacity: 1, interactive: false };
    // Names point away from the move, so that they hide neither it nor the other pin.
    const [move] = this.#scene.moves;
    const isWest = hollow === (!move || move.from[1] <= move.to[1]);
    const labelOptions = {
      minor: { direction: "bottom", offset: [0, 4 + 20 * index], className: "minor" }, // they often coincide
      placed: { direction: "top", offset: [0, -10] },
    }[kind] ?? { direction: isWest ? "left" : "right", offset: [isWest ? -6 : 6, 0] };
    L.circleMarker(at, { ...colours, ...size })
      .bindTooltip(element("span", "", label), { permanent: true, ...labelOptions })
      .addTo(this.layers);
  }

  #drawMove({ from, to, colour, weight, opacity, label, value }) {
    const [start, tip] = [from, to].map((point) => this.map.project(point));
    const heading = Math.atan2(start.y - tip.y, start.x - tip.x);
    const arrowhead = (turn) => {
      const offset = L.point(Math.cos(heading + turn), Math.sin(heading + turn));
      return this.map.unproject(tip.add(offset.multiplyBy(Math.min(3 + 3 * weight, start.distanceTo(tip) + 7))));
    };
    const style = { color: colour, weight, opacity, interactive: Boolean(label) };
    const arrow = L.polyline([[from, to], [arrowhead(0.45), to, arrowhead(-0.45)]], style);
    if (label) arrow.bindTooltip(element("span", "", label), { sticky: true });
    if (value) arrow.on("click", () => this.channel.request("pick", { value }));
    arrow.addTo(this.layers);
  }
}
