// Sorting and searching a batch. Only some rows are laid out, since there may be thousands.

const PAGE_ROWS = 200;
const body = document.querySelector("#batch tbody");
const headings = [...document.querySelectorAll("#batch thead th")];
const rows = [...body.rows];
const texts = new Map(rows.map((row) => [row, row.textContent.toLowerCase()]));
const collator = new Intl.Collator(undefined, { numeric: true });
let limit = PAGE_ROWS;

const hasFailed = (row) => row.classList.contains("failed");

function show() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const found = rows
    .filter((row) => hasFailed(row) || !byId("failed")?.checked)
    .filter((row) => words.every((word) => texts.get(row).includes(word)));
  body.replaceChildren(...found.slice(0, limit));
  byId("count").textContent = `${body.rows.length} of ${rows.length} rows`;
  byId("more").hidden = found.length <= limit;
}

function sortBy(column) {
  const sign = headings[column].ariaSort === "ascending" ? -1 : 1;
  for (const heading of headings) heading.ariaSort = null;
  headings[column].ariaSort = sign > 0 ? "ascending" : "descending";
  const value = (row) => Number(row.cells[column]?.dataset.value);
  const text = (row) => row.cells[column].textContent;
  const byText = (a, b) => sign * collator.compare(text(a), text(b));
  const byValue = (a, b) => hasFailed(a) - hasFailed(b) || sign * (value(a) - value(b)) || 0;
  rows.sort(column < 2 ? byText : byValue);
  show();
}

headings.forEach((heading, column) => heading.addEventListener("click", () => sortBy(column)));
byId("search").addEventListener("input", show);
byId("failed")?.addEventListener("change", show);
byId("more").addEventListener("click", () => {
  limit += 5 * PAGE_ROWS;
  show();
});
show();
