// The grid shows a venue's sweep over Eps and MinPts. Picking a cell asks Python for its clusters.

import { element } from "./dom.js";

export class Grid {
  #shownJson = null;

  constructor(channel) {
    this.channel = channel;
    this.root = element("div", "grid");
    document.body.append(this.root);
  }

  show(grid) {
    if (JSON.stringify(grid) === this.#shownJson) return;
    this.#shownJson = JSON.stringify(grid);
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
    const cell = row * columns.length + column;
    const kind = !sizes[cell] ? "empty" : !accurate ? "unknown" : accurate[cell] ? "accurate" : "wrong";
    const sign = cell === forest ? "★" : { empty: "", unknown: "•", accurate: "✓", wrong: "×" }[kind];
    const button = element("button", kind, sign);
    button.title = `Eps ${rows[row]} m, MinPts ${columns[column]}: ${sizes[cell] || "no"} check-ins in the cluster`;
    button.ariaPressed = cell === shown;
    button.onclick = () => this.channel.request("cell", { value: cell });
    return element("td", "", button);
  }
}
