// Puts the map together, and hands each scene from Python to its parts.

import { Controls } from "./controls.js";
import { Editor } from "./editor.js";
import { Grid } from "./grid.js";
import { Ground } from "./ground.js";
import { Dots } from "./dots.js";
import { Line } from "./line.js";
import { Overlays } from "./overlays.js";
import { decodeBytes, toLeafletBounds } from "./packing.js";

export async function start(map) {
  await Promise.all(["leaflet/leaflet.css", "map.css"].map(loadStylesheet));
  map.setMaxZoom(21);
  map.attributionControl.setPrefix("Leaflet");
  L.control.scale({ imperial: false, position: "bottomleft" }).addTo(map);
  new ResizeObserver(() => map.invalidateSize()).observe(map.getContainer());

  const line = new Line(map);
  const controls = new Controls(map, line);
  const ground = new Ground(map);
  const dots = new Dots(map);
  const overlays = new Overlays(map, line);
  const editor = new Editor(map, line, ground, controls);
  const grid = new Grid(line);
  let scene = null;
  let isMovingItself = false;

  function fit() {
    isMovingItself = true;
    map.invalidateSize();
    map.fitBounds(toLeafletBounds(scene.view), { animate: false, padding: [10, 44], maxZoom: 19 });
    isMovingItself = false;
  }

  function viewActions() {
    const zoom = (step) => () => map.setZoom(map.getZoom() + step);
    return [
      { label: "+", help: "Zoom in", key: "+", alias: "=", run: zoom(1) },
      { label: "−", help: "Zoom out", key: "-", run: zoom(-1) },
      { label: "Fit", help: "Back to the first view", key: "f", run: fit },
      ...[dots, overlays, ground].flatMap((part) => part.actions()),
    ].map((action) => ({ place: "side", ...action }));
  }

  map.on("moveend", () => {
    if (scene?.reports.includes("view") && !isMovingItself) line.tell("view");
  });
  map.on("click", ({ latlng }) => {
    if (scene?.reports.includes("click")) line.ask("click", { at: [latlng.lat, latlng.lng] });
  });

  function show(payload) {
    const last = scene;
    scene = JSON.parse(new TextDecoder().decode(decodeBytes(payload)));
    const isNew = JSON.stringify(scene.subject) !== JSON.stringify(last?.subject);
    window.frameElement.style.height = scene.height;
    window.frameElement.style.minHeight = "360px";

    const answersCommand = line.hear(scene);
    grid.show(scene.grid);
    if (isNew) fit();
    ground.show(scene);
    dots.show(scene.dots);
    overlays.show(scene);
    editor.show(scene, isNew, answersCommand);
    controls.show(scene, isNew, () => [...editor.actions(), ...viewActions()]);
    map.getContainer().classList.toggle("pointing", scene.reports.includes("click"));
    document.body.dataset.subject = scene.subject.venue_id ?? "";
  }

  // st_folium drops a scene that arrives while it loads; this makes Streamlit send the latest.
  setTimeout(() => Streamlit.setComponentReady());
  return { show, editor, dots };
}

function loadStylesheet(name) {
  const link = Object.assign(document.createElement("link"), {
    rel: "stylesheet",
    href: new URL(name, import.meta.url),
  });
  return new Promise((resolve) => {
    link.onload = resolve;
    document.head.append(link);
  });
}
