// Intervals and stretches in words.

const MOST_LISTED = 200;
const LIST_NAMES = { unusable: "Unusable", doubtful: "Doubtful", intervals: "Interval" };

const boundsOf = ({ start, end }) => `${clock(start, 2)} – ${clock(end, 2)}`;
const gradeOf = (interval) => data.grades[interval.grade];
const dotted = (...parts) => parts.filter(Boolean).flatMap((part, i) => (i ? [" · ", part] : [part]));

function withSwatch(label, text = data.classes[label].name) {
  return element("span", { className: `label-${label}` }, element("span", { className: "swatch" }), text);
}

function reasonOf(interval) {
  return interval.reason && element("span", { className: interval.isCorrected ? "own" : "" }, interval.reason);
}

function factsOf(interval) {
  const snr = !Number.isNaN(interval.snr) && `SNR ${decibels(interval.snr)}`;
  return [withSwatch(interval.label), gradeOf(interval), snr, `quality ${interval.quality.toFixed(2)}`, reasonOf(interval)];
}

function describeMoment(channel, time) {
  const beat = countWhile(channel.beats ?? [], (own) => own < time);
  const rr = channel.beats?.[beat] - channel.beats?.[beat - 1];
  const interval = channel.intervals[indexAt(channel.intervals, time)];
  const when = [clock(time, 2), data.start && wallClock(data.start, time)];
  return dotted(...when, rr && `RR ${Math.round(1000 * rr)} ms`, ...factsOf({ ...interval, snr: channel.snrAt(time) }));
}

// Its place in the list that was stepped through, its bounds, and every interval in it.
function describeSelection(channel, selection) {
  const { list, rank, count } = selection;
  const place = list ? `${LIST_NAMES[list]} ${counted(rank + 1)} of ${counted(count)}` : "Selected";
  const head = dotted(
    element("b", {}, place),
    data.channels.length > 1 && element("bdi", {}, channel.name),
    boundsOf(selection),
    duration(lengthOf(selection)),
    data.start && `from ${wallClock(data.start, selection.start)}`,
  );
  const intervals = overlapping(channel.intervals, selection);
  const isAlone = intervals.length === 1 && boundsOf(intervals[0]) === boundsOf(selection);
  const items = intervals.slice(0, MOST_LISTED).map((x) => element("li", {}, ...dotted(!isAlone && boundsOf(x), ...factsOf(x))));
  const rest = intervals.length - items.length;
  if (rest) items.push(element("li", {}, `The table of intervals has ${counted(rest)} more.`));
  return [element("p", {}, ...head), element("ul", {}, ...items)];
}
