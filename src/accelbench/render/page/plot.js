// The plot: a mark for each case, and a bar for its interval.

const PLOT_FILTERS = ["platform", "precision", "variant"];
const SERIES = ["platform", "precision", "line", "variant"];
const SYMBOLS = [["circle", "●○"], ["square", "■□"], ["diamond", "◆◇"], ["triangle-up", "▲△"], ["triangle-down", "▼▽"]];
const MARKERS_UP_TO = 3000; // beyond it a mark is a short stroke, since one path draws them all at once
const JOINED_UP_TO = 200;
let shown = { key: null };

// Plotly reads a few HTML tags in its labels.
const plain = (label) => label.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const seriesName = (row) => [...new Set(SERIES.map((column) => title(column, text(column, row))))].filter(Boolean).join(" ");

// From the series alone, whatever else is shown. The odd steps keep neighbours apart.
function look(row) {
  const line = code("line", row);
  const tuned = Number(text("variant", row) === "tuned");
  const place = code("platform", row) + 3 * line + 5 * data.precisions[text("precision", row)] + 4 * tuned;
  const [symbol, glyphs] = SYMBOLS[line % SYMBOLS.length];
  return { color: data.palette[place % data.palette.length], symbol: symbol + (tuned ? "-open" : ""), glyph: glyphs[tuned] };
}

// Where many cases share a size, each series moves aside by `shift`, so that none hides another.
function traces(members, plot, many, shift) {
  const x = Object.fromEntries(members.map((row) => [row, data.numbers.x[row] * shift]));
  const { time_s, time_low_s, time_high_s, [plot.metric]: y } = data.numbers;
  const { color, symbol } = look(members[0]);
  const at = (times, row) => y[row] * ((times[row] ?? time_s[row]) / time_s[row]) ** (plot.metric === "time_s" ? 1 : -1);
  const common = { type: "scatter", line: { color, width: 1, simplify: false } };
  const bars = {
    ...common, mode: "lines", hoverinfo: "skip", showlegend: false,
    x: members.flatMap((row) => [x[row], x[row], null]),
    y: members.flatMap((row) => [at(time_low_s, row), at(time_high_s, row), null]),
  };
  const marks = { ...common, name: plain(seriesName(members[0])), hoverinfo: "none" };
  if (many) {
    return [bars, {
      ...marks, mode: "lines", customdata: members.flatMap((row) => [row, row, null]),
      x: members.flatMap((row) => [x[row] / 1.015, x[row] * 1.015, null]),
      y: members.flatMap((row) => [y[row], y[row], null]),
    }];
  }
  const xs = members.map((row) => x[row]);
  const joined = new Set(xs).size === xs.length && xs.length < JOINED_UP_TO && text("line", members[0]) !== data.loose;
  return [bars, {
    ...marks, mode: joined ? "lines+markers" : "markers", marker: { size: 6, color, symbol },
    x: xs, y: members.map((row) => y[row]), customdata: members,
  }];
}

// As many round numbers as fit. The ends are in powers of ten, as Plotly has them.
function ticks([first, last], base, most) {
  const [low, high] = [10 ** first, 10 ** last];
  let values = [];
  for (const steps of base === 2 ? [[1, 1.25, 1.5, 1.75], [1]] : [[1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8], [1, 2, 5], [1]]) {
    values = [];
    for (let power = Math.floor(Math.log(low) / Math.log(base)); base ** power <= high; power++) {
      values.push(...steps.map((step) => step * base ** power));
    }
    values = values.filter((value) => low <= value && value <= high && (base === 10 || Number.isInteger(value)));
    if (values.length <= most) break;
  }
  values = values.filter((_, index) => index % Math.ceil(values.length / most) === 0);
  const label = (value) => {
    const power = base === 2 ? Math.min(3, Math.floor(Math.log2(value) / 10)) : 0;
    return (value / 1024 ** power).toLocaleString("en-US", { maximumSignificantDigits: 3 }) + ["", "Ki", "Mi", "Gi"][power];
  };
  return { tickvals: values, ticktext: values.map(label) };
}

function extent(lists) {
  let [low, high] = [Infinity, -Infinity];
  for (const value of lists.flat()) if (value) [low, high] = [Math.min(low, value), Math.max(high, value)];
  const [first, last] = low <= high ? [Math.log10(low), Math.log10(high)] : [0, 1];
  const margin = Math.max(0.05 * (last - first), 0.2 - (last - first) / 2);
  return [first - margin, last + margin];
}

function layout(width, height, ranges = shown.ranges) {
  const axis = (name, base, most) => ({
    type: "log", automargin: true, tickangle: 0, range: [...ranges[name]], title: { text: shown.plot[name], standoff: 6 },
    ...ticks(ranges[name], base, Math.max(2, Math.floor(most))),
  });
  return {
    width, height, showlegend: false, hovermode: "closest", margin: { t: 10, r: 16, b: 40, l: 40 },
    dragmode: width < 600 ? false : "zoom", // a finger should scroll the page
    xaxis: axis("x", 2, (width - 80) / 60),
    yaxis: axis("y", 10, (height - 60) / 40),
  };
}

