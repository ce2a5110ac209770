// Sorting and searching a batch. Only some rows are laid out, since there may be thousands.

const PAGE_ROWS = 200;
const body = document.querySelector("#batch tbody");
const headings = [...document.querySelectorAll("#batch thead th")];
const rows = [...body.rows];
const collator = new Intl.Collator(undefined, { numeric: true });
// Names and words only: among the numbers, "100" would match every 100%.
const wordsOf = (row) => [...row.querySelectorAll("th, bdi, small, .error, .verdict")].map((x) => x.textContent);
const texts = new Map(rows.map((row) => [row, wordsOf(row).join(" ").toLowerCase()]));
const hasFailed = (row) => row.classList.contains("failed");
// Kept for the way back from a recording's page.
const state = { search: "", isFailedOnly: false, column: -1, sign: 1, limit: PAGE_ROWS };

function ordered({ column, sign }) {
  const value = (row) => Number(row.cells[column]?.dataset.value);
  const text = (row) => row.cells[column].textContent;
  const byText = (a, b) => sign * collator.compare(text(a), text(b));
  // Rows with no value come last in either direction, and failed ones last of all.
  const lacksValue = (row) => Number.isNaN(value(row));
  const byValue = (a, b) => hasFailed(a) - hasFailed(b) || lacksValue(a) - lacksValue(b) || sign * (value(a) - value(b)) || 0;
  return headings[column] ? rows.toSorted(column < 2 ? byText : byValue) : rows;
}

function show(change) {
  remember("sessionStorage", location.pathname, Object.assign(state, change));
  const words = state.search.toLowerCase().split(/\s+/);
  const found = ordered(state)
    .filter((row) => hasFailed(row) || !byId("failed")?.checked)
    .filter((row) => words.every((word) => texts.get(row).includes(word)));
  body.replaceChildren(...found.slice(0, state.limit));
  headings.forEach((heading, column) => {
    heading.ariaSort = column !== state.column ? null : state.sign > 0 ? "ascending" : "descending";
  });
  byId("count").textContent = `${counted(body.rows.length)} of ${counted(rows.length)} rows`;
  byId("more").hidden = found.length <= state.limit;
}

headings.forEach((heading, column) => {
  heading.addEventListener("click", () => show({ column, sign: column === state.column ? -state.sign : 1 }));
});
byId("search").addEventListener("input", ({ target }) => show({ search: target.value }));
byId("failed")?.addEventListener("change", ({ target }) => show({ isFailedOnly: target.checked }));
byId("more").addEventListener("click", () => show({ limit: state.limit + 5 * PAGE_ROWS }));

Object.assign(state, recall("sessionStorage", location.pathname));
byId("search").value = state.search;
if (byId("failed")) byId("failed").checked = state.isFailedOnly;
show({});
