// Drawing on a canvas, in CSS pixels.

const TICK_SECONDS = [
  0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200,
  10800, 21600, 43200, 86400, 172800, 604800,
];
const AXIS_HEIGHT = 18;

const themed = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);

function blank(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11px system-ui, sans-serif";
  pen.lineJoin = "round";
  return { pen, width, height };
}

function hatching(pen) {
  const tile = element("canvas", { width: 9, height: 9 });
  const tilePen = tile.getContext("2d");
  Object.assign(tilePen, { strokeStyle: themed("ink"), globalAlpha: 0.22 });
  tilePen.stroke(new Path2D("M0 9L9 0"));
  return pen.createPattern(tile, "repeat");
}

function drawTimeAxis(pen, width, top, start, end) {
  const step = TICK_SECONDS.find((seconds) => (seconds / (end - start)) * width > 80) ?? end;
  Object.assign(pen, { fillStyle: themed("quiet"), textAlign: "left", textBaseline: "top" });
  for (let tick = Math.ceil(start / step); tick * step < end; tick++) {
    const x = ((tick * step - start) / (end - start)) * width;
    const text = clock(tick * step, step < 0.1 ? 2 : step < 1 ? 1 : 0);
    pen.fillRect(x, top, 1, 7);
    if (x + 3 + pen.measureText(text).width < width) pen.fillText(text, x + 3, top + 4);
  }
}

// The line breaks at NaN.
function drawLine(pen, xs, ys, color, lineWidth = 1) {
  pen.beginPath();
  ys.forEach((y, i) => {
    if (!Number.isNaN(y)) pen[i && !Number.isNaN(ys[i - 1]) ? "lineTo" : "moveTo"](xs[i], y);
  });
  Object.assign(pen, { strokeStyle: color, lineWidth }).stroke();
}

function redrawOnChange(draw) {
  new ResizeObserver(draw).observe(document.querySelector("main"));
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
}
