"use strict";
// The data, and the selection. The address holds the selection, and everything is drawn from it.

const data = JSON.parse(document.getElementById("data").textContent);
const element = (id) => document.getElementById(id);
const code = (column, row) => data.texts[column].codes[row];
const text = (column, row) => data.texts[column].values[code(column, row)];
const title = (column, value) => data.titles[column]?.[value] ?? value;
const rows = data.numbers.x.map((_, row) => row);
const make = (tag, properties, ...children) => {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
};

const DIGITS = new Intl.NumberFormat("en-US", { minimumSignificantDigits: 3, maximumSignificantDigits: 3 });
const figure = (value) => (value ? DIGITS.format(value) : "");
const ms = (column, row) => figure(1e3 * data.numbers[column][row]);
const interval = (row) => (data.numbers.time_low_s[row] ? `${ms("time_low_s", row)} to ${ms("time_high_s", row)}` : "");

const ANY = ""; // in a menu
const views = []; // each draws one part of the page
const selection = () => new URLSearchParams(location.hash.includes("=") ? location.hash.slice(1) : "");

// The value of a menu or field. One that the data lack stays on offer, so that nothing changes unasked.
function chosen(id, otherwise = ANY) {
  const value = selection().get(id) ?? otherwise;
  const control = element(id);
  if (control.options && ![...control.options].some((option) => option.value === value)) control.add(new Option(value, value));
  if (control.value !== value) control.value = value;
  return value;
}

function render() {
  for (const view of views) view();
}

function select(changes, how = "pushState") {
  const next = selection();
  for (const [name, value] of Object.entries(changes)) {
    if (value === null) next.delete(name);
    else next.set(name, value);
  }
  history[how](null, "", `#${next}`);
  render();
}

function offer(id, column, ...more) {
  const options = data.texts[column].values.map((value) => new Option(title(column, value), value));
  element(id).append(new Option("All", ANY), ...more, ...options);
}

function visit() {
  render();
  element(selection().get("at"))?.scrollIntoView();
}

for (const link of document.querySelectorAll("a[href^='#']")) {
  link.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    const filters = [...selection().keys()].filter((name) => name.startsWith("cases.")).map((name) => [name, null]);
    const changes = link.dataset.at ? { at: link.dataset.at } : Object.fromEntries([...filters, ...new URLSearchParams(link.hash.slice(1))]);
    select(changes);
    element(changes.at).scrollIntoView();
  });
}
addEventListener("hashchange", visit);
addEventListener("pageshow", visit);
