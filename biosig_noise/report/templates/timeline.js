// The whole recording in a row for each grade, with a frame around the part that is shown.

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
    const rowsHeight = height - AXIS_HEIGHT;
    const rowHeight = rowsHeight / GRADES.length;
    GRADES.forEach((grade, row) => {
      const floor = (row + 1) * rowHeight - 1;
      pen.fillStyle = themed("line");
      pen.fillRect(0, floor, width, 1);
      this.columns.forEach((shares, x) => {
        let top = floor;
        classes.forEach(({ color }, label) => {
          const share = shares[row * classes.length + label];
          if (!share) return;
          // However short, a stretch that is not readable is seen.
          const size = Math.max(grade === READABLE ? 0 : 2, share * (rowHeight - 3));
          pen.fillStyle = color;
          pen.fillRect(x, (top -= size), 1, size);
        });
      });
    });
    drawTimeAxis(pen, width, rowsHeight, whole);
    drawOwnStretches(pen, width, channel, whole);
    drawSelection(pen, width, rowsHeight, selection, whole);
    if (view.length < view.total) {
      const [left, size] = [view.start, view.length].map((time) => (time / view.total) * width);
      Object.assign(pen, { strokeStyle: themed("ink"), lineWidth: 1.5 });
      pen.strokeRect(left, 1, Math.max(size, 1), rowsHeight - 2);
    }
    this.canvas.ariaValueNow = view.middle.toFixed(1);
    this.canvas.ariaValueText = clock(view.middle);
  }
}
