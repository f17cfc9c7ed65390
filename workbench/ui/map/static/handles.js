// A shape has handles on its corners and edges. Dragging a corner moves it, dragging an edge adds a
// corner, and a right-click removes one.
// A shape is a list of parts, a part a list of rings (its outline, then its holes), and a ring a
// list of [longitude, latitude] without the closing repeat.

const MAX_HANDLES = 500;
const SHORTEST_EDGE_PX = 30;

export const toLatLng = ([lon, lat]) => L.latLng(lat, lon);
export const toPosition = ({ lat, lng }) => [Number(lng.toFixed(8)), Number(lat.toFixed(8))];
export const toLatLngs = (shape) => shape.map((part) => part.map((ring) => ring.map(toLatLng)));

export function handleIcon(kind, colour) {
  return L.divIcon({ className: `handle ${kind}`, iconSize: [14, 14], html: `<i style="color: ${colour}"></i>` });
}

// `onMove` gets the shape while a handle is dragged, and `onDone` when the change is complete.
export function makeHandles(map, original, { role, colour, positionOf, onMove, onDone }) {
  const shape = structuredClone(original);
  const view = map.getBounds();
  const sites = [];
  for (const part of shape) {
    for (const ring of part) {
      ring.forEach((position, index) => {
        const [here, next] = [position, ring[(index + 1) % ring.length]].map((p) => map.project(toLatLng(p)));
        sites.push({ kind: "corner", at: toLatLng(position), part, ring, index });
        if (here.distanceTo(next) < SHORTEST_EDGE_PX) return;
        sites.push({ kind: "edge", at: map.unproject(here.add(next).divideBy(2)), part, ring, index: index + 1 });
      });
    }
  }
  const visible = sites.filter(({ at }) => view.contains(at));
  return visible.length > MAX_HANDLES ? [] : visible.map(makeHandle);

  function makeHandle({ kind, at, part, ring, index }) {
    const icon = handleIcon(`${kind} ${role}`, colour);
    const handle = L.marker(at, { icon, draggable: true, keyboard: false, zIndexOffset: role === "venue" ? 1000 : 0 });
    const insert = () => ring.splice(index, 0, toPosition(at));
    handle.on("drag", (event) => {
      ring[index] = positionOf(event);
      onMove(shape);
    });
    handle.on("dragend", () => onDone(shape));
    if (kind === "edge") return handle.on("dragstart", insert).on("click", () => (insert(), onDone(shape)));
    return handle.on("contextmenu", () => {
      if (ring.length > 3) ring.splice(index, 1);
      else if (ring !== part[0]) part.splice(part.indexOf(ring), 1);
      else shape.splice(shape.indexOf(part), 1);
      onDone(shape.length ? shape : null);
    });
  }
}
