// Joining the parts of a recording's page.

const data = JSON.parse(byId("data").textContent);
const channels = data.channels.map((packed) => new Channel(packed, data.corrections.reasons));
channels.forEach((channel, i) => (channel.members = data.channels[i].members.map((k) => channels[k])));
const corrections = new Corrections(channels, data.corrections, data.classes);
const view = new View(Math.max(...channels.map((channel) => channel.duration)), 0.5);
const review = new Review(channels[data.own], view);
const timeline = new Timeline(byId("timeline"), data.classes, view);
const table = new IntervalTable(review, open);
const lanes = channels.map(laneOf);
let described = {};

function laneOf(channel) {
  const canvas = element("canvas", {});
  const title = channel.members.length ? `Together: the best of ${channel.name}` : channel.name;
  const name = element("button", { hidden: channels.length < 2, onclick: () => review.switchTo(channel) }, title, channel.isJoined ? " (verdicts simplified)" : "");
  const timeOf = (event) => view.timeAt(shareAcross(canvas, event));
  const drag = (first) => {
    if (byId("drag-selects").checked === first.shiftKey) return panning(canvas, view, first);
    return (event) => review.selectBetween(timeOf(first), timeOf(event), channel);
  };
  onPointer(canvas, { drag, tap: (event) => review.selectAt(timeOf(event), channel) });
  canvas.addEventListener("pointermove", (event) => {
    if (event.pointerType !== "touch") byId("pointer").replaceChildren(...describeMoment(channel, timeOf(event)));
  });
  canvas.addEventListener("pointerleave", () => byId("pointer").replaceChildren());
  return element("div", { className: "lane" }, canvas, name);
}

function open(selection, isCloseUp = false) {
  review.show(selection);
  if (isCloseUp) view.place(selection.start, 10, 0.3);
  reveal();
}

// Where both do not fit on the screen, the waveform goes before its verdict.
function reveal() {
  byId("readout").scrollIntoView({ block: "nearest" });
  lanes[channels.indexOf(review.channel)].scrollIntoView({ block: "nearest" });
}

function drawView() {
  const { channel, selection } = review;
  timeline.draw(channel, selection);
  drawHeartRate(byId("rate"), channel, view);
  drawSnr(byId("snr-curve"), channel, view);
  channels.forEach((own, i) => {
    const options = { fitsAll: byId("fit").checked, selection: targets().includes(own) || own === channel ? selection : null };
    const curve = drawLane(lanes[i].firstChild, own, view, data.classes, options);
    if (own !== channel) return;
    const elsewhere = data.corrections.name && i !== data.own && curve.coarsest?.isEnvelope;
    byId("resolution").textContent = resolutionOf(curve) + (elsewhere ? " This channel's own page holds more." : "");
  });
  drawTimeAxes(byId("axis"), view, data.start);
  byId("range").textContent = `${clock(view.start)} – ${clock(view.end)}`;
  for (const [action, [list, step]] of Object.entries(STEPS)) {
    document.querySelector(`[data-action=${action}]`)?.setAttribute("aria-disabled", !review.target(list, step));
  }
}

function keepAddress() {
  const pair = ({ start, end }) => [start, end].map((time) => Number(time.toFixed(6))).join(",");
  writeAddress({
    view: view.length < view.total && pair(view),
    channel: review.channel !== channels[data.own] && review.channel.name,
    selection: review.selection && pair(review.selection),
  });
}

function followAddress() {
  const entries = readAddress();
  const pair = (text = "") => {
    const [start, end] = text.split(",").map(Number);
    return start >= 0 && start < end && Number.isFinite(end) ? [start, end] : null;
  };
  const [start, end] = pair(entries.view) ?? [0, view.total];
  const channel = channels.find(({ name }) => name === entries.channel) ?? channels[data.own];
  review.selectBetween(...(pair(entries.selection) ?? [0, 0]), channel);
  view.place(start, end - start, 0);
}

// What depends on the channel's verdicts is made anew only when they have changed.
function showChannel() {
  const { channel } = review;
  if (described.intervals === channel.intervals) return;
  const isSame = described.channel === channel;
  described = { channel, intervals: channel.intervals };
  const facts = [channel.modality, channel.name && channel.name !== channel.modality && element("bdi", {}, channel.name), `${duration(channel.duration)} at ${Number(channel.fs.toPrecision(6))} Hz`];
  byId("about").replaceChildren(...dotted(...facts));
  byId("threshold").textContent = channel.threshold;
  for (const limit of document.querySelectorAll(".readable-snr")) limit.textContent = decibels(channel.readableSnr);
  byId("joined").hidden = !channel.isJoined;
  lanes.forEach((lane, i) => (lane.lastChild.ariaPressed = channels[i] === channel));
  showSummary(channel);
  showWorst(channel, open);
  table.list(isSame);
}

