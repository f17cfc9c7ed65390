// These functions unpack the points, paths and bounds that scene.py packs.

export function decodeBytes(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
}

export function unpackPoints({ origin, points }) {
  const offsets = new Float32Array(decodeBytes(points).buffer);
  return Array.from({ length: offsets.length / 2 }, (_, i) =>
    L.latLng(origin[1] + offsets[2 * i + 1], origin[0] + offsets[2 * i]),
  );
}

export function unpackPaths(packed) {
  const points = unpackPoints(packed);
  let end = 0;
  return packed.lengths.map((length) => points.slice(end, (end += length)));
}

export function toLeafletBounds([west, south, east, north]) {
  return L.latLngBounds([south, west], [north, east]);
}
