import { Unauthorized, get, rememberToken, request } from "./api.js";
import { barChart, lineChart } from "./charts.js";
import { block, byId, element, format, list, update, words } from "./dom.js";
import { refreshExplorer } from "./explorer.js";

const CHARTS = [
  {
    title: "Throughput", unit: "per second", format: format.number, floor: 10,
    read: (sample) => ({ events: sample.events_per_second, lists: sample.lists_per_second }),
  },
  {
    title: "Lag", unit: "waiting", format: format.number, floor: 10,
    read: (sample) => ({ records: sample.lag_records, lists: sample.waiting_lists }),
  },
  {
    title: "Freshness", unit: "event to list", format: format.seconds, floor: 0.1,
    read: (sample) => ({ p99: sample.freshness_p99, median: sample.freshness_p50 }),
  },
  {
    title: "Live hit rate", unit: "next like in top 10", format: format.percent, floor: 0.1,
    read: (sample) => sample.hit_rates,
  },
];

function drawChart(chart, samples) {
  const points = samples.map(chart.read);
  const series = Object.keys(points.at(-1) ?? {})
    .map((name) => [name, points.map((point) => point[name])]);
  return lineChart(chart, samples.map((sample) => sample.time), Object.fromEntries(series));
}

function rejectRow(reject) {
  return [
    block("bad", reject.reason),
    element("code", {}, reject.event),
    block("muted", format.time(reject.at)),
  ];
}

function showHealth(good, text) {
  Object.assign(byId("health"), { className: good ? "good" : "bad", textContent: text });
}

function showWeights(weights) {
  const contexts = Object.keys(Object.values(weights)[0]);
  const choice = byId("context");
  update(choice, ...contexts.map((name, index) => new Option(`${index ? "+ " : ""}${words(name)}`, name)));
  const rows = Object.entries(weights).map(([name, weight]) => [words(name), weight[choice.value]]);
  update(byId("weights"), barChart(rows));
}

function showStatus(status) {
  showHealth(status.ready, status.ready ? "ready" : status.reason);
  byId("totals").textContent = ["events", "users", "items"]
    .map((name) => `${status[name].toLocaleString("en")} ${name}`)
    .concat(`${format.number(status.state_bytes / 1e6)} MB of state`)
    .join(" · ");
  update(byId("charts"), ...CHARTS.map((chart) => drawChart(chart, status.samples)));
  showWeights(status.blend_weights);
  update(byId("rejects"), list(status.rejects.toReversed().map(rejectRow), "None."));
}

async function refresh() {
  let locked = false;
  try {
    const status = await get("status");
    showStatus(status);
    await refreshExplorer(status);
  } catch (error) {
    locked = error instanceof Unauthorized;
    showHealth(false, locked ? error.message : "no answer from the service");
  }
  byId("sign-in").hidden = !locked;
  document.querySelector("main").hidden = locked;
}

byId("context").addEventListener("change", refresh);
// A plain link cannot carry the token.
byId("metrics").addEventListener("click", async (event) => {
  event.preventDefault();
  const text = await (await request("metrics")).text();
  location.assign(URL.createObjectURL(new Blob([text], { type: "text/plain;charset=utf-8" })));
});
byId("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  rememberToken(byId("token").value);
  refresh();
});

for (;;) {
  if (!document.hidden) await refresh();
  await new Promise((resume) => setTimeout(resume, 1000));
}