function paint(ranges) {
  const box = element("plot");
  return Plotly.react(box, shown.traces, layout(box.clientWidth, box.clientHeight, ranges), { displayModeBar: false });
}

function describe(row) {
  const time = `${ms("time_s", row)} ms${interval(row) && ` (95% interval: ${interval(row)} ms)`}`;
  const rates = [["tflops", "TFLOP/s"], ["gbs", "GB/s"]].filter(([name]) => data.numbers[name][row]);
  const facts = [time, ...rates.map(([name, unit]) => `${figure(data.numbers[name][row])} ${unit}`), text("route", row)];
  element("point").textContent = `${seriesName(row)}, ${text("case", row)}: ${facts.filter(Boolean).join("; ")}.`;
}

function drawPlot() {
  const name = chosen("plot.suite", data.plots[0].name);
  const usual = { precision: data.texts.precision.values.includes("fp32") ? "fp32" : ANY };
  const wanted = PLOT_FILTERS.map((column) => [column, chosen(`plot.${column}`, usual[column])]);
  const key = JSON.stringify([name, wanted]);
  if (key === shown.key) return;
  const plot = data.plots.find((each) => each.name === name) ?? { ...data.plots[0], suite: null };
  const { x, [plot.metric]: y } = data.numbers;
  const points = rows
    .filter((row) => text("suite", row) === plot.suite && x[row] && y[row])
    .filter((row) => wanted.every(([column, value]) => value === ANY || text(column, row) === value))
    .sort((a, b) => x[a] - x[b]);
  const series = [...Map.groupBy(points, (row) => SERIES.map((column) => code(column, row)).join())]
    .sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true }))
    .map(([, members]) => members);
  const many = points.length > MARKERS_UP_TO;
  const stacked = points.length > 3 * series.length * new Set(points.map((row) => x[row])).size;
  const shift = (index) => (stacked ? 2 ** (0.6 * ((index + 0.5) / series.length - 0.5)) : 1);
  const drawn = series.flatMap((members, index) => traces(members, plot, many, shift(index)));
  const ranges = { x: extent(drawn.map((trace) => trace.x)), y: extent(drawn.map((trace) => trace.y)) };
  shown = { key, plot, wanted, ranges, traces: drawn, points: series.flat(), place: -1 };
  element("legend").replaceChildren(...series.map(([row]) => {
    const { color, glyph } = look(row);
    return make("li", {}, make("span", { style: `color: ${color}` }, many ? "━" : glyph), ` ${seriesName(row)}`);
  }));
  element("point").textContent = points.length
    ? "Each mark is a case, and its bar a 95% interval. Point at one, or use the arrow keys, for its time."
    : "No case of this suite has a time with this platform, precision and variant.";
  paint();
}

function savePicture() {
  const chosenNames = shown.wanted.map(([column, value]) => title(column, value)).filter(Boolean);
  const height = Math.max(600, 120 + 20 * shown.traces.length / 2); // room for the whole legend
  const whole = {
    ...layout(1000, height), width: 1300, showlegend: true, margin: { t: 50 },
    title: { text: plain([shown.plot.title, ...chosenNames].join(", ")) },
  };
  const filename = ["accelbench", shown.plot.name, ...chosenNames].join("-").replace(/[^\p{L}\p{N}_]+/gu, "-");
  Plotly.downloadImage({ data: shown.traces, layout: whole }, { format: "png", width: whole.width, height, filename });
}

if (data.plots.length) {
  element("plot.suite").append(...data.plots.map((plot) => new Option(plot.title, plot.name)));
  for (const column of PLOT_FILTERS) offer(`plot.${column}`, column);
  for (const column of ["suite", ...PLOT_FILTERS]) {
    element(`plot.${column}`).addEventListener("change", ({ target }) => select({ [target.id]: target.value, at: "plots" }));
  }
  views.push(drawPlot);
  drawPlot();
  const box = element("plot");
  for (const event of ["plotly_hover", "plotly_click"]) box.on(event, ({ points }) => describe(points[0].customdata));
  box.on("plotly_relayout", (change) => {
    paint("xaxis.autorange" in change ? shown.ranges : { x: box.layout.xaxis.range, y: box.layout.yaxis.range });
  });
  box.addEventListener("keydown", (event) => {
    const step = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
    if (!step || !shown.points.length) return;
    shown.place = (Math.max(shown.place + step, -1) + shown.points.length) % shown.points.length;
    describe(shown.points[shown.place]);
  });
  addEventListener("resize", () => paint());
  element("picture").addEventListener("click", savePicture);
}
