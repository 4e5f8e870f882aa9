"use strict";
// Users' text enters the page only as text nodes. Only one page of samples is drawn at a time.
const data = JSON.parse(document.getElementById("data").textContent);
const PAGE = 50;
const byId = (id) => document.getElementById(id);
const run = () => data.runs[byId("run").value];
let filters, sorts, shown, page;

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children.flat(2).filter((child) => child));
  return element;
}

function text(tag, className, ...children) {
  const element = make(tag, `text ${className}`, ...children);
  // Without a language, a browser may draw Chinese with Japanese letterforms.
  if (/[\u4e00-\u9fff]/.test(element.textContent)) element.lang = "zh";
  return element;
}

const marked = (row) => row.answer.map(([words, bad]) => (bad ? make("mark", "", words) : words));
const before = (row) => data.runs[0].rows[row.before];
const upright = (name) => (run().lowerIsBetter.includes(name) ? -1 : 1);

function change(row, name) {
  const now = row.scores[name].value;
  const earlier = before(row)?.scores[name]?.value ?? null;
  return now === null || earlier === null ? null : now - earlier;
}

function chip(row, name) {
  const { value, status } = row.scores[name];
  const moved = change(row, name);
  const goodness = upright(name) > 0 ? value : 1 - value;
  let tone = goodness >= 0.8 ? "better" : goodness <= 0.5 ? "worse" : "";
  if (value === null) tone = status === "failed" ? "worse" : "";
  const delta = Math.abs(moved) >= 0.005 && ` (${moved > 0 ? "+" : ""}${moved.toFixed(2)})`;
  return make("span", `chip ${tone}`, `${name} ${value?.toFixed(2) ?? status}`, delta);
}

function showPassage(context, whole, passage) {
  // A passage may be several sentences from different places.
  const parts = whole.includes(passage) ? [passage] : passage.split(/(?<=[.!?。！？])\s+/);
  const nodes = [];
  let rest = whole;
  for (const part of parts.filter((each) => each)) {
    const at = rest.indexOf(part);
    if (at < 0) continue;
    nodes.push(rest.slice(0, at), make("mark", "found", part));
    rest = rest.slice(at + part.length);
  }
  context.replaceChildren(...nodes, rest);
  context.focus();
  context.querySelector("mark")?.scrollIntoView({ block: "nearest" });
}

function verdict([holds, rank, ...texts], row, contexts) {
  const [claim, reason, passage, judge] = texts.map((at) => data.texts[at]);
  const context = contexts[rank];
  const link = context && make("button", "link", `context ${rank + 1}`);
  if (link) link.onclick = () => showPassage(context, data.texts[row.contexts[rank]], passage);
  const tone = holds === null ? "" : holds ? "better" : "worse";
  const sign = holds !== null && make("b", holds ? "good" : "bad", holds ? "✓ " : "✗ ");
  return make("div", `claim ${tone}`, text("div", "", sign, claim),
    passage && passage !== claim && text("blockquote", "", passage),
    make("div", "quiet", link, link && " · ", [reason, judge].filter((x) => x).join(" · ")));
}

function evidence(row) {
  const contexts = row.contexts.map((at) => text("blockquote", "context", data.texts[at]));
  for (const context of contexts) context.tabIndex = 0;
  const part = (title, ...body) => [make("h4", "", title), ...body];
  const scores = Object.entries(row.scores).map(([name, score]) =>
    part(`${name}: ${score.value?.toFixed(2) ?? score.status}`,
      score.reason && text("p", "quiet", score.reason),
      ...score.evidence.map((each) => verdict(each, row, contexts))));
  const turns = row.history.map(([role, words]) => text("p", "", `${role}: ${words}`));
  const details = Object.entries(row.details).map(([k, v]) => text("div", "quiet", `${k}: ${v}`));
  return make("div", "evidence", make("div", "", scores), make("div", "",
    turns.length > 0 && part("Conversation", ...turns),
    row.truth && part("Ground truth", text("p", "", row.truth)),
    before(row) && part(`Answer in ${data.runs[0].name}`, text("p", "", marked(before(row)))),
    contexts.map((context, at) => part(`Context ${at + 1}`, context)),
    details.length > 0 && part("Details", ...details)));
}

