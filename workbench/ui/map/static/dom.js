// Every element is built here. Text from data only ever becomes a text node, never markup.

export function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}
