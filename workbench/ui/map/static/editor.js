// The editor draws and edits a label. `draft` holds the venue and block shapes, and the `sketch`: an
// outline that is not closed yet. It is never changed in place. Each edit makes a new one, which goes
// on the undo stack and to the server.

import { handleIcon, makeHandles, toLatLng, toLatLngs, toPosition } from "./handles.js";
import { outlineStyle } from "./overlays.js";

const ROLES = ["block", "venue"];
const CLOSE_OUTLINE_PX = 8;
const LONGEST_PAUSE_S = 60;
const GESTURES = [
  ["Click", "Adopt a building, and the block around it"],
  ["Shift-drag", "Cut the venue's part from a building"],
  ["Drag", "Move a corner, or add one on an edge"],
  ["Right-click", "Remove a corner"],
  ["Alt", "Hold to place a corner without snapping"],
];

const outlineKind = ({ role, adds, cuts }) => (cuts ? "hole" : adds ? "part" : role);

export class Editor {
  draft = null;
  #colours = {};
  #venueId = null;
  #undoStack = [];
  #redoStack = [];
  #seconds = 0;
  #lastActive = 0;
  #boxTool = null; // "cut", "venue" or "block": what the next drag makes
  #box = null;
  #shapeEndedAt = 0;

  constructor(map, channel, baseMap, controls) {
    Object.assign(this, { map, channel, baseMap, controls });
    this.layers = L.layerGroup().addTo(map);
    this.preview = L.layerGroup().addTo(map);
    channel.getDraft = () => this.draft && { ...this.draft, seconds: this.#countSeconds(), isEdited: this.#undoStack.length > 0 };

    const whenEditable = (handle) => (event) => this.draft && !channel.isBusy && handle(event);
    map.on("click", whenEditable((event) => this.#onClick(event)));
    map.on("mousedown", whenEditable((event) => this.#startBox(event)));
    map.on("mousemove", whenEditable((event) => this.#drawPreview(event)));
    map.on("moveend", () => this.#draw());
    document.addEventListener("mouseup", (event) => this.#box && this.#endBox(event));
  }

  show({ editor, subject }, isNewSubject, answersCommand) {
    this.controls.gestures = editor ? GESTURES : [];
    // After a restart of the server, what is here is newer than the draft that it sends.
    const hasNewerDraft = this.channel.hasUnsentDraft && subject.venue_id === this.#venueId;
    this.#venueId = subject.venue_id;
    this.#colours = editor?.colours;
    if (!editor) {
      this.draft = null;
    } else if (isNewSubject && !hasNewerDraft) {
      const { seconds, ...draft } = editor.draft;
      [this.draft, this.#undoStack, this.#redoStack, this.#boxTool] = [draft, [], [], null];
      [this.#seconds, this.#lastActive] = [seconds, performance.now()];
    } else if (answersCommand) {
      const { seconds, ...draft } = editor.draft;
      if (ROLES.some((role) => JSON.stringify(draft[role]) !== JSON.stringify(this.draft[role]))) this.#pushUndo(draft);
    } else {
      return; // redrawing would take a handle from under the hand that drags it
    }
    this.#draw();
  }

  actions() {
    if (!this.draft) return [];
    const { sketch, venue, block } = this.draft;
    const tool = (name) => () => this.#setBoxTool(this.#boxTool === name ? null : name);
    const draw = (role, purpose) => () => {
      this.#boxTool = null;
      this.#edit({ sketch: { role, ...purpose, points: [] } });
    };
    const clear = () => this.#edit(sketch?.points.length ? { sketch: null } : { venue: null, block: null, sketch: null });
    const drawing = sketch && outlineKind(sketch);
    const boxRole = this.#boxTool in this.#colours ? this.#boxTool : (sketch?.role ?? (venue && !block ? "block" : "venue"));
    const top = [
      { label: "Venue", help: "Draw the venue", key: "v", run: draw("venue"), isPressed: drawing === "venue" },
      { label: "Block", help: "Draw the block", key: "b", run: draw("block"), isPressed: drawing === "block" },
      { label: "Part", help: "Add a part to the venue", key: "a", run: draw("venue", { adds: true }), isPressed: drawing === "part", isDisabled: !venue },
      { label: "Hole", help: "Cut a hole in the venue", key: "o", run: draw("venue", { cuts: true }), isPressed: drawing === "hole", isDisabled: !venue },
      { label: "Rectangle", help: "Drag a rectangle instead", key: "q", run: tool(boxRole), isPressed: this.#boxTool === boxRole },
      { label: "Cut", help: "Drag to cut the venue from a building", key: "x", run: tool("cut"), isPressed: this.#boxTool === "cut", isDisabled: !this.baseMap.hasBuildings },
      { label: "Undo", key: "ctrl+z", run: () => this.#restore(this.#undoStack, this.#redoStack), isDisabled: !this.#undoStack.length },
      { label: "Redo", key: "ctrl+shift+z", alias: "ctrl+y", run: () => this.#restore(this.#redoStack, this.#undoStack), isDisabled: !this.#redoStack.length },
      { label: "Clear", help: "Remove the open outline, or else both shapes", key: "delete", run: clear, isDisabled: !venue && !block && !sketch },
    ];
    return [
      ...top.map((action) => ({ ...action, place: "top" })),
      { help: "Close the outline", key: "enter", run: () => this.#closeOutline(), isDisabled: !sketch?.points.length },
      { help: "Take back the last corner", key: "backspace", run: () => this.#setSketchPoints(sketch.points.slice(0, -1)), isDisabled: !sketch },
      { help: "Stop drawing", key: "escape", run: () => this.#setBoxTool(null), isDisabled: !sketch && !this.#boxTool },
    ];
  }

  #pushUndo(draft) {
    this.#undoStack.push(this.draft);
    [this.draft, this.#redoStack] = [draft, []];
  }

  #edit(changes) {
    this.#pushUndo({ ...this.draft, ...changes });
    this.#onEdited();
  }

  // Undo or redo, by moving one version of the draft from one stack to the other.
  #restore(from, to) {
    to.push(this.draft);
    this.draft = from.pop();
    this.#onEdited();
  }

  #onEdited() {
    this.#draw();
    this.channel.send("edit", { withDraft: true });
  }

  // Add the time since the last edit to the time spent on this label, leaving out long pauses.
  #countSeconds() {
    const now = performance.now();
    this.#seconds += Math.min((now - this.#lastActive) / 1000, LONGEST_PAUSE_S);
    this.#lastActive = now;
    return this.#seconds;
  }

  #setShape(role, shape) {
    this.#edit({ [role]: shape, [`${role}_source`]: "drawn", sketch: null });
  }

  #snappedPosition({ latlng, originalEvent }) {
    return toPosition((originalEvent?.altKey ? null : this.baseMap.snap(latlng)) ?? latlng);
  }

  // An outline is drawn corner by corner.

  #onClick(event) {
    const { sketch, venue, venue_source } = this.draft;
    if (this.#boxTool || event.originalEvent.shiftKey || performance.now() - this.#shapeEndedAt < 100) return;
    const isSecondOfTwo = event.originalEvent.detail > 1; // the first click may have closed an outline
    if (sketch) {
      const isAt = (position) => position && this.map.latLngToContainerPoint(toLatLng(position)).distanceTo(event.containerPoint) <= CLOSE_OUTLINE_PX;
      if (!isAt(sketch.points[0]) && !isAt(sketch.points.at(-1))) this.#setSketchPoints([...sketch.points, this.#snappedPosition(event)]);
      else if (sketch.points.length > 2) this.#closeOutline();
    } else if (!isSecondOfTwo && this.baseMap.hasBuildings && (!venue || venue_source === "adopted")) {
      this.channel.request("adopt", { at: [event.latlng.lat, event.latlng.lng] });
    }
  }

  #setSketchPoints(points) {
    this.#edit({ sketch: { ...this.draft.sketch, points } });
  }

  #closeOutline() {
    const { role, points } = this.draft.sketch;
    const kind = outlineKind(this.draft.sketch);
    if (points.length < 3) return this.controls.showNotice("An outline needs three corners or more.", "warning");
    // The server works out parts and holes, so that the map shows the very shape that it will store.
    if (kind === role) this.#setShape(role, [[points]]);
    else this.channel.request(kind, { value: points });
    this.#shapeEndedAt = performance.now();
  }

  // A rectangle is drawn with one drag.

  #setBoxTool(tool) {
    this.#boxTool = tool;
    if (this.draft.sketch) this.#edit({ sketch: null });
    else this.#draw();
  }

  #startBox({ latlng, originalEvent }) {
    const tool = this.#boxTool ?? (originalEvent.shiftKey && this.baseMap.hasBuildings ? "cut" : null);
    if (tool && originalEvent.button === 0) this.#box = { tool, from: latlng };
  }

  #endBox(event) {
    const { tool, from } = this.#box;
    const to = this.map.mouseEventToLatLng(event);
    const size = this.map.project(from).subtract(this.map.project(to));
    [this.#box, this.#shapeEndedAt] = [null, performance.now()];
    this.preview.clearLayers();
    if (Math.min(Math.abs(size.x), Math.abs(size.y)) < 3) return;
    const [[x1, y1], [x2, y2]] = [from, to].map(toPosition);
    const ring = [[x1, y1], [x2, y1], [x2, y2], [x1, y2]];
    this.#boxTool = null;
    if (tool === "cut") this.channel.request("cut", { value: ring });
    else this.#setShape(tool, [[ring]]);
  }

  // The rest puts the draft on the map.

  #style(role) {
    return outlineStyle({ colour: this.#colours[role], dashed: role === "block", fill: role === "venue" ? 0.25 : 0.04 });
  }

  #draw() {
    this.layers.clearLayers();
    this.preview.clearLayers();
    const isDrawing = Boolean(this.draft?.sketch || this.#boxTool);
    this.map.getContainer().classList.toggle("drawing", isDrawing);
    this.map.dragging[this.#boxTool ? "disable" : "enable"]();
    this.controls.hint = this.draft ? this.#hint() : "";
    this.controls.draw();
    if (!this.draft) return;

    for (const role of ROLES.filter((role) => this.draft[role])) {
      // Parts that overlap are stored as one. In a single polygon, the overlap would look like a hole.
      const polygons = toLatLngs(this.draft[role]).map((part) => L.polygon(part, this.#style(role)).addTo(this.layers));
      const handles = isDrawing ? [] : makeHandles(this.map, this.draft[role], {
        role,
        colour: this.#colours[role],
        positionOf: (event) => this.#snappedPosition(event),
        onMove: (shape) => toLatLngs(shape).forEach((part, i) => polygons[i].setLatLngs(part)),
        onDone: (shape) => (this.channel.isBusy ? this.#draw() : this.#setShape(role, shape)),
      });
      handles.forEach((handle) => handle.addTo(this.layers));
    }
    const { role, points = [] } = this.draft.sketch ?? {};
    if (points.length) L.polyline(points.map(toLatLng), this.#style(role)).addTo(this.layers);
    points.forEach((position) => this.#sketchMarker(position, role).addTo(this.layers));
  }

  #drawPreview(event) {
    this.preview.clearLayers();
    if (this.#box) {
      const role = this.#box.tool === "block" ? "block" : "venue";
      L.rectangle([this.#box.from, event.latlng], this.#style(role)).addTo(this.preview);
    } else if (this.draft.sketch) {
      const { role, points } = this.draft.sketch;
      const next = this.#snappedPosition(event);
      const rubberBand = [points.at(-1), next, points[0]].filter(Boolean).map(toLatLng);
      L.polyline(rubberBand, { ...this.#style(role), weight: 1 }).addTo(this.preview);
      this.#sketchMarker(next, role).addTo(this.preview);
    }
  }

  #sketchMarker(position, role) {
    return L.marker(toLatLng(position), { icon: handleIcon("sketch", this.#colours[role]), interactive: false, keyboard: false });
  }

  #hint() {
    const { sketch, venue, block } = this.draft;
    if (this.#boxTool) return this.#boxTool === "cut" ? "Drag over the venue's part of a building." : `Drag a rectangle for the ${this.#boxTool}.`;
    if (sketch) return `Click the corners of the ${outlineKind(sketch)}, then the first again or Enter.`;
    if (!venue && this.baseMap.hasBuildings) return "Click the venue's building, Shift-drag over its part of one, or press V to draw.";
    if (!venue) return "Press V and click the venue's corners.";
    return block ? "" : "Press B and click round the block, along the middle of the streets.";
  }
}
