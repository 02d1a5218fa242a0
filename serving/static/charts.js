import { block, element, span } from "./dom.js";

const SVG = "http://www.w3.org/2000/svg";
const SHORTEST_SPAN = 30;
const RECENT_SAMPLES = 10;

// `series` maps each line's name to its values, one for each of `times`. A null leaves a gap.
export function lineChart({ title, unit, format, floor }, times, series) {
  const lines = Object.entries(series);
  const heights = times.map((_, at) => Math.max(floor, ...lines.map(([, line]) => line[at] ?? 0)));
  const [top, peak] = [roundUp(usualHeight(heights) ?? floor), Math.max(...heights)];
  const seconds = Math.max(SHORTEST_SPAN, times.at(-1) - times[0] || 0);
  const xs = times.map((time) => 100 - (100 * (times.at(-1) - time)) / seconds);
  const plot = svg("svg", {
    class: "chart", viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img",
    "aria-label": title,
  });
  const legend = block("legend");
  lines.forEach(([name, values], index) => {
    const latest = values.at(-1);
    plot.prepend(svg("path", { class: `series-${index}`, d: outline(xs, values, top) }));
    legend.append(
      span(`series-${index}`, `${name} `, element("b", {}, latest == null ? "–" : format(latest))));
  });
  return element("section", { className: "card" },
    block("row", element("h2", {}, title), span("muted", unit)),
    block("row muted", span("", format(top)), span("", peak > top ? `peak ${format(peak)}` : "")),
    plot,
    block("row muted", span("", `${Math.round(seconds)} s ago`), span("", "now")),
    legend);
}

// `rows` holds [label, value] pairs. Negative values get the second colour.
export function barChart(rows) {
  if (!rows.length) return block("muted", "None.");
  const longest = Math.max(...rows.map(([, value]) => Math.abs(value))) || 1;
  return block("bars", ...rows.flatMap(([label, value]) => {
    const bar = block(`bar series-${value < 0 ? 1 : 0}`);
    bar.style.width = `${(100 * Math.abs(value)) / longest}%`;
    return [span("", label), bar, span("number muted", value.toFixed(2))];
  }));
}

function outline(xs, values, top) {
  return values.map((value, index) => {
    if (value == null) return "";
    const point = `${xs[index].toFixed(2)} ${(100 - 100 * Math.min(value / top, 1)).toFixed(2)}`;
    return values[index - 1] == null ? `M${point}h0` : `L${point}`;
  }).join("");
}

// A past spike is cut off, so that it does not flatten everything else.
function usualHeight(heights) {
  if (!heights.length) return null;
  const median = heights.toSorted((a, b) => a - b)[heights.length >> 1];
  return Math.max(Math.min(Math.max(...heights), 3 * median), ...heights.slice(-RECENT_SAMPLES));
}

function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return [1, 1.5, 2, 3, 5, 7.5, 10].find((step) => step * power >= value) * power;
}

function svg(tag, attributes) {
  const node = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}
