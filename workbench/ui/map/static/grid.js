// A venue's MinPts/Eps grid. Picking a cell asks Python for its clusters.

import { element } from "./packing.js";

export class Grid {
  #drawn = null;

  constructor(line) {
    this.line = line;
    this.root = element("div", "grid");
    document.body.append(this.root);
  }

  show(grid) {
    if (JSON.stringify(grid) === this.#drawn) return;
    this.#drawn = JSON.stringify(grid);
    document.body.classList.toggle("has-grid", Boolean(grid));
    if (!grid) return this.root.replaceChildren();

    const { rows, columns, accurate } = grid;
    const heading = (value) => element("th", "", String(value));
    const body = rows.map((eps, row) =>
      element("tr", "", heading(eps), ...columns.map((_, column) => this.#cell(grid, row, column))),
    );
    this.root.replaceChildren(
      element("b", "", "Eps in metres, by MinPts"),
      element("table", "", element("tr", "", heading(""), ...columns.map(heading)), ...body),
      element("div", "", `${accurate ? "✓ accurate, × not, " : "• has a cluster, "}★ the forest's choice.`),
      element("div", "", "Pick a cell to see its clusters."),
    );
  }

  #cell({ rows, columns, sizes, accurate, shown, forest }, row, column) {
    const n = row * columns.length + column;
    const kind = !sizes[n] ? "empty" : !accurate ? "unknown" : accurate[n] ? "accurate" : "wrong";
    const sign = n === forest ? "★" : { empty: "", unknown: "•", accurate: "✓", wrong: "×" }[kind];
    const button = element("button", kind, sign);
    button.title = `Eps ${rows[row]} m, MinPts ${columns[column]}: ${sizes[n] || "no"} check-ins in the cluster`;
    button.ariaPressed = n === shown;
    button.onclick = () => this.line.ask("cell", { value: n });
    return element("td", "", button);
  }
}
