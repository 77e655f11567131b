// A card with a line chart of two series. The pointer or the arrow keys read earlier values.

import { el } from "./page.js";

const WIDTH = 300;
const HEIGHT = 100;

function svg(tag, attributes) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

// ceiling returns a round number that is not below the value, and has a round half.
function ceiling(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return [1, 2, 4, 6, 8, 10].find((step) => step * power >= value) * power;
}

// runs splits samples where a series was not measured.
function runs(samples, key) {
  const all = [[]];
  for (const sample of samples) {
    if (key in sample) all.at(-1).push(sample);
    else all.push([]);
  }
  return all.filter((run) => run.length > 0);
}

export class Chart {
  #samples = [];
  #cursor = null; // the time of the sample being read, or null for the latest

  // series are [key, label] pairs, and least is the lowest that the top of the scale may be.
  constructor({ title, series, format, least, aside, empty }) {
    Object.assign(this, { series, format, least, aside, empty });
    this.values = series.map(() => el("dd"));
    this.lines = series.map((_, i) => svg("path", { class: `line series-${i}` }));
    this.area = svg("path", { class: "area" });
    this.rule = svg("path", { class: "cursor" });
    this.ticks = [el("span"), el("span")];
    [this.note, this.start, this.end, this.blank] = [el("span", "muted"), el("span"), el("span"), el("p", "blank")];

    const drawing = svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none" });
    const grid = svg("path", { class: "grid", d: [0, HEIGHT / 2, HEIGHT].map((y) => `M0 ${y}H${WIDTH}`).join("") });
    drawing.append(grid, this.area, ...this.lines.toReversed(), this.rule);
    const plot = el("div", "plot", el("div", "ticks", ...this.ticks, el("span", "", "0")), drawing, this.blank);
    Object.assign(plot, { tabIndex: 0, role: "img", ariaLabel: `${title} over time. The arrow keys read earlier values.` });
    this.#listen(plot, drawing);

    const legend = series.map(([, label], i) => el("div", `series-${i}`, el("dt", "", label), this.values[i]));
    this.node = el("article", "card chart",
      el("div", "heading", el("h2", "", title), this.note), el("dl", "legend", ...legend), plot, el("div", "times", this.start, this.end));
  }

  #listen(plot, drawing) {
    const read = (time) => {
      this.#cursor = time;
      this.draw(this.#samples, this.span);
    };
    plot.onpointermove = (event) => {
      const box = drawing.getBoundingClientRect();
      read(this.from + ((event.clientX - box.left) / box.width) * this.span);
    };
    plot.onpointerleave = plot.onblur = () => read(null);
    plot.onkeydown = (event) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (step) read(this.#samples[Math.max(this.#index() + step, 0)]?.time ?? null);
    };
  }

  #index() {
    const found = this.#cursor === null ? -1 : this.#samples.findIndex((sample) => sample.time >= this.#cursor);
    return found < 0 ? this.#samples.length - 1 : found;
  }

  // draw shows the samples of the last span milliseconds.
  draw(all, span = 60_000) {
    [this.from, this.span] = [(all.at(-1)?.time ?? 0) - span, span];
    const samples = (this.#samples = all.filter((sample) => sample.time >= this.from));
    const measured = samples.flatMap((sample) => this.series.map(([key]) => sample[key])).filter(Number.isFinite);
    const top = ceiling(Math.max(this.least, ...measured));
    const x = (sample) => (((sample.time - this.from) / this.span) * WIDTH).toFixed(1);
    const trace = (run, key) => run.map((sample) => `${x(sample)} ${(HEIGHT * (1 - sample[key] / top)).toFixed(1)}`).join("L");

    const read = samples[this.#index()] ?? {};
    this.series.forEach(([key], i) => {
      this.lines[i].setAttribute("d", runs(samples, key).map((run) => `M${trace(run, key)}h0`).join(""));
      this.values[i].textContent = key in read ? this.format(read[key]) : "–";
    });
    const [[first]] = this.series;
    this.area.setAttribute("d", runs(samples, first).map((run) => `M${trace(run, first)}V${HEIGHT}H${x(run[0])}Z`).join(""));

    const reading = this.#cursor !== null && samples.length > 0;
    this.rule.setAttribute("d", reading ? `M${x(read)} 0V${HEIGHT}` : "");
    this.ticks.forEach((tick, i) => (tick.textContent = this.format(top / (i + 1))));
    this.note.textContent = this.aside(read);
    this.blank.textContent = measured.length > 0 ? "" : (this.empty ?? "");
    this.start.textContent = `${span / 60_000} min ago`;
    this.end.textContent = reading ? new Date(read.time).toLocaleTimeString() : "now";
  }
}
