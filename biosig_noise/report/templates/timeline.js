// The whole recording in one strip, with a frame around the part that is shown.

class Timeline {
  constructor(canvas, classes, view) {
    Object.assign(this, { canvas, classes, view, columns: [], intervals: null });
    const follow = (event) => this.goTo(shareAcross(canvas, event) * view.total);
    onPointer(canvas, { tap: follow, drag: () => follow });
  }

  // From a view of most of the recording, it zooms in too.
  goTo(time) {
    const { view } = this;
    view.place(time, view.length > view.total / 2 ? Math.min(30, view.total / 2) : view.length);
  }

  draw(channel, selection) {
    const { view, classes } = this;
    const { pen, width, height } = blank(this.canvas);
    const whole = new View(view.total, 0);
    if (this.columns.length !== width || this.intervals !== channel.intervals) {
      this.intervals = channel.intervals;
      this.columns = columnShares(this.intervals, whole, width, classes.length);
    }
    const middle = (height - AXIS_HEIGHT) / 2;
    this.columns.forEach((shares, x) => {
      let [above, below] = [middle - 1, middle + 1];
      classes.forEach(({ color }, label) => {
        const usable = shares[classes.length + label] * (middle - 4);
        // However short, an unusable stretch is seen.
        const unusable = shares[label] && Math.max(2, shares[label] * (middle - 4));
        pen.fillStyle = color;
        pen.fillRect(x, (above -= usable), 1, usable);
        pen.fillRect(x, below, 1, unusable);
        below += unusable;
      });
    });
    pen.fillStyle = themed("line");
    pen.fillRect(0, middle - 0.5, width, 1);
    drawTimeAxis(pen, width, 2 * middle, whole);
    drawOwnStretches(pen, width, channel, whole);
    drawSelection(pen, width, 2 * middle, selection, whole);
    if (view.length < view.total) {
      const [left, size] = [view.start, view.length].map((time) => (time / view.total) * width);
      Object.assign(pen, { strokeStyle: themed("ink"), lineWidth: 1.5 });
      pen.strokeRect(left, 1, Math.max(size, 1), 2 * middle - 2);
    }
    this.canvas.ariaValueNow = view.middle.toFixed(1);
    this.canvas.ariaValueText = clock(view.middle);
  }
}