function showSelection() {
  const { channel, selection } = review;
  const hint = element("p", { className: "quiet" }, "Step to a stretch, or click or drag in the waveform, to read its verdict and correct it.");
  byId("readout").replaceChildren(...(selection ? describeSelection(channel, selection) : [hint]));
  for (const side of ["start", "end"]) byId(side).value = selection ? clock(selection[side], 3) : "";
  for (const control of document.querySelectorAll(".needs-selection")) control.ariaDisabled = !selection;
  byId("label").value = "";
  table.highlight();
}

function showCorrections() {
  const { count, fileName, isWritten, isSaved } = corrections;
  const marks = `${counted(count)} marked stretch${count === 1 ? "" : "es"}`;
  const use = data.corrections.name
    ? "Move it into the folder of results, in place of any earlier one, and run the command again."
    : "Pass it to with_corrections.";
  const kept = corrections.isKept ? "" : " This browser will not keep them over a reload.";
  let status = `${marks}, not saved yet.${kept}`;
  if (isSaved) status = isWritten ? (count ? `${marks}, which the results follow.` : "") : `${marks}, saved as ${fileName}. ${use}`;
  byId("status").textContent = status;
  byId("save").classList.toggle("urgent", !isSaved);
  byId("save").ariaDisabled = isSaved && isWritten && !count;
  byId("undo").ariaDisabled = !corrections.edits.length;
  byId("redo").ariaDisabled = !corrections.undone.length;
}

function showAll() {
  showChannel();
  showSelection();
  drawView();
}

function targets() {
  const { channel } = review;
  if (byId("all-channels")?.checked) return corrections.markable;
  return channel.members.length ? channel.members : [channel];
}

function mark(change) {
  if (review.selection) corrections.mark(targets(), review.selection, change);
}

const relabel = (label) => mark(label === SENSOR_FAILURE ? { label, usable: 0 } : { label });

// Shows where an edit is taken back, or made again.
function revisit(edits, action) {
  const edit = edits.at(-1);
  if (!edit) return;
  action();
  const isOwn = targets().some(({ name }) => edit.names.includes(name));
  review.selectBetween(edit.start, edit.end, isOwn ? review.channel : channels.find(({ name }) => name === edit.names[0]));
  if (!view.shows(edit)) view.frame(edit);
}

function stepChannel(step, event) {
  if (!byId("waveforms").contains(event.target) || channels.length < 2) return false;
  review.switchTo(channels[clamp(channels.indexOf(review.channel) + step, 0, channels.length - 1)]);
  reveal();
}

// Elsewhere, these keys scroll the page.
const inViewer = (action) => (event) => byId("viewer").contains(event.target) && (action(), true);

function complain(field, message) {
  field.setCustomValidity(message);
  field.reportValidity();
}

function goTo(event) {
  event.preventDefault();
  const field = byId("time");
  const isByClock = data.start && (byId("time-kind").value === "clock" || field.value.includes("-"));
  const time = isByClock ? parseWallClock(data.start, field.value) : parseClock(field.value);
  if (!(time >= 0 && time <= view.total)) {
    const [first, last] = [0, view.total].map((end) => (isByClock ? wallClock(data.start, end) : clock(end)));
    return complain(field, `Give a time from ${first} to ${last}.`);
  }
  view.place(time, Math.min(view.length, 30));
  review.selectAt(time);
  byId("waveforms").focus({ preventScroll: true });
}

function selectTyped({ target }) {
  const typed = (side) => (side === target.id || !review.selection ? parseClock(byId(side).value) : review.selection[side]);
  const [start, end, time] = [typed("start"), typed("end"), typed(target.id)];
  const last = review.channel.duration;
  if (!(time <= last + 0.001)) return complain(target, `Give a time from 0:00 to ${clock(last, 3)}.`);
  if (start >= end && target.id === "end") return complain(target, "The end must come after the start.");
  if (Number.isNaN(start + end)) return;
  // A start past the end keeps the length, so that both can be typed in their order.
  review.selectBetween(start, start < end ? end : start + (lengthOf(review.selection ?? { start, end: start + 1 })));
  if (review.selection && !view.shows(review.selection)) view.frame(review.selection);
}

