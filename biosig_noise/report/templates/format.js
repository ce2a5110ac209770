// Numbers as the page writes them.

function clock(seconds, decimals = 1) {
  const rounded = Number(seconds.toFixed(decimals));
  const [hours, minutes] = [Math.floor(rounded / 3600), Math.floor(rounded / 60) % 60];
  const rest = (rounded % 60).toFixed(decimals).padStart(decimals ? 3 + decimals : 2, "0");
  return hours ? `${hours}:${String(minutes).padStart(2, "0")}:${rest}` : `${minutes}:${rest}`;
}

// The clock time some seconds after the first sample, at the offset from UTC that that one has.
function wallClock(start, seconds) {
  const time = new Date(100 * Math.round(start.ms / 100 + 10 * seconds));
  return `${time.toISOString().slice(0, -3).replace("T", " ")} ${start.offset}`.trim();
}

function duration(seconds) {
  if (seconds < 0.1) return `${Number((1000 * seconds).toPrecision(3))} ms`;
  if (seconds < 120) return `${Number(seconds.toFixed(1))} s`;
  if (seconds < 7200) return `${Number((seconds / 60).toFixed(1))} min`;
  return `${Number((seconds / 3600).toFixed(1))} h`;
}

const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const byId = (id) => document.getElementById(id);

// Children that are strings become text, never markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}
