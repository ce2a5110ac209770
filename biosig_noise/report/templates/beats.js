// The groups of beats, and a page at a time of one group's beats.

const PAGE_BEATS = 16;
const { groups, colors, start } = JSON.parse(byId("data").textContent);
const tiles = [...byId("groups").querySelectorAll("button")];
let [chosen, page] = [0, 0];

for (const group of groups) group.strips = new Trace(group.strips);

const across = (values, width) => values.map((_, i) => ((i + 0.5) / values.length) * width);

function scaled(values, [low, high], height) {
  return values.map((value) => ((high - value) / (high - low)) * height);
}

function drawGroups() {
  // One scale, so that sizes compare. A rare, huge shape gets its own.
  const common = groups.filter((group) => group.count > groups[0].count / 50);
  const shared = common.flatMap((group) => group.curves[0]);
  groups.forEach((group, i) => {
    if (group.id < 0) return;
    const { pen, width, height } = blank(tiles[i].querySelector("canvas"));
    const range = valueRange([...shared, ...group.curves[0]], true);
    const [mean, low, high] = group.curves.map((curve) => scaled(curve, range, height));
    const [xs, color] = [across(mean, width), colors[group.classes[0][0]]];
    low.forEach((y, k) => pen.lineTo(xs[k], y));
    high.toReversed().forEach((y, k) => pen.lineTo(xs.at(-1 - k), y));
    Object.assign(pen, { fillStyle: `${color}40` }).fill();
    drawLine(pen, xs, mean, color, 1.8);
  });
}

function drawStrip(canvas, group, index) {
  const { pen, width, height } = blank(canvas);
  const length = group.strips.codes.length / group.times.length;
  const values = Array.from({ length }, (_, i) => group.strips.at(index * length + i));
  pen.fillStyle = `${colors[group.letters[index]]}30`;
  pen.fillRect(0.44 * width, 0, 0.12 * width, height);
  drawLine(pen, across(values, width), scaled(values, valueRange(values, true), height), themed("ink"));
}

function showBeats() {
  const group = groups[chosen];
  const order = group.times.map((_, i) => i);
  if (byId("odd").checked) order.sort((a, b) => group.distances[b] - group.distances[a]);
  const first = page * PAGE_BEATS;
  const indices = order.slice(first, first + PAGE_BEATS);
  const items = indices.map((i) => {
    const caption = element("span", { className: "quiet" }, `${clock(group.times[i])} · ${group.letters[i]}`);
    const clockTimes = start ? [element("span", { className: "quiet" }, wallClock(start, group.times[i]))] : [];
    return element("li", { className: "tile" }, caption, ...clockTimes, element("canvas", {}));
  });
  byId("beats").replaceChildren(...items);
  items.forEach((item, k) => drawStrip(item.lastChild, group, indices[k]));

  tiles.forEach((tile, i) => (tile.ariaPressed = i === chosen));
  byId("beats-heading").textContent = tiles[chosen].querySelector("b").textContent;
  const sample = order.length < group.count ? `, a sample of its ${group.count}` : "";
  byId("range").textContent = `Beats ${first + 1} to ${first + indices.length} of ${order.length}${sample}`;
  byId("previous").disabled = page === 0;
  byId("next").disabled = first + PAGE_BEATS >= order.length;
}

function turnTo(group, newPage) {
  [chosen, page] = [group, newPage];
  showBeats();
  byId("viewer").scrollIntoView({ block: "nearest" });
}

tiles.forEach((tile, i) => tile.addEventListener("click", () => turnTo(i, 0)));
byId("odd").addEventListener("change", () => turnTo(chosen, 0));
byId("previous").addEventListener("click", () => turnTo(chosen, page - 1));
byId("next").addEventListener("click", () => turnTo(chosen, page + 1));
if (groups.length) {
  redrawOnChange(() => {
    drawGroups();
    showBeats();
  });
}
