// Every interval of a channel, to filter. Rows are laid out as they are scrolled to.

const ROWS_AT_ONCE = 200;

class IntervalTable {
  constructor(review, open) {
    Object.assign(this, { review, open, body: byId("intervals").tBodies[0], found: [] });
    for (const id of ["kind", "words", "in-view"]) byId(id).addEventListener("input", () => this.list());
    byId("more").addEventListener("click", () => this.extend());
    const watcher = new IntersectionObserver(([{ isIntersecting }]) => isIntersecting && this.extend());
    watcher.observe(byId("more"));
    review.view.addEventListener("change", () => {
      // Not under the hands of whoever is working in the table.
      if (byId("in-view").checked && !this.isOpening) this.list();
    });
  }

  // With `keepsPlace`, as many rows are laid out as before, and the focus stays at its time.
  list(keepsPlace = false) {
    const { channel, view } = this.review;
    const kinds = {
      unusable: (x) => !x.isUsable,
      usable: (x) => x.isUsable,
      readable: (x) => x.grade === READABLE,
      beatsOnly: (x) => x.grade === BEATS_ONLY,
      doubtful: (x) => !x.isCorrected && channel.isDoubtful(x),
      corrected: (x) => x.isCorrected,
    };
    const words = byId("words").value.toLowerCase().split(/\s+/);
    const hasWords = (x) => words.every((word) => `${data.classes[x.label].name} ${x.reason}`.toLowerCase().includes(word));
    const focused = this.body.contains(document.activeElement) && this.found[document.activeElement.closest("tr").sectionRowIndex];
    const [count, { scrollTop }] = [this.body.rows.length, byId("rows")];
    const intervals = byId("in-view").checked ? overlapping(channel.intervals, view) : channel.intervals;
    this.found = intervals.filter(kinds[byId("kind").value] ?? Boolean).filter(hasWords);
    if (byId("kind").value === "doubtful") this.found.sort((a, b) => channel.margin(a) - channel.margin(b));
    this.body.replaceChildren();
    this.extend(keepsPlace ? Math.max(count, ROWS_AT_ONCE) : ROWS_AT_ONCE);
    byId("rows").scrollTop = keepsPlace ? scrollTop : 0;
    byId("count").textContent = `${counted(this.found.length)} of ${counted(channel.intervals.length)}`;
    if (!focused) return;
    const same = this.found.findIndex((x) => x.start <= focused.start && focused.start < x.end);
    const next = same >= 0 ? same : Math.min(this.lastOpened ?? 0, this.body.rows.length - 1);
    (this.body.rows[next]?.querySelector("button") ?? byId("kind")).focus({ preventScroll: true });
  }

  extend(count = ROWS_AT_ONCE) {
    const first = this.body.rows.length;
    for (const interval of this.found.slice(first, first + count)) this.body.append(this.rowOf(interval));
    byId("more").hidden = this.body.rows.length === this.found.length;
    this.highlight();
  }

  rowOf(interval) {
    const { start, end } = interval;
    const cell = (className, ...content) => element("td", { className }, ...content);
    const onclick = ({ currentTarget }) => {
      [this.isOpening, this.lastOpened] = [true, currentTarget.sectionRowIndex];
      this.open({ start, end });
      this.isOpening = false;
    };
    return element(
      "tr",
      { onclick },
      cell("number", element("button", {}, clock(start, 2))),
      cell("number", clock(end, 2)),
      ...(data.start ? [cell("number wide", wallClock(data.start, start))] : []),
      cell("number length", duration(end - start)),
      cell("grade grades", element("span", { className: `swatch grade-${interval.grade}` }), gradeOf(interval)),
      cell("class", withSwatch(interval.label)),
      cell("number", decibels(interval.snr)),
      cell("number", interval.quality.toFixed(2)),
      cell("reason", reasonOf(interval)),
    );
  }

  highlight() {
    const { start, end } = this.review.selection ?? {};
    [...this.body.rows].forEach((row, i) => {
      row.classList.toggle("selected", this.found[i].start < end && this.found[i].end > start);
    });
  }
}
