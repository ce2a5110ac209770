// What is being looked at: a channel, and a selected stretch of it.

class Review extends EventTarget {
  constructor(channel, view) {
    super();
    Object.assign(this, { channel, view, selection: null });
  }

  // A selection that was stepped to has a `list`, and its `rank` in that.
  select(selection, channel = this.channel) {
    Object.assign(this, { selection, channel });
    this.dispatchEvent(new Event("change"));
  }

  show(selection) {
    this.select(selection);
    this.view.frame(selection);
  }

  selectAt(time, channel = this.channel) {
    const { start, end } = channel.intervals[indexAt(channel.intervals, time)];
    this.select({ start, end }, channel);
  }

  selectBetween(one, other, channel = this.channel) {
    const stretch = channel.snapped({ start: Math.min(one, other), end: Math.max(one, other) });
    this.select(stretch.start < stretch.end ? stretch : null, channel);
  }

  switchTo(channel) {
    if (this.selection) this.selectBetween(this.selection.start, this.selection.end, channel);
    else this.select(null, channel);
  }

  // The place in a list, by time, of the next stretch in a direction: from the selection while
  // that is in view, and otherwise from the view's edge.
  neighbour(stretches, step) {
    const { selection, view } = this;
    if (selection && view.shows(selection)) {
      const isBefore = ({ start }) => (step > 0 ? start <= selection.start : start < selection.start);
      return countWhile(stretches, isBefore) - (step < 0);
    }
    if (step > 0) return countWhile(stretches, ({ end }) => end <= view.start);
    return countWhile(stretches, ({ start }) => start < view.end) - 1;
  }

  // Those that the user has decided are passed over.
  nextDoubtful(step) {
    const { doubtful, intervals } = this.channel;
    const isOpen = (stretch) => overlapping(intervals, stretch).some((x) => !x.isCorrected);
    const last = this.lastDoubtful?.channel === this.channel ? this.lastDoubtful.rank : -1;
    let rank = last + step;
    while (doubtful[rank] && !isOpen(doubtful[rank])) rank += step;
    return rank;
  }

  // The stretch that a step in one of the lists leads to, if there is one.
  target(list, step) {
    const stretches = this.channel[list];
    const rank = list === "doubtful" ? this.nextDoubtful(step) : this.neighbour(stretches, step);
    const { start, end } = stretches[rank] ?? {};
    return stretches[rank] && { start, end, list, rank, count: stretches.length };
  }

  step(list, step) {
    const target = this.target(list, step);
    if (!target) return;
    if (list === "doubtful") this.lastDoubtful = { channel: this.channel, rank: target.rank };
    this.show(target);
  }

  // Moves one end of the selection by a beat, or by a twentieth of the view if that is less.
  nudge(side, step) {
    const { view, channel } = this;
    const stretch = { ...(this.selection ?? { start: view.middle, end: view.middle }) };
    if (!this.selection) side = step > 0 ? "end" : "start";
    const [beats, from] = [channel.beats ?? [], stretch[side]];
    const beat = beats[countWhile(beats, (time) => time < from + step * 1.5 / channel.fs) - (step < 0)];
    stretch[side] += step * Math.min(Math.abs(beat - from) || Infinity, view.length / 20);
    if (stretch.start >= stretch.end) return;
    this.selectBetween(stretch.start, stretch.end);
    if (stretch[side] < view.start || stretch[side] > view.end) view.place(stretch[side]);
  }

  // About the selection, which thus stays in view.
  zoom(length) {
    const { selection, view } = this;
    const isShown = selection && view.shows(selection);
    view.place(isShown ? (Math.max(selection.start, view.start) + Math.min(selection.end, view.end)) / 2 : view.middle, length);
  }
}
