// The intervals that _intervals.py packed.

class Intervals {
  constructor(packed) {
    this.edges = unpack(packed.edges, Float64Array);
    this.labels = unpack(packed.labels, Uint8Array);
    this.usable = unpack(packed.usable, Uint8Array);
    this.quality = unpack(packed.quality, Uint8Array);
    this.reasons = unpack(packed.reasons, Uint16Array);
    this.reasonTexts = packed.reasonTexts;
  }

  indexAt(time) {
    let [low, high] = [0, this.labels.length - 1];
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      [low, high] = this.edges[middle] <= time ? [middle, high] : [low, middle - 1];
    }
    return low;
  }

  *between(start, end) {
    for (let i = this.indexAt(start); i < this.labels.length && this.edges[i] < end; i++) {
      yield this.get(i);
    }
  }

  get(i) {
    return {
      start: this.edges[i],
      end: this.edges[i + 1],
      label: this.labels[i],
      isUsable: this.usable[i] === 1,
      quality: this.quality[i] / 100,
      reason: this.reasonTexts[this.reasons[i]],
    };
  }

  // Start and end of each run of unusable intervals.
  unusableRuns() {
    const runs = [];
    this.usable.forEach((isUsable, i) => {
      if (isUsable) return;
      if (i === 0 || this.usable[i - 1]) runs.push([this.edges[i], 0]);
      runs.at(-1)[1] = this.edges[i + 1];
    });
    return runs;
  }

  // For each column, the share of its time that each label has: unusable, then usable.
  shares(start, end, nColumns, nLabels) {
    const columns = Array.from({ length: nColumns }, () => new Float32Array(2 * nLabels));
    const place = (time) => clamp(((time - start) / (end - start)) * nColumns, 0, nColumns);
    for (const interval of this.between(start, end)) {
      const [left, right] = [place(interval.start), place(interval.end)];
      const slot = interval.label + (interval.isUsable ? nLabels : 0);
      for (let x = Math.floor(left); x < right; x++) {
        columns[x][slot] += Math.min(right, x + 1) - Math.max(left, x);
      }
    }
    return columns;
  }
}