function sample(row) {
  const element = make("details", "card sample", make("summary", "",
    text("b", "", row.question || "(no question)"), " ", make("small", "quiet", row.id),
    text("span", "answer", marked(row)),
    make("span", "chips", Object.keys(row.scores).map((name) => chip(row, name)),
      row.causes.map((cause) => make("span", "chip", data.causes[cause])))));
  element.addEventListener("toggle", () => element.append(evidence(row)), { once: true });
  return element;
}

function draw(to) {
  page = to;
  const start = page * PAGE;
  const some = shown.slice(start, start + PAGE);
  byId("rows").replaceChildren(...some.map(sample));
  const range = shown.length > PAGE ? `, showing ${start + 1} to ${start + some.length}` : "";
  byId("count").textContent = `${shown.length} of ${run().rows.length} samples${range}`;
  byId("previous").disabled = page === 0;
  byId("next").disabled = start + PAGE >= shown.length;
}

function update() {
  const fold = (words) => words.normalize("NFKC").toLowerCase();
  const wanted = fold(byId("search").value).split(/\s+/).filter((word) => word);
  if (wanted.length) data.folded ??= data.texts.map(fold);
  const holds = (row, word) => {
    row.folded ??= fold([row.id, row.question, row.answer.map(([words]) => words).join(""),
      row.truth, ...Object.values(row.details)].join("\n"));
    return row.folded.includes(word) || row.contexts.some((at) => data.folded[at].includes(word));
  };
  const key = sorts.get(byId("sort").value)[1];
  shown = run().rows.filter(filters.get(byId("filter").value)[1])
    .filter((row) => wanted.every((word) => holds(row, word)))
    .map((row) => [key(row) ?? Number.MAX_VALUE, row])
    .sort((a, b) => a[0] - b[0]).map(([, row]) => row);
  draw(0);
}

function chooseRun() {
  document.querySelectorAll(".overview").forEach((each, at) => {
    each.hidden = data.runs[at] !== run();
  });
  const has = (status) => (row) => Object.values(row.scores).some((s) => s.status === status);
  const times = (value, sign) => (value === null ? null : value * sign);
  filters = new Map([
    ["all", ["All samples", () => true]],
    ["bad", ["With any problem", (row) => row.causes.length > 0]],
    ...Object.entries(data.causes).map(([key, label]) =>
      [key, [label, (row) => row.causes.includes(key)]]),
    ["unscored", ["With an unscored metric", has("unscored")]],
    ["failed", ["With a failed metric", has("failed")]],
  ]);
  sorts = new Map([["input", ["Input order", () => 0]]]);
  for (const name of run().metrics) {
    const sign = upright(name);
    sorts.set(`worst ${name}`, [`${name}: worst first`, (r) => times(r.scores[name].value, sign)]);
    sorts.set(`best ${name}`, [`${name}: best first`, (r) => times(r.scores[name].value, -sign)]);
    if (!run().rows.some(before)) continue;
    sorts.set(`drop ${name}`, [`${name}: change, worst first`, (r) => times(change(r, name), sign)]);
    sorts.set(`gain ${name}`, [`${name}: change, best first`, (r) => times(change(r, name), -sign)]);
  }
  for (const [id, options, usual] of [["filter", filters, "all"], ["sort", sorts, `worst ${run().metrics[0]}`]]) {
    const chosen = [byId(id).value, usual, "input"].find((value) => options.has(value));
    byId(id).replaceChildren(...[...options].map(([value, [label]]) => new Option(label, value)));
    byId(id).value = chosen;
  }
  update();
}

function turnPage(step) {
  draw(page + step);
  byId("rows").querySelector("summary").focus();
}

byId("run").onchange = chooseRun;
byId("search").oninput = byId("filter").onchange = byId("sort").onchange = update;
byId("previous").onclick = () => turnPage(-1);
byId("next").onclick = () => turnPage(1);
byId("theme").onclick = () => {
  const style = document.documentElement.style;
  const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = dark ? "light" : "dark";
};
for (const button of document.querySelectorAll("[data-cause]")) {
  button.onclick = () => {
    byId("filter").value = button.dataset.cause;
    update();
    byId("filter").focus();
    byId("filter").scrollIntoView();
  };
}
chooseRun();
