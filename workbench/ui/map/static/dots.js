// Check-ins are drawn on one canvas, as dots or as heat. A layer for each would take seconds to build.

import { clearCanvas } from "./canvas.js";
import { decodeBytes, unpackPoints } from "./unpacking.js";

const HEAT_CELL_PX = 4;
const HEAT_SPREAD_CELLS = 3;

export class Dots {
  #packed = null;
  #points = [];
  #groups = null;
  #asHeat = false;

  constructor(map) {
    this.map = map;
    const pane = map.createPane("dots");
    Object.assign(pane.style, { zIndex: 350, pointerEvents: "none" });
    this.canvas = L.DomUtil.create("canvas", "", pane);
    map.on("moveend resize", () => this.#draw());
  }

  get count() {
    return this.#points.length;
  }

  show(packed) {
    if (JSON.stringify(packed) === JSON.stringify(this.#packed)) return;
    this.#packed = packed;
    this.#points = packed ? unpackPoints(packed).map((point) => this.map.project(point, 0)) : [];
    this.#groups = packed?.groups ? decodeBytes(packed.groups) : null;
    this.#draw();
  }

  actions() {
    const run = () => {
      this.#asHeat = !this.#asHeat;
      this.#draw();
    };
    const help = "Check-ins as heat or as dots";
    return this.count ? [{ label: "Heat", help, key: "h", run, isPressed: this.#asHeat }] : [];
  }

  #draw() {
    const { x: width, y: height } = this.map.getSize();
    const context = clearCanvas(this.map, this.canvas);
    if (!this.count || !width) return;

    const scale = 2 ** this.map.getZoom();
    const corner = this.map.getPixelBounds().min;
    const pixels = this.#points.map(({ x, y }) => [x * scale - corner.x, y * scale - corner.y]);
    if (this.#asHeat) drawHeat(context, pixels, width, height);
    else drawDots(context, pixels, this.#groups, this.#packed.styles);
  }
}

function drawDots(context, pixels, groups, styles) {
  const isCrowded = pixels.length > 3000;
  context.globalAlpha = isCrowded ? 0.45 : 0.8;
  styles.forEach(({ colour, radius }, group) => {
    context.fillStyle = colour;
    pixels.forEach(([x, y], i) => {
      if ((groups?.[i] ?? 0) !== group) return;
      if (isCrowded) return context.fillRect(x - radius / 2, y - radius / 2, radius, radius);
      context.beginPath();
      context.arc(x, y, radius, 0, 2 * Math.PI);
      context.fill();
    });
  });
}

// Count on a coarse grid, blur, and colour from yellow to the dark red of the densest cell.
function drawHeat(context, pixels, width, height) {
  const [columns, rows] = [width, height].map((size) => Math.ceil(size / HEAT_CELL_PX));
  let heat = new Float32Array(columns * rows);
  for (const [x, y] of pixels) {
    if (x < 0 || x >= width || y < 0 || y >= height) continue;
    heat[Math.floor(y / HEAT_CELL_PX) * columns + Math.floor(x / HEAT_CELL_PX)]++;
  }
  for (const stride of [1, columns, 1, columns]) heat = boxBlur(heat, stride);

  const hottest = heat.reduce((a, b) => Math.max(a, b), 1e-9);
  const image = new ImageData(columns, rows);
  heat.forEach((value, i) => {
    const share = value / hottest;
    image.data.set([255 - 110 * share * share, 220 * (1 - share), 40, 230 * Math.sqrt(share)], 4 * i);
  });
  const small = new OffscreenCanvas(columns, rows);
  small.getContext("2d").putImageData(image, 0, 0);
  context.drawImage(small, 0, 0, columns * HEAT_CELL_PX, rows * HEAT_CELL_PX);
}

function boxBlur(values, stride) {
  return values.map((_, i) => {
    let sum = 0;
    for (let d = -HEAT_SPREAD_CELLS; d <= HEAT_SPREAD_CELLS; d++) sum += values[i + d * stride] ?? 0;
    return sum;
  });
}
