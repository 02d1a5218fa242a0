// Elements are built from nodes and text, never from markup, so users' text stays text.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export const block = (className, ...children) => element("div", { className }, ...children);
export const span = (className, ...children) => element("span", { className }, ...children);

export function list(rows, whenEmpty) {
  if (!rows.length) return block("muted", whenEmpty);
  return element("ol", {}, ...rows.map((row) => element("li", {}, ...row)));
}

// Leaves an unchanged element alone, and so keeps a selection or a click within it.
export function update(parent, ...children) {
  const unchanged = children.length === parent.childNodes.length &&
    children.every((child, index) => child.isEqualNode(parent.childNodes[index]));
  if (!unchanged) parent.replaceChildren(...children);
}

export const words = (name) => name.replaceAll("_", " ");

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export const format = {
  number: (value) => compact.format(value),
  percent: (value) => `${Math.round(value * 100)}%`,
  seconds: (value) => (value < 1 ? `${Math.round(value * 1000)} ms` : `${compact.format(value)} s`),
  time: (text) => new Date(text).toLocaleString([], { dateStyle: "short", timeStyle: "medium" }),
};
