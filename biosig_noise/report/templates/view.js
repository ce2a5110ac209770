// The stretch of time that is shown.

class View extends EventTarget {
  constructor(total, shortest) {
    super();
    Object.assign(this, { total, shortest: Math.min(shortest, total), start: 0, end: total });
  }

  get length() {
    return this.end - this.start;
  }

  get middle() {
    return (this.start + this.end) / 2;
  }

  timeAt(share) {
    return this.start + share * this.length;
  }

  // Puts `time` at a share of the width.
  place(time, length = this.length, share = 0.5) {
    length = clamp(length, this.shortest, this.total);
    this.start = clamp(time - share * length, 0, this.total - length);
    this.end = this.start + length;
    this.dispatchEvent(new Event("change"));
  }

  zoom(factor, share = 0.5) {
    this.place(this.timeAt(share), this.length * factor, share);
  }

  frame(start, end) {
    this.place((start + end) / 2, Math.max(1.3 * (end - start), end - start + 8));
  }
}

function shareAcross(canvas, event) {
  const { left, width } = canvas.getBoundingClientRect();
  return clamp((event.clientX - left) / width, 0, 1);
}
