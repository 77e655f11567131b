// One user's list, its reasons and their history. In the demo, an item can be clicked.

import { api, brief, byId, el, pause, poll, render, say, whole } from "./page.js";

const LIST_SIZE = 8;
const HISTORY_SIZE = 12;
const CLICK_PATIENCE = 5000;

const when = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" }).format;
const calm = matchMedia("(prefers-reduced-motion: reduce)");

let overview; // returns the latest one
let user = "";
let asked = 0; // counts refreshes, so that a slow answer does not replace a later one
let outcome = ""; // of the latest click
let listed = false; // whether the list on show is of this user, so that changes to it are worth animating

// why names the items of the history that speak for an item, or else the model's terms that do.
function why(reasons) {
  const sources = [...new Set(reasons.filter((reason) => reason.because).map((reason) => reason.title || reason.because))];
  if (sources.length > 0) return `Because of ${sources.slice(0, 2).join(" and ")}`;
  return reasons.length > 0 && `From ${[...new Set(reasons.map((reason) => reason.part))].join(", ")}`;
}

function listRow(item) {
  const tags = (item.tags ?? []).slice(0, 2).map((tag) => el("span", "tag", tag));
  const reasons = (item.reasons ?? []).filter((reason) => reason.value > 0);
  const row = el(overview().demo && user ? "button" : "div", "item",
    el("span", "what", el("span", "title", el("bdi", "name", item.title || item.id), ...tags), el("span", "muted why", why(reasons))),
    el("span", "figure", item.score.toPrecision(3)));
  row.dataset.id = item.id;
  row.title = [item.id, ...reasons.map(({ part, because, title, value }) => `+${brief(value)} ${part} ${title ?? because ?? ""}`)].join("\n");
  if (row.tagName === "BUTTON") row.onclick = () => click(item);
  return el("li", "", row);
}

function showList(items) {
  const list = byId("list");
  if (list.matches(":active")) return; // replacing a row under a pressed button would lose the click
  const rows = () => [...list.querySelectorAll(".item")];
  const tops = new Map(rows().map((row) => [row.dataset.id, row.offsetTop]));
  const focus = rows().indexOf(document.activeElement);
  const focused = document.activeElement.dataset?.id;
  if (!render(list, [user, items], () => items.map(listRow))) return;
  if (focus >= 0) {
    (rows().find((row) => row.dataset.id === focused) ?? rows()[focus] ?? rows().at(-1))?.focus({ preventScroll: true });
  }
  for (const row of listed && !calm.matches ? rows() : []) {
    const moved = tops.get(row.dataset.id) - row.offsetTop;
    if (Number.isNaN(moved)) row.animate({ backgroundColor: ["var(--tint)", "transparent"] }, 1500);
    else if (moved) row.animate({ translate: [`0 ${moved}px`, "0 0"] }, { duration: 350, easing: "ease-out" });
  }
  listed = true;
}

function historyRow({ item, title, rating, weight, time }) {
  const mark = rating !== undefined ? `★ ${brief(rating)}` : weight < 0 ? "disliked" : "";
  const row = el("li", "", el("bdi", "name", title || item), el("span", "mark", mark), el("span", "muted", time && when(time)));
  row.title = item;
  return row;
}

function remark(list) {
  if (list.fallback) return user ? "This user is unknown, so the list is the fallback: what is popular." : "What is popular. Name a user to see their own list.";
  if (list.source === "checkpoint") return "From the checkpoint: this user's worker cannot be reached.";
  return outcome || (overview().demo ? "Click an item: a real event goes through Kafka, and the list changes." : "From the live model.");
}

async function refresh() {
  const mine = ++asked;
  try {
    const [list, history] = await Promise.all([
      api("recommendations", { user, tag: byId("tag").value, count: LIST_SIZE, explain: user !== "" }),
      user ? api("history", { user, count: HISTORY_SIZE }) : { items: [], total: 0 },
    ]);
    if (mine !== asked) return;
    showList(list.items);
    render(byId("history"), history.items, (items) => items.map(historyRow));
    say(byId("history-size"), history.total > HISTORY_SIZE ? `latest ${HISTORY_SIZE} of ${whole(history.total)}` : "");
    say(byId("message"), remark(list));
  } catch (error) {
    if (mine === asked) say(byId("message"), error.message);
  }
}

async function click(item) {
  const clicker = user;
  const name = item.title || item.id;
  const started = performance.now();
  const learned = async () => (await api("history", { user: clicker, count: 1 })).items[0]?.item === item.id;
  let result;
  try {
    // The stream's own time keeps an old log's trends alive.
    const time = overview().stream_time ? new Date(overview().stream_time) : undefined;
    await api("events", {}, { user: clicker, item: item.id, type: "click", time });
    while (!(await learned())) {
      if (performance.now() - started > CLICK_PATIENCE) throw new Error("it was sent, but has not been learned yet");
      await pause(10);
    }
    result = `${clicker} clicked ${name}. The model had learned it ${whole(performance.now() - started)} ms later.`;
  } catch (error) {
    result = `The click on ${name}: ${error.message}`;
  }
  if (clicker === user) outcome = result;
  await refresh();
}

// The user is kept after the #, which a browser does not send to any server.
function choose(id) {
  location.hash = new URLSearchParams({ user: id });
}

function follow(first) {
  user = byId("user").value = new URLSearchParams(location.hash.slice(1)).get("user") ?? first ?? "";
  [outcome, listed] = ["", false];
  for (const chip of byId("suggestions").children) chip.ariaPressed = chip.textContent === user;
  return refresh();
}

// suggest offers some users and tags, and returns the users.
async function suggest() {
  const { users, tags } = await api("suggestions").catch(() => ({ users: [], tags: [] }));
  render(byId("suggestions"), users, () => users.map((id) => Object.assign(el("button", "chip", id), { onclick: () => choose(id) })));
  render(byId("tag"), tags, () => [new Option("All tags", ""), ...tags.map((tag) => new Option(tag, tag))]);
  byId("tag").hidden = tags.length === 0;
  return users;
}

export async function explore(latestOverview) {
  overview = latestOverview;
  let users = [];
  byId("search").onsubmit = (event) => {
    event.preventDefault();
    choose(byId("user").value);
  };
  byId("tag").onchange = refresh;
  onhashchange = () => follow(users[0]);
  let settled = false; // once the suggestions come from a model that has users
  await poll(2000, async () => {
    if (settled) return refresh();
    settled = overview().stats.users > 0;
    users = await suggest();
    return document.activeElement === byId("user") ? refresh() : follow(users[0]);
  });
}
