// The worker's state, charts, weights and rejected records.

import { Chart } from "./chart.js";
import { explore } from "./explorer.js";
import { amount, api, brief, byId, bytes, duration, el, percent, poll, render, say, whole } from "./page.js";

const KEPT_SAMPLES = 300;

const charts = [
  {
    title: "Throughput", format: amount, least: 10, aside: () => "a second",
    series: [["events_per_second", "Events"], ["lists_per_second", "Lists written"]],
  },
  {
    title: "Lag", format: amount, least: 10, aside: () => "waiting",
    series: [["lag", "Records"], ["backlog", "Stale lists"]],
  },
  {
    title: "Freshness", format: duration, least: 0.01, aside: () => "event to list", empty: "No recent events",
    series: [["freshness_p50", "Median"], ["freshness_p99", "99th percentile"]],
  },
  {
    title: "Hit rate at 10", format: percent, least: 0.1, empty: "No event has met a list yet",
    aside: (sample) => ("rmse" in sample ? `RMSE ${brief(sample.rmse)}` : "over a minute"),
    series: [["hit_rate", "Served lists"], ["popular_hit_rate", "Popular list"]],
  },
].map((options) => new Chart(options));

let samples = [];
let overview = null;

function showState(text, mood, notices) {
  say(byId("state"), text[0].toUpperCase() + text.slice(1));
  byId("state").className = `pill ${mood}`;
  render(byId("notices"), notices, () => notices.map((notice) => el("li", "", notice)));
}

function showWorker({ namespace, stats }) {
  const problems = [stats.problem, ...(stats.warnings ?? [])].filter(Boolean);
  showState(stats.problem ? "not ready" : stats.state, stats.problem ? "bad" : stats.ready ? "good" : "", problems);
  const facts = [
    ["Model", stats.model ?? "–"], ["Events", whole(stats.counts.events)], ["Users", whole(stats.users)],
    ["Items", whole(stats.items)], ["Checkpoint", bytes(stats.checkpoints.bytes)],
  ];
  render(byId("facts"), facts, () => facts.map(([name, value]) => el("div", "", el("dt", "", name), el("dd", "", value))));
  const held = stats.homes?.length ?? 0;
  say(byId("worker"), `Worker ${stats.id} of namespace ${namespace}, with ${held} partition${held === 1 ? "" : "s"}`);
}

function showWeights(weights = {}) {
  const parts = Object.entries(weights).sort(([, a], [, b]) => b - a);
  byId("blend").hidden = parts.length === 0;
  render(byId("weights"), parts, () => parts.map(([name, share]) => {
    const bar = el("span");
    bar.style.width = `${share * 100}%`;
    return el("li", "", el("span", "", name), el("span", "bar", bar), el("span", "figure", `${whole(share * 100)}%`));
  }));
}

function drawCharts() {
  for (const chart of charts) chart.draw(samples, byId("span").value * 1000);
}

async function refresh() {
  try {
    const first = overview === null;
    overview = await api("overview", { since: samples.at(-1)?.time ?? 0 });
    samples = [...samples, ...overview.samples].slice(-KEPT_SAMPLES);
    showWorker(overview);
    showWeights(overview.weights);
    drawCharts();
    if (first) explore(() => overview);
  } catch (error) {
    showState("unreachable", "bad", [`The worker does not answer (${error.message}). What is shown is out of date.`]);
  }
}

async function refreshRejections() {
  const answer = await api("rejections").catch(() => null); // refresh says when the worker is away
  if (!answer) return;
  const { rejections } = answer;
  say(byId("rejected"), rejections.length > 0 ? "The latest of each partition come first." : "None. A record that cannot be read shows here, with the cause.");
  render(byId("rejections"), rejections, () => rejections.map(({ place, reason, message, excerpt }) => el("li", "",
    el("div", "heading", el("span", "pill bad", reason), el("span", "muted", `${place.source}/${place.partition}, offset ${place.offset}`)),
    el("p", "", message), excerpt && el("code", "", excerpt))));
}

byId("charts").append(...charts.map((chart) => chart.node));
byId("span").onchange = drawCharts;
poll(1000, refresh);
poll(3000, refreshRejections);
