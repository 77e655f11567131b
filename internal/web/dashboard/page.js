// What the dashboard's parts share: elements, requests and formats.

export const byId = (id) => document.getElementById(id);

// el makes an element. Strings among the children become text, never markup.
export function el(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter(Boolean));
  return node;
}

const shown = new WeakMap();

// render fills a node when its data has changed, so that a selection or the focus outlasts a poll.
export function render(node, data, children) {
  const key = JSON.stringify(data);
  if (shown.get(node) === key) return false;
  shown.set(node, key);
  node.replaceChildren(...children(data));
  return true;
}

// say sets a node's text, and leaves it alone if that is no news: a screen reader would repeat it.
export const say = (node, text) => render(node, text, () => [text]);

// api reads a route, or with a body posts to it.
export async function api(route, params = {}, body = undefined) {
  const url = new URL(`v1/${route}`, location.origin + location.pathname);
  url.search = new URLSearchParams(params);
  const post = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(url, { ...post, signal: AbortSignal.timeout(15_000) });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// poll runs a step again and again while the page can be seen.
export async function poll(ms, step) {
  for (;;) {
    if (!document.hidden) await step();
    await pause(ms);
  }
}

const format = (options) => new Intl.NumberFormat("en", options).format;

export const whole = format({ maximumFractionDigits: 0 });
export const brief = format({ maximumSignificantDigits: 3 });
export const percent = format({ style: "percent", maximumFractionDigits: 1 });
const compact = format({ notation: "compact", maximumSignificantDigits: 3 });
export const amount = (n) => (n < 1000 ? whole(n) : compact(n));

function inUnits(value, units) {
  const [size, name] = units.findLast(([least]) => value >= least) ?? units[0];
  return `${brief(value / size)} ${name}`;
}

export const duration = (seconds) => inUnits(seconds, [[0.001, "ms"], [1, "s"], [60, "min"], [3600, "h"], [86_400, "d"]]);
export const bytes = (n) => inUnits(n, [[1, "B"], [1e3, "kB"], [1e6, "MB"], [1e9, "GB"]]);
