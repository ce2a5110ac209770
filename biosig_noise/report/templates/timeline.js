// The whole recording in one strip, with a frame around the part that is shown.

class Timeline {
  constructor(canvas, intervals, classes, view) {
    Object.assign(this, { canvas, intervals, classes, view, columns: [] });
    canvas.addEventListener("pointerdown", (event) => {
      canvas.setPointerCapture(event.pointerId);
      this.follow(event);
    });
    canvas.addEventListener("pointermove", (event) => {
      if (canvas.hasPointerCapture(event.pointerId)) this.follow(event);
    });
  }

  follow(event) {
    const { view } = this;
    const length = view.length > view.total / 2 ? Math.min(30, view.total / 2) : view.length;
    view.place(shareAcross(this.canvas, event) * view.total, length);
  }

  draw() {
    const { view, classes } = this;
    const { pen, width, height } = blank(this.canvas);
    if (this.columns.length !== width) {
      this.columns = this.intervals.shares(0, view.total, width, classes.length);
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
    drawTimeAxis(pen, width, 2 * middle, 0, view.total);
    if (view.length < view.total) {
      const [left, size] = [view.start, view.length].map((time) => (time / view.total) * width);
      Object.assign(pen, { strokeStyle: themed("ink"), lineWidth: 1.5 });
      pen.strokeRect(left, 1, Math.max(size, 1), 2 * middle - 2);
    }
    this.canvas.ariaValueNow = view.middle.toFixed(1);
    this.canvas.ariaValueText = clock(view.middle);
  }
}
