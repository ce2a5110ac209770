// The user's edits: undone, kept by the browser, and saved in the file that io/_corrections.py reads.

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
    this.written = this.text();
    this.restore();
    if (recall("localStorage", this.key)) this.keep();
    addEventListener("storage", () => this.restore());
    addEventListener("beforeunload", (event) => {
      if (!this.isKept && !this.isSaved) event.preventDefault();
    });
  }

  get count() {
    return this.markable.reduce((sum, channel) => sum + channel.marks.filter(isMarked).length, 0);
  }

  get isWritten() {
    return this.text() === this.written;
  }

  get isSaved() {
    return this.text() === this.saved;
  }

  restore() {
    const kept = recall("localStorage", this.key) ?? { edits: [], nSaved: 0 };
    const isNewPage = kept.written !== this.written;
    // A page that was made since holds the edits that were saved. Only the later ones are left.
    this.edits = kept.edits.slice(isNewPage ? kept.nSaved : 0);
    [this.nSaved, this.saved] = isNewPage ? [0, this.written] : [kept.nSaved, kept.saved];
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
    const { written, edits, nSaved, saved } = this;
    this.isKept = remember("localStorage", this.key, { written, edits, nSaved, saved });
    this.apply();
  }

  mark(channels, { start, end }, change) {
    this.edits.push({ names: channels.map((channel) => channel.name), start, end, change });
    this.undone = [];
    this.keep();
  }

  undo() {
    this.undone.push(...this.edits.splice(-1));
    this.nSaved = Math.min(this.nSaved, this.edits.length);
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
    [this.saved, this.nSaved] = [this.text(), this.edits.length];
    // Excel needs the byte-order mark to read UTF-8, and some other readers trip on it.
    const mark = /[^\0-\x7f]/.test(this.saved) ? "\ufeff" : "";
    const href = URL.createObjectURL(new Blob([mark, this.saved], { type: "text/csv" }));
    element("a", { href, download: this.fileName }).click();
    this.keep();
  }
}
