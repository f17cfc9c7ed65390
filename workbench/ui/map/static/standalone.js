// This module shows one scene outside the app, where there is no server to send messages to. It has
// buttons but no keys, which belong to the notebook around it.

import { BaseMap } from "./basemap.js";
import { element } from "./dom.js";
import { Dots } from "./dots.js";
import { Names } from "./names.js";
import { Overlays } from "./overlays.js";
import { toLeafletBounds } from "./unpacking.js";

export function show(scene) {
  const map = L.map("map_div", { maxZoom: 21, zoomSnap: 0.25, zoomAnimation: false });
  map.attributionControl.setPrefix("Leaflet");
  L.control.scale({ imperial: false }).addTo(map);
  const fit = () => map.invalidateSize().fitBounds(toLeafletBounds(scene.view), { animate: false, maxZoom: 19 });
  fit();
  // A notebook may lay an output out before it has a size.
  new ResizeObserver(fit).observe(map.getContainer());

  const controls = { baseMapNote: {} };
  const [baseMap, names, dots] = [new BaseMap(map, controls, null), new Names(map), new Dots(map)];
  const overlays = new Overlays(map, { request: () => {} });
  for (const part of [baseMap, names, overlays]) part.show(scene);
  dots.show(scene.dots);

  function button({ label, help, run, isPressed }) {
    const onclick = () => {
      run();
      drawControls();
    };
    return Object.assign(element("button", "", label), { title: help, ariaPressed: isPressed, onclick });
  }

  function drawControls() {
    const actions = [{ label: "Fit", help: "Back to the first view", run: fit }, ...[dots, names, baseMap].flatMap((part) => part.actions())];
    document.querySelector(".controls").replaceChildren(
      element("div", "toolbar side", ...actions.map(button)),
      element("div", "toolbar bottom", element("div", "hint terms", controls.baseMapNote.note ?? "")),
    );
  }

  drawControls();
}
