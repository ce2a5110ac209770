// Joining the parts of a recording's page.

const MOST_ROWS = 50;
const data = JSON.parse(byId("data").textContent);
const intervals = new Intervals(data.intervals);
const view = new View(intervals.edges.at(-1), 0.5);
const timeline = new Timeline(byId("timeline"), intervals, data.classes, view);
const waveform = new Waveform(data, intervals);
const unusable = intervals.unusableRuns();
const worst = [...byId("worst").children];
let visited = -1;

const limitsOf = (item) => [Number(item.dataset.start), Number(item.dataset.end)];
const clockTimesOf = (time) => (data.start ? [wallClock(data.start, time)] : []);
const verdictOf = (interval) => (interval.isUsable ? "usable" : "unusable");

function classOf({ label }) {
  const swatch = element("span", { className: "swatch" });
  return element("span", { className: `label-${label}` }, swatch, data.classes[label].name);
}

function describe(time) {
  const interval = intervals.get(intervals.indexAt(time));
  const facts = [verdictOf(interval), `quality ${interval.quality.toFixed(2)}`, interval.reason];
  const text = ` · ${facts.filter(Boolean).join(" · ")}`;
  const when = [clock(time), ...clockTimesOf(time)].join(" · ");
  byId("readout").replaceChildren(`${when} · `, classOf(interval), text);
}

function rowOf(interval) {
  const onclick = () => view.frame(interval.start, interval.end);
  return element(
    "tr",
    {},
    element("td", {}, element("button", { onclick }, clock(interval.start))),
    ...clockTimesOf(interval.start).map((text) => element("td", {}, text)),
    element("td", {}, duration(interval.end - interval.start)),
    element("td", {}, classOf(interval)),
    element("td", {}, verdictOf(interval)),
    element("td", { className: "wide" }, interval.quality.toFixed(2)),
    element("td", {}, interval.reason),
  );
}

function listIntervals() {
  if (!byId("in-view").open) return;
  const inView = [...intervals.between(view.start, view.end)];
  byId("in-view").querySelector("tbody").replaceChildren(...inView.slice(0, MOST_ROWS).map(rowOf));
  const rest = inView.length - MOST_ROWS;
  byId("in-view").querySelector("p").textContent = rest > 0 ? `Zoom in for ${rest} more.` : "";
}

function draw() {
  const { start, end } = view;
  timeline.draw();
  waveform.draw(byId("waveform"), start, end, { hasAxes: true, fitsAll: byId("fit").checked });
  byId("range").textContent = `${clock(start)} – ${clock(end)}`;
  const trace = waveform.traceFor(start, end);
  byId("resolution").textContent = trace.isEnvelope
    ? `To keep this file small, it holds the highest and lowest value of every ${duration(2 * trace.step)} here.`
    : "";
  describe(view.middle);
  listIntervals();
}

function drawWorst() {
  for (const item of worst) {
    const [start, end] = limitsOf(item);
    const margin = Math.max(2, 0.1 * (end - start));
    const canvas = item.querySelector("canvas");
    waveform.draw(canvas, Math.max(0, start - margin), Math.min(view.total, end + margin));
  }
}

function visit(step) {
  // From the run last visited while it is in view, and otherwise from the middle of the view.
  const [start, end] = unusable[visited] ?? [];
  const isWhole = view.length === view.total;
  const from = isWhole ? (step > 0 ? -1 : Infinity) : view.middle;
  const ahead = unusable.filter((run) => run[0] <= from).length;
  const isNear = !isWhole && start < view.end && end > view.start;
  const next = isNear ? visited + step : ahead - (step < 0);
  if (unusable[next]) view.frame(...unusable[(visited = next)]);
}

const ACTIONS = {
  previous: () => visit(-1),
  next: () => visit(1),
  earlier: () => view.place(view.timeAt(0.25)),
  later: () => view.place(view.timeAt(0.75)),
  zoomIn: () => view.zoom(0.5),
  zoomOut: () => view.zoom(2),
  closeUp: () => view.place(view.middle, 10),
  whole: () => view.place(0, view.total),
};
const KEYS = {
  p: "previous", n: "next", arrowleft: "earlier", arrowright: "later",
  "+": "zoomIn", "=": "zoomIn", "-": "zoomOut", 0: "whole",
};

for (const button of document.querySelectorAll("[data-action]")) {
  button.addEventListener("click", ACTIONS[button.dataset.action]);
}
document.addEventListener("keydown", (event) => {
  const action = ACTIONS[KEYS[event.key.toLowerCase()]];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
});
for (const item of worst) {
  const [start, end] = limitsOf(item);
  item.querySelector(".tile").addEventListener("click", () => view.frame(start, end));
  item.querySelector(".onset").addEventListener("click", () => view.place(start, 10, 0.3));
  item.addEventListener("click", () => byId("viewer").scrollIntoView({ block: "nearest" }));
}
panAndZoom(byId("waveform"), view);
byId("waveform").addEventListener("pointermove", (event) => {
  describe(view.timeAt(shareAcross(byId("waveform"), event)));
});
byId("fit").addEventListener("change", draw);
byId("in-view").addEventListener("toggle", listIntervals);
view.addEventListener("change", draw);
redrawOnChange(() => {
  draw();
  drawWorst();
});
