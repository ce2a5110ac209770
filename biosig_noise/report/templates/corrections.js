// The user's edits: undone, kept by the browser, and saved in the file that io/_corrections.py reads.

// A short stand-in for a file's text, since the browser keeps little.
function hashOf(text) {
  let hash = 0;
  for (let i = 0; i < text.length; i++) hash = (Math.imul(hash, 16777619) ^ text.charCodeAt(i)) >>> 0;
  return `${text.length} ${hash}`;
}

class Corrections extends EventTarget {
  constructor(channels, { name, format, others }, classes) {
    super();
    const page = decodeURIComponent(location.pathname.split("/").at(-1).replace(/%[89a-f]\w/gi, "_"));
    this.fileName = `${name || page.replace(/\.\w+$/, "") || "recording"}.corrections.csv`;
    Object.assign(this, { channels, format, others, classes, undone: [], isKept: true });
    this.markable = channels.filter((channel) => channel.fingerprint);
    // By the samples and not by the address, so that the pages of one recording share their edits.
    this.key = JSON.stringify([name, ...this.markable.map((x) => x.name + x.fingerprint).sort()]);
    this.edits = [];
    this.apply();
    this.written = hashOf(this.text());
    this.saves = [];
    this.restore();
    for (const type of ["storage", "pageshow"]) addEventListener(type, () => this.follow());
    addEventListener("beforeunload", (event) => {
      if (!this.isKept && !this.isSaved) event.preventDefault();
    });
  }

  get count() {
    return this.markable.reduce((sum, channel) => sum + channel.marks.filter(isMarked).length, 0);
  }

  get isWritten() {
    return hashOf(this.text()) === this.written;
  }

  get isSaved() {
    return hashOf(this.text()) === (this.saves.at(-1)?.hash ?? this.written);
  }

  restore() {
    const kept = recall("localStorage", this.key);
    if (!kept?.saves) return;
    // A page that was made since holds a saved file: the last, edited by hand, if it is none of them.
    const { written, edits, saves } = kept;
    const same = saves.findLastIndex(({ hash }) => hash === this.written);
    const nHeld = written === this.written ? 0 : same + 1 || saves.length;
    const first = saves[nHeld - 1]?.nEdits ?? 0;
    this.edits = edits.slice(first);
    this.saves = saves.slice(nHeld).map(({ hash, nEdits }) => ({ hash, nEdits: Math.max(nEdits - first, 0) }));
    this.keep();
  }

  // Another tab's edits. Those of a page from another run rest on other marks than this one has.
  follow() {
    const kept = recall("localStorage", this.key);
    if (kept?.written !== this.written || !this.isKept) return;
    Object.assign(this, { edits: kept.edits, saves: kept.saves });
    this.apply();
  }

  apply() {
    for (const channel of this.markable) {
      channel.applyEdits(this.edits.filter((edit) => edit.names.includes(channel.name)));
    }
    for (const channel of this.channels) if (channel.members.length) channel.followMembers();
    this.dispatchEvent(new Event("change"));
  }

  keep() {
    const { written, edits, saves } = this;
    this.isKept = remember("localStorage", this.key, { written, edits, saves });
    this.apply();
  }

  mark(channels, { start, end }, change) {
    this.edits.push({ names: channels.map((channel) => channel.name), start, end, change });
    this.undone = [];
    this.keep();
  }

  undo() {
    this.undone.push(...this.edits.splice(-1));
    for (const save of this.saves) save.nEdits = Math.min(save.nEdits, this.edits.length);
    this.keep();
  }

  redo() {
    this.edits.push(...this.undone.splice(-1));
    this.keep();
  }

  text() {
    // A leading quote keeps a spreadsheet from taking a name for a formula.
    const quoted = (text) => `"${text.replace(/^(?=\s*[-=+@]|[\t\r])/, "'").replaceAll('"', '""')}"`;
    const line = ({ start, end, usable, label }, name, fingerprint) => {
      const verdict = usable === UNCHANGED ? "" : usable;
      const cells = [start.toFixed(6), end.toFixed(6), verdict, this.classes[label]?.name ?? ""];
      return [...cells, quoted(name), quoted(fingerprint), this.format].join(",");
    };
    const own = this.markable.flatMap((x) => x.marks.filter(isMarked).map((mark) => line(mark, x.name, x.fingerprint)));
    const others = this.others.map((row) => line(markOf(row), ...row.slice(4)));
    return ["start,end,usable,label,channel,recording,format", ...own, ...others, ""].join("\r\n");
  }

  save() {
    const text = this.text();
    this.saves.push({ hash: hashOf(text), nEdits: this.edits.length });
    // Excel needs the byte-order mark to read UTF-8, and some other readers trip on it.
    const mark = /[^\0-\x7f]/.test(text) ? "\ufeff" : "";
    const href = URL.createObjectURL(new Blob([mark, text], { type: "text/csv" }));
    element("a", { href, download: this.fileName }).click();
    this.keep();
  }
}
