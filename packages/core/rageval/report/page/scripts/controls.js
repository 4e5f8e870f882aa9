// The search box, the menus and the pager, which show the state and change it.
import { answerOf, shown, textAt } from "./data.js";
import { button, byId, counted, download, text } from "./dom.js";
import { chosen, filtersOf, isFailing, listed, sortsOf, WHERE } from "./search.js";
import { address, go, narrow, state } from "./state.js";

const PAGE = 50;
const MOST_VALUES = 60;

function fill(id, options, name) {
  byId(id).replaceChildren(...[...options].map(([value, [label]]) => new Option(label, value)));
  byId(id).value = chosen(options, name);
}

/** For each column of metadata that has few values, how many rows have each. */
function columnsOf(run) {
  const columns = new Map();
  for (const row of run.rows) {
    for (const [name, value] of Object.entries(row.metadata)) {
      if (typeof value === "object") continue;
      if (!columns.has(name)) columns.set(name, new Map());
      const counts = columns.get(name);
      if (counts.size <= MOST_VALUES) counts.set(shown(value), (counts.get(shown(value)) ?? 0) + 1);
    }
  }
  return [...columns].filter(([, counts]) => counts.size <= MOST_VALUES);
}

function fillWhere(run) {
  run.columns ??= columnsOf(run);
  const groups = run.columns.map(([name, counts]) => {
    const group = Object.assign(document.createElement("optgroup"), { label: name });
    const option = ([value, count]) =>
      new Option(`${value.slice(0, 60)} (${count})`, JSON.stringify([name, value]));
    group.append(...[...counts].sort().map(option));
    return group;
  });
  byId("where").replaceChildren(new Option("Add a condition", ""), ...groups);
  byId("where").parentElement.hidden = groups.length === 0;
}

function activeConditions(run) {
  const minute = (time) => new Date(Number(time) || 0).toJSON()?.slice(0, 16).replace("T", " ");
  const found = [...address()]
    .filter(([name]) => name.startsWith(WHERE))
    .map(([name, value]) => [`${name.slice(WHERE.length)}: ${value}`, { [name]: null }]);
  if (state("topic")) found.push([`Topic: ${run.topics[state("topic")]}`, { topic: null }]);
  if (state("from")) {
    found.push([
      `${minute(state("from"))} to ${minute(state("to"))} UTC`,
      { from: null, to: null },
    ]);
  }
  return found.map(([label, changes]) => {
    const element = button("chip own", text("span", "", `${label} ✕`), () => narrow(changes));
    return Object.assign(element, { title: "Remove this condition" });
  });
}

/** It stands alone, with its history, so that an app can be asked it again. */
function asTestCase(row) {
  const { conversation_id: _, turn: __, problem: ___, ...metadata } = row.metadata;
  return {
    ...(row.hasId && { id: row.id }),
    question: row.question,
    contexts: row.contexts.map(textAt),
    answer: answerOf(row),
    ground_truth: row.truth,
    history: row.history.map(([role, content]) => ({ role, content })),
    metadata,
    ...row.extras,
  };
}

let exportable = [];

function drawExport() {
  const failing = exportable.filter(isFailing).sort((a, b) => a.at - b.at);
  byId("export-failing").textContent = `Export ${counted(failing.length, "failing row")}`;
  byId("export-failing").disabled = failing.length === 0;
  byId("export-failing").onclick = () => download("regression.jsonl", failing.map(asTestCase));
}

export function drawList(run, view) {
  fill("filter", filtersOf(run), "show");
  fill("sort", sortsOf(run), "sort");
  fillWhere(run);
  if (byId("search").value !== state("q")) byId("search").value = state("q");
  byId("conditions").replaceChildren(...activeConditions(run));
  const rows = listed(run);
  const items = view.items(rows, run);
  const last = Math.ceil(items.length / PAGE);
  const page = Math.max(Math.min(Number.parseInt(state("page"), 10) || 1, last), 1);
  const [start, end] = [(page - 1) * PAGE, Math.min(page * PAGE, items.length)];
  byId("rows").replaceChildren(...items.slice(start, end).map(view.draw));
  const range = last > 1 ? `, showing ${start + 1} to ${end}` : "";
  const total = view.items(run.rows, run).length;
  byId("count").textContent = `${items.length} of ${total} ${view.unit}s${range}`;
  byId("pager").hidden = last <= 1;
  for (const [id, to] of Object.entries({ previous: page - 1, next: page + 1 })) {
    byId(id).disabled = to < 1 || to > last;
    byId(id).onclick = () => {
      go({ page: to, open: null });
      byId("rows").querySelector("summary").focus();
    };
  }
  exportable = items.flat();
  drawExport();
}

byId("search").oninput = ({ target, isComposing }) => {
  if (!isComposing) narrow({ q: target.value }, { replace: Boolean(state("q")) });
};
byId("search").addEventListener("compositionend", ({ target }) => narrow({ q: target.value }));
byId("filter").onchange = ({ target }) => narrow({ show: target.value });
byId("sort").onchange = ({ target }) => narrow({ sort: target.value });
byId("where").onchange = ({ target }) => {
  const [name, value] = JSON.parse(target.value);
  narrow({ [WHERE + name]: value });
};
document.addEventListener("labelled", drawExport);
