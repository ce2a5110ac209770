// The signal, shaded by label.

const STRIP_HEIGHT = 6;

class Waveform {
  constructor(data, intervals) {
    this.overview = new Trace(data.overview);
    this.details = data.details.map((packed) => new Trace(packed));
    Object.assign(this, { intervals, classes: data.classes, unit: data.unit });
  }

  traceFor(start, end) {
    const covers = (trace) => trace.start <= start + trace.step && end - trace.step <= trace.end;
    return this.details.find(covers) ?? this.overview;
  }

  draw(canvas, start, end, { hasAxes = false, fitsAll = false } = {}) {
    const { pen, width, height: outer } = blank(canvas);
    const height = outer - (hasAxes ? AXIS_HEIGHT : 0);
    this.shade(pen, width, height, start, end);
    const { times, values } = this.traceFor(start, end).curve(start, end, width);
    const [low, high] = valueRange(values, fitsAll);
    const xs = times.map((time) => ((time - start) / (end - start)) * width);
    const toY = (value) => clamp((high - value) / (high - low), 0, 1) * (height - STRIP_HEIGHT);
    drawLine(pen, xs, values.map(toY), themed("ink"), hasAxes ? 1 : 0.7);
    if (!hasAxes) return;
    drawTimeAxis(pen, width, height, start, end);
    const digits = clamp(3 + Math.ceil(Math.log10(Math.abs(high) / (high - low))), 3, 15);
    for (const [value, y] of [[high, 3], [low, height - STRIP_HEIGHT - 14]]) {
      pen.fillText(`${Number(value.toPrecision(digits))} ${this.unit}`, 4, y);
    }
  }

  shade(pen, width, height, start, end) {
    const { classes } = this;
    const hatch = hatching(pen);
    this.intervals.shares(start, end, width, classes.length).forEach((shares, x) => {
      const slot = shares.indexOf(Math.max(...shares));
      Object.assign(pen, { fillStyle: classes[slot % classes.length].color, globalAlpha: 0.16 });
      pen.fillRect(x, 0, 1, height);
      pen.globalAlpha = 1;
      pen.fillRect(x, height - STRIP_HEIGHT, 1, STRIP_HEIGHT);
      pen.fillStyle = hatch;
      if (slot < classes.length) pen.fillRect(x, 0, 1, height - STRIP_HEIGHT);
    });
  }
}

function panAndZoom(canvas, view) {
  let heldTime = 0;
  canvas.addEventListener("pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    heldTime = view.timeAt(shareAcross(canvas, event));
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!canvas.hasPointerCapture(event.pointerId)) return;
    view.place(heldTime, view.length, shareAcross(canvas, event));
  });
  // A touchpad's pinch arrives as a scroll with Ctrl. A plain scroll stays the page's.
  const zoom = (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    view.zoom(Math.exp(clamp(event.deltaY, -40, 40) / 100), shareAcross(canvas, event));
  };
  canvas.addEventListener("wheel", zoom, { passive: false });
}