const STEPS = {
  previousUnusable: ["unusable", -1], nextUnusable: ["unusable", 1],
  previousDoubtful: ["doubtful", -1], nextDoubtful: ["doubtful", 1],
  previousInterval: ["intervals", -1], nextInterval: ["intervals", 1],
};
const ACTIONS = {
  earlier: () => view.place(view.timeAt(0.25)),
  later: () => view.place(view.timeAt(0.75)),
  first: inViewer(() => timeline.goTo(0)),
  last: inViewer(() => timeline.goTo(view.total)),
  pageBack: inViewer(() => view.place(view.timeAt(-0.5))),
  pageOn: inViewer(() => view.place(view.timeAt(1.5))),
  zoomIn: () => review.zoom(view.length / 2),
  zoomOut: () => review.zoom(view.length * 2),
  closeUp: () => review.zoom(10),
  whole: () => view.place(0, view.total),
  askTime: () => byId("time").select(),
  above: (event) => stepChannel(-1, event),
  below: (event) => stepChannel(1, event),
  endEarlier: () => review.nudge("end", -1),
  endLater: () => review.nudge("end", 1),
  startEarlier: () => review.nudge("start", -1),
  startLater: () => review.nudge("start", 1),
  deselect: () => review.select(null),
  usable: () => mark({ usable: 1 }),
  unusable: () => mark({ usable: 0 }),
  unmark: () => mark(UNMARKED),
  undo: () => revisit(corrections.edits, () => corrections.undo()),
  redo: () => revisit(corrections.undone, () => corrections.redo()),
  save: () => byId("save").ariaDisabled === "true" || corrections.save(),
};
const KEYS = {
  p: "previousUnusable", n: "nextUnusable", "shift+d": "previousDoubtful", d: "nextDoubtful",
  ",": "previousInterval", ".": "nextInterval", arrowleft: "earlier", arrowright: "later",
  home: "first", end: "last", pageup: "pageBack", pagedown: "pageOn", arrowup: "above", arrowdown: "below",
  "+": "zoomIn", "=": "zoomIn", "-": "zoomOut", 0: "whole", g: "askTime", escape: "deselect",
  "shift+arrowleft": "endEarlier", "shift+arrowright": "endLater",
  "ctrl+shift+arrowleft": "startEarlier", "ctrl+shift+arrowright": "startLater",
  u: "usable", x: "unusable", delete: "unmark", backspace: "unmark",
  "ctrl+z": "undo", "ctrl+shift+z": "redo", "ctrl+y": "redo", "ctrl+s": "save",
};
for (const [action, step] of Object.entries(STEPS)) {
  ACTIONS[action] = (keyEvent) => {
    review.step(...step);
    if (keyEvent) reveal(); // A button must stay under the pointer.
  };
}
data.classes.forEach((_, label) => {
  KEYS[label + 1] = `label${label}`;
  ACTIONS[`label${label}`] = () => relabel(label);
});

byId("lanes").append(...lanes);
byId("lanes").style.setProperty("--lanes", lanes.length);
byId("drag-selects").checked = !matchMedia("(pointer: coarse)").matches;
bindActions(ACTIONS, KEYS);
onWheel(byId("lanes"), view);
byId("go").addEventListener("submit", goTo);
for (const id of ["start", "end"]) byId(id).addEventListener("change", selectTyped);
for (const id of ["start", "end", "time"]) byId(id).addEventListener("input", ({ target }) => target.setCustomValidity(""));
for (const id of ["fit", "all-channels"]) byId(id)?.addEventListener("change", drawView);
byId("label").addEventListener("change", ({ target }) => {
  relabel(Number(target.value));
  target.value = "";
  byId("waveforms").focus({ preventScroll: true });
});
view.addEventListener("change", drawView);
review.addEventListener("change", showAll);
corrections.addEventListener("change", showAll);
corrections.addEventListener("change", showCorrections);
followAddress();
showCorrections();
for (const part of [view, review]) part.addEventListener("change", keepAddress);
addEventListener("hashchange", followAddress);
byId("lanes").scrollTop = lanes[channels.indexOf(review.channel)].offsetTop;
redrawOnChange(() => {
  drawView();
  showWorst(review.channel, open);
});
