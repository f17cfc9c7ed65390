// This module puts the map together, and hands each scene from Python to its parts.

import { Controls } from "./controls.js";
import { Editor } from "./editor.js";
import { Grid } from "./grid.js";
import { BaseMap } from "./basemap.js";
import { Dots } from "./dots.js";
import { Channel } from "./channel.js";
import { Names } from "./names.js";
import { Overlays } from "./overlays.js";
import { decodeBytes, toLeafletBounds } from "./unpacking.js";

export async function start(map) {
  await Promise.all(["leaflet/leaflet.css", "map.css"].map(loadStylesheet));
  map.setMaxZoom(21);
  map.attributionControl.setPrefix("Leaflet");
  L.control.scale({ imperial: false, position: "bottomleft" }).addTo(map);
  // A credit's link must not replace the map, and no button may cover a credit.
  document.head.append(Object.assign(document.createElement("base"), { target: "_blank" }));
  const credits = map.attributionControl.getContainer();
  new ResizeObserver(() => document.body.style.setProperty("--credits-height", `${credits.offsetHeight}px`)).observe(credits);
  new ResizeObserver(() => map.invalidateSize()).observe(map.getContainer());

  const channel = new Channel(map);
  const controls = new Controls(map, channel);
  const baseMap = new BaseMap(map, controls);
  const names = new Names(map);
  const dots = new Dots(map);
  const overlays = new Overlays(map, channel);
  const editor = new Editor(map, channel, baseMap, controls);
  const grid = new Grid(channel);
  let scene = null;
  let isFitting = false;

  function fit() {
    isFitting = true;
    map.invalidateSize();
    map.fitBounds(toLeafletBounds(scene.view), { animate: false, padding: [10, 44], maxZoom: 19 });
    isFitting = false;
  }

  function viewActions() {
    const zoom = (step) => () => map.setZoom(map.getZoom() + step);
    return [
      { label: "+", help: "Zoom in", key: "+", alias: "=", run: zoom(1) },
      { label: "−", help: "Zoom out", key: "-", run: zoom(-1) },
      { label: "Fit", help: "Back to the first view", key: "f", run: fit },
      ...[dots, overlays, names, baseMap].flatMap((part) => part.actions()),
    ].map((action) => ({ place: "side", ...action }));
  }

  map.on("moveend", () => {
    if (scene?.reports.includes("view") && !isFitting) channel.send("view");
  });
  map.on("click", ({ latlng }) => {
    if (scene?.reports.includes("click")) channel.request("click", { at: [latlng.lat, latlng.lng] });
  });

  function show(payload) {
    const previous = scene;
    scene = JSON.parse(new TextDecoder().decode(decodeBytes(payload)));
    const isNewSubject = JSON.stringify(scene.subject) !== JSON.stringify(previous?.subject);
    window.frameElement.style.height = scene.height;
    window.frameElement.style.minHeight = "360px";

    const answersCommand = channel.receive(scene);
    grid.show(scene.grid);
    if (isNewSubject) fit();
    baseMap.show(scene);
    names.show(scene);
    dots.show(scene.dots);
    overlays.show(scene);
    editor.show(scene, isNewSubject, answersCommand);
    controls.show(scene, isNewSubject, answersCommand, () => [...editor.actions(), ...viewActions()]);
    map.getContainer().classList.toggle("clickable", scene.reports.includes("click"));
    document.body.dataset.subject = scene.subject.venue_id ?? "";
  }

  // st_folium drops a scene that arrives while it loads; this makes Streamlit send the latest.
  setTimeout(() => Streamlit.setComponentReady());
  return { show, editor, dots, names };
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
