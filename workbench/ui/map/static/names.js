// Street names, neighbouring venues and house numbers are written on one canvas. A name is left out
// if it would cover one that came before it.

import { clearCanvas } from "./canvas.js";
import { unpackPaths, unpackPoints } from "./unpacking.js";

const LINE_HEIGHT_PX = 13;
const STYLES = {
  street: { font: "600 11px system-ui", fromZoom: 16 },
  venue: { font: "italic 11px system-ui", fromZoom: 17, hasDot: true },
  houseNumber: { font: "10px system-ui", fromZoom: 17.5 },
};

export class Names {
  written = []; // the texts that are on the screen
  #packed = null;
  #streets = [];
  #points = [];
  #isShown = true;

  constructor(map) {
    this.map = map;
    const pane = map.createPane("names");
    Object.assign(pane.style, { zIndex: 450, pointerEvents: "none" });
    this.canvas = L.DomUtil.create("canvas", "", pane);
    map.on("moveend resize", () => this.#draw());
  }

  show({ ground, neighbours }) {
    const packed = JSON.stringify([ground?.bounds, neighbours]);
    if (packed === this.#packed) return;
    this.#packed = packed;
    const named = (shapes, unpack, style) => (shapes ? unpack(shapes).map((at, i) => ({ at, text: shapes.names[i], style })) : []);
    this.#streets = named(ground?.named_streets, unpackPaths, STYLES.street);
    this.#points = [
      ...named(neighbours, unpackPoints, STYLES.venue),
      ...named(ground?.house_numbers, unpackPoints, STYLES.houseNumber),
    ];
    this.#draw();
  }

  actions() {
    const run = () => {
      this.#isShown = !this.#isShown;
      this.#draw();
    };
    const help = "Show or hide street names, house numbers and neighbours";
    return this.#streets.length || this.#points.length ? [{ label: "Names", help, key: "t", run, isPressed: this.#isShown }] : [];
  }

  #draw() {
    const context = clearCanvas(this.map, this.canvas);
    this.written = [];
    if (!this.#isShown) return;
    const theme = getComputedStyle(this.map.getContainer());
    Object.assign(context, { fillStyle: theme.color, strokeStyle: theme.backgroundColor, lineWidth: 3, lineJoin: "round", textBaseline: "middle" });

    const view = this.map.getBounds();
    const points = this.#points.filter(({ at }) => view.contains(at));
    const names = [...this.#streetNames(), ...points.map((name) => ({ ...name, at: this.map.latLngToContainerPoint(name.at), angle: 0 }))];
    const taken = [];
    for (const name of names.filter(({ style }) => this.map.getZoom() >= style.fromZoom)) {
      context.font = name.style.font;
      const width = context.measureText(name.text).width;
      const box = boxAround(name, width);
      if (taken.some((other) => other.overlaps(box))) continue;
      taken.push(box);
      write(context, name, width);
      this.written.push(name.text);
    }
  }

  // A street is named once, along its longest straight piece on the screen.
  #streetNames() {
    const size = this.map.getSize();
    const screen = L.bounds(size.multiplyBy(0.08), size.multiplyBy(0.92));
    const longest = new Map();
    for (const { at: path, text, style } of this.#streets) {
      const pixels = path.map((point) => this.map.latLngToContainerPoint(point));
      for (let i = 1; i < pixels.length; i++) {
        const [from, to] = L.LineUtil.clipSegment(pixels[i - 1], pixels[i], screen) || [];
        const length = from?.distanceTo(to);
        if (!(length > (longest.get(text)?.length ?? 0))) continue;
        const angle = Math.atan((to.y - from.y) / (to.x - from.x));
        longest.set(text, { at: from.add(to).divideBy(2), angle, length, text, style });
      }
    }
    return longest.values();
  }
}

function boxAround({ at, angle, style }, width) {
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)].map(Math.abs);
  const half = L.point(width * cos + LINE_HEIGHT_PX * sin, width * sin + LINE_HEIGHT_PX * cos).divideBy(2);
  const centre = style.hasDot ? at.add([width / 2 + 3, 0]) : at;
  return L.bounds(centre.subtract(half), centre.add(half));
}

function write(context, { at, angle, text, style }, width) {
  const x = style.hasDot ? 5 : -width / 2;
  context.save();
  context.translate(at.x, at.y);
  context.rotate(angle);
  context.globalAlpha = 0.8;
  context.strokeText(text, x, 0);
  context.fillText(text, x, 0);
  if (style.hasDot) context.fillRect(-2, -2, 4, 4);
  context.restore();
}
