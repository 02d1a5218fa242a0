// Search for a user or an item, and see what the state holds about it. The address names the one
// on show, as in #user=u1.

import { get, request } from "./api.js";
import { barChart } from "./charts.js";
import { block, byId, element, format, list, span, update, words } from "./dom.js";

const ROWS = 6;
const TYPING_PAUSE = 200;
// Explaining every model's list costs the service far more than the charts do.
const REFRESH_PAUSE = 4000;
const TEXT_CHARACTERS = 300;

let models = [];
let itemModels = [];
let wordings;
let shownAt = 0;
let typingTimer;

function link(kind, id, title) {
  return element("a", { href: `#${new URLSearchParams({ [kind]: id })}`, title: id }, title ?? id);
}

const panel = (title, content) => element("section", {}, element("h4", {}, title), content);

function interactionRow({ item, title, stance, time, rating }) {
  const rated = rating == null ? "" : ` ${rating}`;
  return [link("item", item, title), block("muted", `${stance}${rated}, ${format.time(time)}`)];
}

function inWords({ reason, because: [evidence] }, kind) {
  const [plain, sourced, forItem] = wordings[reason] ?? wordings[""];
  const fitting = kind === "item" ? forItem : evidence && sourced;
  const values = { reason: words(reason), source: evidence?.title ?? evidence?.item };
  return (fitting ?? plain).replace(/{(\w+)}/, (_, name) => values[name]);
}

function reasonLine(explanation, ranked) {
  const { model, because: [evidence] } = explanation;
  const topUp = model === ranked.model ? "" : `from ${model}: `;
  const isCorrelation = ranked.kind === "item" && model === "lcf" && evidence;
  const sample = isCorrelation ? `, r ${evidence.r.toFixed(2)} among ${evidence.sample} users` : "";
  return topUp + inWords(explanation, ranked.kind) + sample;
}

async function listPanel(path, model) {
  const ranked = await get(path, { model, n: ROWS, explain: true });
  const rows = ranked.items.map(({ item, title, score, explanation }) => [
    block("row", link("item", item, title), span("number muted", format.number(score))),
    block("muted", reasonLine(explanation, ranked)),
  ]);
  return panel(model, list(rows, "Nothing qualifies."));
}

function pheromonePanel(pheromones) {
  const rows = pheromones.map(({ type, amount }) => [link("user", type), amount]);
  return panel("Strongest pheromones", barChart(rows));
}

async function userView(user) {
  const path = `users/${encodeURIComponent(user)}`;
  const [profile, ...lists] = await Promise.all([
    get(path, { n: ROWS }),
    ...models.map((model) => listPanel(`${path}/recommendations`, model)),
  ]);
  const history = panel("History", list(profile.history.map(interactionRow), "No likes yet."));
  return [
    element("h3", {}, `User ${user}`),
    block("panels", history, ...lists, pheromonePanel(profile.pheromones)),
  ];
}

function beginning(text) {
  const characters = [...text];
  if (characters.length <= TEXT_CHARACTERS) return text;
  return `${characters.slice(0, TEXT_CHARACTERS).join("")}…`;
}

async function itemView(item) {
  const path = `items/${encodeURIComponent(item)}`;
  const [profile, ...lists] = await Promise.all([
    get(path, { n: ROWS }),
    ...itemModels.map((model) => listPanel(`${path}/similar`, model)),
  ]);
  const facts = [
    item, ...profile.categories, `${profile.likes} likes`, `seen by ${profile.exposures}`,
    profile.available ? "available" : "unavailable",
    ...(profile.published ? [`published ${profile.published.slice(0, 10)}`] : []),
  ];
  const likers = profile.likers.map((user) => [link("user", user), block("muted", "liked it")]);
  const history = panel("History", list(likers, "No likes yet."));
  return [
    element("h3", {}, profile.title ?? item),
    block("muted", facts.join(" · ")),
    ...(profile.text ? [block("muted", beginning(profile.text))] : []),
    block("panels", history, ...lists, pheromonePanel(profile.pheromones)),
  ];
}

async function showSubject() {
  shownAt = Date.now();
  const address = location.hash;
  const named = new URLSearchParams(address.slice(1));
  let view = [];
  try {
    wordings ??= await (await request("static/reasons.json")).json();
    if (named.has("user")) view = await userView(named.get("user"));
    else if (named.has("item")) view = await itemView(named.get("item"));
  } catch (error) {
    view = [block("bad", error.message)];
  }
  if (address === location.hash) update(byId("subject"), ...view);
}

async function showMatches() {
  const text = byId("search").value;
  const { users, items } = await get("search", { q: text.trim(), n: 6 });
  if (text !== byId("search").value) return;
  const links = [
    ...users.map((user) => link("user", user, `User ${user}`)),
    ...items.map(({ item, title }) => link("item", item, title)),
  ];
  update(byId("matches"), ...(links.length ? links : [span("muted", "No match.")]));
}

export async function refreshExplorer(status) {
  models = status.models;
  itemModels = status.item_models;
  const awaitsFirstEvents = !byId("search").value && !byId("matches").querySelector("a");
  if (awaitsFirstEvents) await showMatches();
  if (Date.now() - shownAt > REFRESH_PAUSE) await showSubject();
}

addEventListener("hashchange", showSubject);
byId("search").addEventListener("input", () => {
  clearTimeout(typingTimer);
  typingTimer = setTimeout(showMatches, TYPING_PAUSE);
});
