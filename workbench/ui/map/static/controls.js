// Buttons, their keys, notices, the legend and the help. Buttons, keys and help share one list of
// actions, so none can be missing from another.

import { element } from "./packing.js";

const SEEN_AFTER_MS = 500;
const KEY_NAMES = { enter: "↵", escape: "Esc", arrowleft: "←", arrowright: "→", backspace: "⌫", delete: "Del" };
const LINE_STATES = { idle: "", sending: "", offline: "No connection. Keep this tab open: your work is sent when it is back." };

export class Controls {
  hint = "";
  gestures = [];
  #scene = null;
  #ownActions = () => [];
  #shownAt = 0;
  #dialog = null;
  #notice = null;

  constructor(map, line) {
    this.line = line;
    this.root = element("div", "controls");
    document.body.append(this.root);
    line.onChange = () => this.draw();

    const onKey = (event) => this.#onKey(event);
    for (const page of [document, parent.document]) page.addEventListener("keydown", onKey);
    addEventListener("pagehide", () => parent.document.removeEventListener("keydown", onKey));
    map.on("mousedown", takeFocus);
  }

  show(scene, isNew, ownActions) {
    this.#scene = scene;
    this.#ownActions = ownActions;
    this.#notice = scene.notice;
    if (isNew) {
      this.#shownAt = performance.now();
      this.#dialog = null;
    }
    this.draw();
  }

  say(text, kind = "info") {
    this.#notice = text ? { text, kind } : null;
    this.draw();
  }

  // Rebuilding a button between the press and the release would swallow the click, so only the
  // parts that differ are replaced.
  draw() {
    if (!this.#scene) return;
    const actions = this.#actions();
    const bar = (place) => element("div", `bar ${place}`, ...actions.filter((a) => a.place === place).map((a) => this.#button(a)));
    const offline = LINE_STATES[this.line.state];
    const notice = offline ? { text: offline, kind: "error" } : this.#notice;
    const parts = [
      ...["top", "side", "bottom"].map(bar),
      element("div", "messages",
        element("div", `notice ${notice?.kind}`, notice?.text ?? ""),
        element("div", "hint", this.hint)),
      element("div", "legend", ...this.#scene.legend.map(legendEntry)),
      element("div", "dialog", ...(this.#dialog?.content() ?? [])),
    ];
    parts[3].firstChild.role = "status";
    parts.forEach((part, i) => {
      const old = this.root.children[i];
      if (!old) this.root.append(part);
      else if (!old.isEqualNode(part)) old.replaceWith(part);
    });
    document.body.dataset.line = this.line.state;
  }

  #actions() {
    const close = { help: "Close", key: "escape", run: () => (this.#dialog = null) };
    const help = { label: "?", help: "All keys", key: "?", place: "side", run: () => this.#toggleHelp() };
    const commands = this.#scene.actions.map((action) => ({ ...action, run: () => this.#command(action) }));
    return [...(this.#dialog ? [close, ...this.#dialog.actions] : []), ...this.#ownActions(), ...commands, help];
  }

  #command({ command, label, decides, choices, focuses }) {
    if (focuses) return goToWidget(focuses);
    if (decides && performance.now() - this.#shownAt < SEEN_AFTER_MS && !this.line.work()?.isEdited) return;
    if (!choices.length) return this.line.ask(command);
    const actions = choices.map((value, i) => ({
      label: value,
      key: String(i + 1),
      run: () => {
        this.#dialog = null;
        this.line.ask(command, { value });
      },
    }));
    const content = () => [element("h2", "", label), ...actions.map((action) => this.#button(action))];
    this.#dialog = this.#dialog ? null : { actions, content };
  }

  #toggleHelp() {
    const row = (keys, text) => element("div", "row", element("kbd", "", keys), text);
    const content = () => [
      element("h2", "", "Keys and gestures"),
      element("div", "keys",
        ...this.gestures.map(([gesture, text]) => row(gesture, text)),
        ...this.#actions().slice(1).map((action) => row(keyName(action.key), action.help ?? action.label))),
    ];
    this.#dialog = this.#dialog ? null : { actions: [], content };
  }

  #button({ label, key, help, primary, isOn, isOff, place }) {
    const showsKey = place !== "side" && !key.includes("ctrl");
    const button = element("button", primary ? "primary" : "", label, ...(showsKey ? [element("kbd", "", keyName(key))] : []));
    Object.assign(button, { title: `${help ?? label} (${keyName(key)})`, ariaLabel: label, disabled: Boolean(isOff) });
    if (isOn !== undefined) button.ariaPressed = isOn;
    button.onmousedown = (event) => {
      event.preventDefault(); // with the focus on it, Enter would press it again
      takeFocus();
    };
    button.onclick = () => this.#run(this.#actions().find((action) => action.key === key && action.label === label));
    return button;
  }

  #onKey(event) {
    const isIn = ({ focuses }) => focuses && event.target.closest?.(`.st-key-${focuses} input`);
    if (["Enter", "Escape"].includes(event.key) && this.#scene?.actions.some(isIn)) setTimeout(takeFocus);
    const isForThePage = event.target.closest?.("input, textarea, select, [contenteditable], [role=dialog], [role=listbox], canvas[tabindex]");
    if (!this.#scene || event.repeat || event.altKey || isForThePage) return;
    if (event.key === "Enter" && event.target.matches?.("button:focus-visible, a:focus-visible")) return;
    const control = event.ctrlKey || event.metaKey ? `ctrl+${event.shiftKey ? "shift+" : ""}` : "";
    const key = control + event.key.toLowerCase();
    const action = this.#actions().find((a) => (a.key === key || a.alias === key) && !a.isOff);
    if (!action) return;
    event.preventDefault();
    this.#run(action);
  }

  #run(action) {
    if (action && (action.place === "side" || !this.line.isBusy)) action.run();
    this.draw();
  }
}

function keyName(key) {
  const capitalised = (name) => KEY_NAMES[name] ?? name[0].toUpperCase() + name.slice(1);
  return key.length === 1 ? key.toUpperCase() : key.split("+").map(capitalised).join("+");
}

function legendEntry({ label, colour, mark }) {
  const swatch = element("i", mark);
  swatch.style.color = colour;
  return element("span", "", swatch, label);
}

// Leaving a Streamlit text box is what sends its text.
function takeFocus() {
  if (parent.document.activeElement !== window.frameElement) parent.document.activeElement?.blur();
  window.focus();
}

function goToWidget(key) {
  const widget = parent.document.querySelector(`.st-key-${key} :is(input, textarea, button)`);
  widget?.focus();
  if (widget?.tagName === "BUTTON") widget.click();
}
