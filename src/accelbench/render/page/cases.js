// The table of every case.

const PAGE = 50;
const CASE_FILTERS = ["platform", "origin", "suite", "kind", "precision", "variant", "status"];
const SEARCHED = ["platform", "case", "route", "reason", "flags"];
const FAILED = "failed";
const small = (...parts) => make("small", {}, parts.filter(Boolean).join(", "));
const number = (content) => make("td", { className: "number" }, content);
const named = (column, row) => title(column, text(column, row));
// By what each sorts by: its heading and its cell.
const COLUMNS = {
  case: ["Case", (row) => make("td", { className: "wraps" }, `${named("suite", row)} ${text("case", row)}`,
    small(text("platform", row), text("kind", row) !== "dense" && text("kind", row), named("precision", row), text("variant", row)))],
  time_s: ["Time, ms", (row) => number(ms("time_s", row))],
  time_low_s: ["95% interval, ms", (row) => number(interval(row))],
  tflops: ["TFLOP/s", (row) => number(figure(data.numbers.tflops[row]))],
  gbs: ["GB/s", (row) => number(figure(data.numbers.gbs[row]))],
  status: ["Outcome", (row) => make("td", { className: "wraps" }, named("status", row),
    small(text("route", row), text("reason", row), text("flags", row)))],
};
let matching = rows;

const wordsOf = (value) => value.toLowerCase().split(/[\s,;()]+/).filter(Boolean);

// A word that is one of a menu's choices means that choice. Any other has to stand whole in the row.
function byWord(word) {
  const isChoice = (column) => (value) => [value, title(column, value)].some((name) => name.toLowerCase() === word);
  const hasWord = () => (value) => wordsOf(value).some((whole) => whole === word || whole.split("/").includes(word));
  const menus = CASE_FILTERS.filter((column) => column !== "platform" && data.texts[column].values.some(isChoice(column)));
  const [columns, test] = menus.length ? [menus, isChoice] : [SEARCHED, hasWord];
  const hits = columns.map((column) => data.texts[column].values.map(test(column)));
  return (row) => columns.some((column, index) => hits[index][code(column, row)]);
}

function sorted(list, column, sign) {
  let keys = data.numbers[column];
  if (!keys) {
    const { values, codes } = data.texts[column];
    const order = new Intl.Collator("en", { numeric: true });
    const ranks = new Map(values.toSorted(order.compare).map((value, rank) => [value, rank + 1]));
    keys = codes.map((each) => ranks.get(values[each]));
  }
  return list.toSorted((a, b) => !keys[a] - !keys[b] || sign * (keys[a] - keys[b])); // blanks last
}

function listCases() {
  const tests = wordsOf(chosen("cases.words")).map(byWord);
  for (const column of CASE_FILTERS) {
    const value = chosen(`cases.${column}`);
    if (column === "status" && value === FAILED) tests.push((row) => text(column, row) !== "ok");
    else if (value !== ANY) tests.push((row) => text(column, row) === value);
  }
  matching = rows.filter((row) => tests.every((test) => test(row)));
  const order = selection().get("cases.sort") ?? "";
  const [column, sign] = order.startsWith("-") ? [order.slice(1), -1] : [order, 1];
  if (Object.hasOwn(COLUMNS, column)) matching = sorted(matching, column, sign);
  Object.keys(COLUMNS).forEach((name, index) => {
    element("cases").tHead.rows[0].cells[index].ariaSort = name !== column ? null : sign > 0 ? "ascending" : "descending";
  });

  const pages = Math.ceil(matching.length / PAGE);
  const page = Math.max(1, Math.min(pages, parseInt(selection().get("cases.page")) || 1));
  const first = (page - 1) * PAGE;
  const visible = matching.slice(first, first + PAGE);
  element("cases").tBodies[0].replaceChildren(...visible.map((row) => make("tr", {}, ...Object.values(COLUMNS).map(([, cell]) => cell(row)))));
  const [from, to, total] = [first + 1, first + visible.length, matching.length].map((count) => count.toLocaleString("en-US"));
  element("count").textContent = visible.length ? `${from} to ${to} of ${total}` : "No cases";
  for (const [id, target] of [["previous", page - 1], ["next", page + 1]]) {
    element(id).disabled = target < 1 || target > pages;
    element(id).onclick = () => select({ "cases.page": target, at: "all" });
  }
}

function download() {
  const texts = [...CASE_FILTERS, "case", "route", "reason", "flags"];
  const numbers = ["time_s", "time_low_s", "time_high_s", "tflops", "gbs"];
  // The apostrophe keeps a spreadsheet from running the text.
  const quoted = (value) => `"${value.replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"`;
  const lines = matching.map((row) => [...texts.map((column) => quoted(text(column, row))), ...numbers.map((column) => data.numbers[column][row])]);
  const file = new Blob([[[...texts, ...numbers], ...lines].map((cells) => `${cells.join(",")}\n`).join("")], { type: "text/csv" });
  make("a", { href: URL.createObjectURL(file), download: "accelbench-cases.csv" }).click();
}

const refine = (changes, how) => select({ ...changes, "cases.page": null, at: "all" }, how);
for (const [name, [heading]] of Object.entries(COLUMNS)) {
  const onclick = () => refine({ "cases.sort": selection().get("cases.sort") === name ? `-${name}` : name });
  element("cases").tHead.rows[0].append(make("th", { className: name in data.numbers ? "number" : "" }, make("button", { onclick }, heading)));
}
for (const column of CASE_FILTERS) {
  offer(`cases.${column}`, column, ...(column === "status" ? [new Option("Any failure", FAILED)] : []));
  element(`cases.${column}`).addEventListener("change", ({ target }) => refine({ [target.id]: target.value || null }));
}
// Typing is one step of the history, not one for each letter.
element("cases.words").addEventListener("input", ({ target }) => {
  refine({ [target.id]: target.value || null }, selection().has(target.id) ? "replaceState" : "pushState");
});
element("download").addEventListener("click", download);
views.push(listCases);
