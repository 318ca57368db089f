"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const element = (id) => document.getElementById(id);
const text = (column, row) => data.texts[column].values[data.texts[column].codes[row]];
const rows = data.numbers.x.map((_, row) => row);
// Plotly reads a few HTML tags in its labels.
const plain = (label) => label.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

const ALL = "(all)";
const FILTERS = ["source", "precision", "variant"];
const SYMBOLS = ["circle", "square", "diamond", "triangle-up", "cross"];
const ERROR_BARS_UP_TO = 2000;
const WEBGL_FROM = 20000;

function offer(id, choices, preferred) {
  const select = element(id);
  const current = select.value;
  select.replaceChildren(...[ALL, ...choices].map((choice) => new Option(choice, choice)));
  select.value = [current, preferred, ALL].find((choice) => choice === ALL || choices.includes(choice));
}

function trace(name, members, index, plot, total) {
  const { x, time_s, time_low_s, time_high_s } = data.numbers;
  const y = members.map((row) => data.numbers[plot.metric][row]);
  const at = (times) => members.map((row, i) => {
    const factor = (times[row] ?? time_s[row]) / time_s[row];
    return plot.metric === "time_s" ? y[i] * factor : y[i] / factor;
  });
  const [low, high] = [at(time_low_s), at(time_high_s)];
  const xs = members.map((row) => x[row]);
  const colours = data.palette;
  return {
    type: total > WEBGL_FROM ? "scattergl" : "scatter",
    mode: new Set(xs).size === xs.length && xs.length < 200 ? "lines+markers" : "markers",
    name: plain(name),
    x: xs,
    y,
    text: members.map((row) => plain(`${text("case", row)}; ${text("route", row)}`)),
    hovertemplate: `%{text}<br>%{y:.3g} ${plot.y}`,
    marker: {
      size: 6,
      color: colours[index % colours.length],
      symbol: SYMBOLS[Math.floor(index / colours.length) % SYMBOLS.length],
    },
    error_y: {
      visible: total <= ERROR_BARS_UP_TO,
      array: y.map((value, i) => Math.max(low[i], high[i]) - value),
      arrayminus: y.map((value, i) => value - Math.min(low[i], high[i])),
      thickness: 1,
      width: 0,
    },
  };
}

function draw() {
  const plot = data.plots[element("suite").selectedIndex];
  const { x } = data.numbers;
  let chosen = rows.filter((row) => text("suite", row) === plot.suite && x[row] && data.numbers[plot.metric][row]);
  for (const column of FILTERS) {
    offer(column, [...new Set(chosen.map((row) => text(column, row)))], "fp32");
    const value = element(column).value;
    chosen = chosen.filter((row) => value === ALL || text(column, row) === value);
  }
  const groups = new Map();
  for (const row of chosen.sort((a, b) => x[a] - x[b])) {
    const name = ["source", "precision", "line", "variant"].map((column) => text(column, row)).filter(Boolean).join(" ");
    if (!groups.has(name)) groups.set(name, []);
    groups.get(name).push(row);
  }
  element("caption").textContent = plot.caption;
  Plotly.react(
    "plot",
    [...groups.keys()].sort().map((name, index) => trace(name, groups.get(name), index, plot, chosen.length)),
    {
      xaxis: { type: "log", minorloglabels: "complete", title: { text: plot.x } },
      yaxis: { type: "log", minorloglabels: "complete", title: { text: plot.y } },
      margin: { t: 20 },
      showlegend: true,
    },
    { responsive: true, displaylogo: false, showSendToCloud: false },
  );
}

const PAGE = 50;
const WORDS = ["source", "suite", "case", "implementation", "precision", "variant", "route", "status", "reason", "flags"];
const NUMBERS = { time_s: "seconds", tflops: "TFLOP/s", gbs: "GB/s" };
let matching = rows;
let first = 0;

function cell(tag, content, isNumber) {
  return Object.assign(document.createElement(tag), { textContent: content, className: isNumber ? "number" : "" });
}

function list() {
  const shown = matching.slice(first, first + PAGE);
  element("cases").tBodies[0].replaceChildren(...shown.map((row) => {
    const line = document.createElement("tr");
    line.append(
      ...WORDS.map((column) => cell("td", text(column, row))),
      ...Object.keys(NUMBERS).map((column) => cell("td", data.numbers[column][row] ?? "", true)),
    );
    return line;
  }));
  element("count").textContent = shown.length ? `${first + 1} to ${first + shown.length} of ${matching.length}` : "no cases";
  element("previous").disabled = first === 0;
  element("next").disabled = first + PAGE >= matching.length;
}

function filter() {
  matching = rows;
  for (const word of element("filter").value.toLowerCase().split(/\s+/).filter(Boolean)) {
    const hits = WORDS.map((column) => data.texts[column].values.map((value) => value.toLowerCase().includes(word)));
    matching = matching.filter((row) => WORDS.some((column, i) => hits[i][data.texts[column].codes[row]]));
  }
  first = 0;
  list();
}

element("cases").tHead.rows[0].append(
  ...WORDS.map((column) => cell("th", column === "source" ? "platform" : column)),
  ...Object.values(NUMBERS).map((name) => cell("th", name, true)),
);
element("filter").addEventListener("input", filter);
element("previous").addEventListener("click", () => { first -= PAGE; list(); });
element("next").addEventListener("click", () => { first += PAGE; list(); });
list();

if (data.plots.length) {
  element("suite").append(...data.plots.map((plot) => new Option(`${plot.title} (${plot.y})`)));
  for (const id of ["suite", ...FILTERS]) element(id).addEventListener("change", draw);
  draw();
}
