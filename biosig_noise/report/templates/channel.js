// One channel, or several together: the model's verdicts, and the user's marks over them.
// The rules are those of quality/_corrections.py.

const UNCHANGED = -1;
const UNMARKED = { usable: UNCHANGED, label: UNCHANGED };
const [CLEAN, SENSOR_FAILURE] = [0, 3];
const SURE = 0.05; // The model is in no doubt where the quality is this near to 0 or 1.

const isMarked = ({ usable, label }) => usable !== UNCHANGED || label !== UNCHANGED;
const sameMark = (one, other) => one.usable === other.usable && one.label === other.label;
const markOf = ([start, end, usable, label]) => ({ start, end, usable, label });

class Channel {
  constructor(packed, reasons) {
    const { name, modality, fs, unit, threshold, fingerprint, totals, voters } = packed;
    Object.assign(this, { name, modality, fs, unit, threshold, fingerprint, totals, voters, reasons });
    this.waveform = new Waveform(packed);
    this.beats = packed.beats === null ? null : unpackTimes(packed.beats);
    this.isJoined = packed.intervals.isJoined;
    // As in the files beside this page, which follow the corrections that they were made with.
    this.written = unpackIntervals(packed.intervals);
    this.uncorrected = packed.uncorrected ? unpackIntervals(packed.uncorrected) : this.written;
    this.duration = this.written.at(-1).end;
    this.writtenMarks = filled(packed.marks.map(markOf), this.duration, UNMARKED);
    const edges = unpack(packed.dropouts, Float64Array);
    const dropouts = Array.from({ length: edges.length / 2 }, (_, i) => {
      return { start: edges[2 * i], end: edges[2 * i + 1], isMissing: true };
    });
    this.dropouts = filled(dropouts, this.duration, {});
    this.members = [];
    // The model's, so that the list stays the same while it is worked through.
    this.doubtful = this.uncorrected.filter((x) => this.isDoubtful(x)).sort((a, b) => this.margin(a) - this.margin(b));
  }

  margin({ quality }) {
    return Math.abs(quality - this.threshold);
  }

  isDoubtful({ quality, label }) {
    const [least, most] = [Math.min(SURE, this.threshold / 2), Math.max(1 - SURE, (1 + this.threshold) / 2)];
    return label !== SENSOR_FAILURE && quality >= least && quality <= most;
  }

  // A stretch with its ends on samples.
  snapped({ start, end }) {
    const snap = (time) => clamp(Math.round(time * this.fs) / this.fs, 0, this.duration);
    return { start: snap(start), end: snap(end) };
  }

  // Each edit has a stretch, and the `change` of its marks.
  applyEdits(edits) {
    let marks = this.writtenMarks;
    for (const edit of edits) {
      const changes = filled([{ ...this.snapped(edit), change: edit.change }], this.duration, {});
      marks = joined(crossed(marks, changes, (mark, { change }) => ({ ...mark, ...change })), sameMark);
    }
    this.setMarks(marks, edits.length > 0);
  }

  // What this channel says of several together.
  votes() {
    const marks = crossed(this.marks, this.writtenMarks, (mark, old) => ({ ...mark, isAsWritten: sameMark(mark, old) }));
    return crossed(marks, this.intervals, ({ usable, label, isAsWritten }, { isUsable }) => {
      return { label, isAsWritten, isUsable, isAccepted: isUsable && usable === 1, isRejected: usable === 0 };
    });
  }

  // Where one lead is rejected and another is usable, the next run takes a new vote.
  followMembers() {
    const pooled = (one, other) => ({
      label: one.label === other.label ? one.label : UNCHANGED,
      isAsWritten: one.isAsWritten && other.isAsWritten,
      ...Object.fromEntries(["isUsable", "isAccepted", "isRejected"].map((name) => [name, one[name] || other[name]])),
    });
    const votes = this.members.filter((x) => this.voters.includes(x.name)).map((x) => x.votes());
    const marks = votes.reduce((a, b) => crossed(a, b, pooled)).map(({ isUsable, isAccepted, isRejected, ...mark }) => {
      return { ...mark, usable: isAccepted ? 1 : isRejected && !isUsable ? 0 : UNCHANGED };
    });
    const runs = joined(marks, (one, other) => sameMark(one, other) && one.isAsWritten === other.isAsWritten);
    this.setMarks(runs, runs.some((mark) => !mark.isAsWritten));
  }

  setMarks(marks, isEdited) {
    const key = JSON.stringify([isEdited, marks]);
    if (key === this.key) return;
    Object.assign(this, { marks, isEdited, key });
    this.effectiveMarks = crossed(marks, this.dropouts, (mark, { isMissing }) => (isMissing ? UNMARKED : mark));
    this.intervals = isEdited ? this.corrected() : this.written;
    this.unusable = joined(this.intervals, (a, b) => a.isUsable === b.isUsable).filter((x) => !x.isUsable);
    this.ownStretches = this.intervals.filter((x) => x.isCorrected);
  }

  corrected() {
    const both = crossed(this.uncorrected, this.written, (interval, written) => ({ interval, written }));
    const pieces = crossed(both, this.effectiveMarks, ({ interval, written }, mark) => {
      if (mark.isAsWritten) return written;
      if (!isMarked(mark)) return interval;
      const label = mark.label === UNCHANGED ? interval.label : mark.label;
      return {
        label: mark.usable === 1 && label === SENSOR_FAILURE ? CLEAN : label,
        isUsable: mark.usable === UNCHANGED ? interval.isUsable : mark.usable === 1,
        isCorrected: true,
        quality: interval.quality,
        reason: this.reasons[mark.usable + 2],
      };
    });
    const traits = ["label", "isUsable", "isCorrected", "reason"];
    return joined(pieces, (one, other) => traits.every((name) => one[name] === other[name]));
  }

  // The seconds of each label, unusable and usable. They are exact where intervals were joined too.
  secondsByLabel() {
    const totals = this.totals.map((pair) => [...pair]);
    for (const [intervals, sign] of this.isEdited ? [[this.written, -1], [this.intervals, 1]] : []) {
      for (const x of intervals) totals[x.label][Number(x.isUsable)] += sign * lengthOf(x);
    }
    return totals.map((pair) => pair.map((seconds) => (seconds > 1e-6 ? seconds : 0)));
  }
}
