// The controls are the buttons, their keys, the notices, the legend and the help. Buttons, keys and
// help are made from one list of actions, so none can be missing from another.

import { element } from "./dom.js";

const DOUBLE_PRESS_GUARD_MS = 500;
const KEY_NAMES = { enter: "↵", escape: "Esc", arrowleft: "←", arrowright: "→", backspace: "⌫", delete: "Del" };
const CHANNEL_WARNINGS = { idle: "", sending: "", offline: "No connection. Keep this tab open: your work is sent when it is back." };

export class Controls {
  hint = "";
  gestures = [];
  baseMapNote = {};
  #scene = null;
  #mapActions = () => [];
  #shownAt = 0;
  #dialog = null;
  #notice = null;
  #heldKey = null; // pressed while the editor waited for the server

  constructor(map, channel) {
    this.channel = channel;
    this.root = element("div", "controls");
    document.body.append(this.root);
    channel.onChange = () => this.draw();

    const onKey = (event) => this.#onKey(event);
    for (const page of [document, parent.document]) page.addEventListener("keydown", onKey);
    addEventListener("pagehide", () => parent.document.removeEventListener("keydown", onKey));
    map.on("mousedown", takeFocus);
  }

  show(scene, isNewSubject, answersCommand, mapActions) {
    this.#scene = scene;
    this.#mapActions = mapActions;
    this.#notice = scene.notice;
    if (isNewSubject) {
      this.#shownAt = performance.now();
      this.#dialog = null;
    }
    if (answersCommand) {
      const key = this.#heldKey;
      this.#heldKey = null;
      // A held key was meant for this venue, and for the shapes that the command was to bring.
      if (key && !isNewSubject && scene.notice?.kind !== "error") this.#run(this.#actionFor(key));
    }
    this.draw();
  }

  showNotice(text, kind = "info") {
    this.#notice = text ? { text, kind } : null;
    this.draw();
  }

  // Rebuilding a button between the press and the release would swallow the click, so only the
  // parts that differ are replaced.
  draw() {
    if (!this.#scene) return;
    const actions = this.#actions();
    const toolbar = (place) => element("div", `toolbar ${place}`, ...actions.filter((a) => a.place === place).map((a) => this.#button(a)));
    const offline = CHANNEL_WARNINGS[this.channel.state];
    const notice = offline ? { text: offline, kind: "error" } : this.#notice;
    const parts = [
      ...["top", "side", "bottom"].map(toolbar),
      element("div", "messages",
        element("div", `notice ${notice?.kind}`, notice?.text ?? ""),
        element("div", "hint", this.hint),
        baseMapNote(this.baseMapNote)),
      element("div", "legend", ...this.#scene.legend.map(legendEntry)),
      element("div", "dialog", ...(this.#dialog?.content() ?? [])),
    ];
    parts[3].firstChild.role = "status";
    parts.forEach((part, i) => {
      const old = this.root.children[i];
      if (!old) this.root.append(part);
      else if (!old.isEqualNode(part)) old.replaceWith(part);
    });
    document.body.dataset.channel = this.channel.state;
  }

  #actions() {
    const close = { help: "Close", key: "escape", run: () => (this.#dialog = null) };
    const help = { label: "?", help: "All keys", key: "?", place: "side", run: () => this.#toggleHelp() };
    const commands = this.#scene.actions.map((action) => ({ ...action, run: () => this.#runCommand(action) }));
    return [...(this.#dialog ? [close, ...this.#dialog.actions] : []), ...this.#mapActions(), ...commands, help];
  }

  #runCommand({ command, label, decides, choices, focuses }) {
    if (focuses) return focusWidget(focuses);
    if (decides && performance.now() - this.#shownAt < DOUBLE_PRESS_GUARD_MS && !this.channel.getDraft()?.isEdited) return;
    if (!choices.length) return this.channel.request(command);
    const actions = choices.map((value, i) => ({
      label: value,
      key: String(i + 1),
      run: () => {
        this.#dialog = null;
        this.channel.request(command, { value });
      },
    }));
    const content = () => [element("h2", "", label), ...actions.map((action) => this.#button(action))];
    this.#dialog = this.#dialog ? null : { actions, content };
  }

  #toggleHelp() {
    const row = (keys, text) => element("div", "shortcut", element("kbd", "", keys), text);
    const content = () => [
      element("h2", "", "Keys and gestures"),
      element("div", "shortcuts",
        ...this.gestures.map(([gesture, text]) => row(gesture, text)),
        ...this.#actions().slice(1).map((action) => row(keyName(action.key), action.help ?? action.label))),
    ];
    this.#dialog = this.#dialog ? null : { actions: [], content };
  }

  #button({ label, key, help, primary, isPressed, isDisabled, place }) {
    const showsKey = place !== "side" && !key.includes("ctrl");
    const button = element("button", primary ? "primary" : "", label, ...(showsKey ? [element("kbd", "", keyName(key))] : []));
    Object.assign(button, { title: `${help ?? label} (${keyName(key)})`, ariaLabel: label, disabled: Boolean(isDisabled) });
    if (isPressed !== undefined) button.ariaPressed = isPressed;
    button.onmousedown = (event) => {
      event.preventDefault(); // with the focus on it, Enter would press it again
      takeFocus();
    };
    button.onclick = () => this.#run(this.#actions().find((action) => action.key === key && action.label === label));
    return button;
  }

  #onKey(event) {
    // Only Escape leaves a text box. After Enter people type on, and that must not decide anything.
    const isInItsWidget = ({ focuses }) => focuses && event.target.closest?.(`.st-key-${focuses} input`);
    if (event.key === "Escape" && this.#scene?.actions.some(isInItsWidget)) setTimeout(takeFocus);
    const isForThePage = event.target.closest?.("input, textarea, select, [contenteditable], [role=dialog], [role=listbox], canvas[tabindex]");
    if (!this.#scene || event.repeat || event.altKey || isForThePage) return;
    if (event.key === "Enter" && event.target.matches?.(":is(button, a, summary):focus-visible")) return;
    const control = event.ctrlKey || event.metaKey ? `ctrl+${event.shiftKey ? "shift+" : ""}` : "";
    const action = this.#actionFor(control + event.key.toLowerCase());
    if (!action) return;
    event.preventDefault();
    this.#run(action);
  }

  #actionFor(key) {
    return this.#actions().find((action) => (action.key === key || action.alias === key) && !action.isDisabled);
  }

  #run(action) {
    if (action?.place === "side" || !this.channel.isBusy) action?.run();
    else if (this.#scene.editor && this.channel.state !== "offline") this.#heldKey ??= action?.key;
    this.draw();
  }
}

function keyName(key) {
  const capitalised = (name) => KEY_NAMES[name] ?? name[0].toUpperCase() + name.slice(1);
  return key.length === 1 ? key.toUpperCase() : key.split("+").map(capitalised).join("+");
}

function baseMapNote({ note, termsUrl }) {
  const link = termsUrl ? [" ", Object.assign(element("a", "", "Terms"), { href: termsUrl })] : [];
  return element("div", "hint terms", note ?? "", ...link);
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

function focusWidget(key) {
  const widget = parent.document.querySelector(`.st-key-${key} :is(input, textarea, button, summary)`);
  widget?.focus();
  if (widget?.matches("button, summary")) widget.click();
}
