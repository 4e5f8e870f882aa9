// Which rows are listed, and in what order.
import { answerOf, change, data, earlier, shown, upright } from "./data.js";
import { isLabelled, labelOf } from "./labels.js";
import { address, state } from "./state.js";

export const WHERE = "where.";
const fold = (words) => words.normalize("NFKC").toLowerCase().replace(/\s+/g, " ");
const has = (status) => (row) => Object.values(row.scores).some((each) => each.status === status);

/** A person's label overrules the judge. */
export const isFailing = (row) => (isLabelled(row) ? !labelOf(row).right : row.fails);

export function filtersOf(run) {
  const moved = (row) => run.metrics.some((metric) => Math.abs(change(row, metric)) >= 0.005);
  const causes = Object.entries(data.causes);
  return new Map([
    ["all", ["All samples", () => true]],
    ["bad", ["With any problem", (row) => row.fails]],
    ...causes.map(([key, label]) => [key, [label, (row) => row.causes.includes(key)]]),
    ...(run.rows.some(earlier) ? [["changed", ["With a changed score", moved]]] : []),
    ["unscored", ["With an unscored metric", has("unscored")]],
    ["failed", ["With a failed metric", has("failed")]],
    ["labelled", ["Labelled", isLabelled]],
    ["wrong", ["Labelled wrong", (row) => labelOf(row).right === false]],
  ]);
}

export function sortsOf(run) {
  const sorts = new Map();
  const times = (value, sign) => (value === null ? null : value * sign);
  for (const name of run.metrics) {
    const sign = upright(run, name);
    const value = (row) => row.scores[name].value;
    sorts.set(`worst ${name}`, [`${name}: worst first`, (row) => times(value(row), sign)]);
    sorts.set(`best ${name}`, [`${name}: best first`, (row) => times(value(row), -sign)]);
    if (!run.rows.some(earlier)) continue;
    const by = (way) => (row) => times(change(row, name), way);
    sorts.set(`drop ${name}`, [`${name}: change, worst first`, by(sign)]);
    sorts.set(`gain ${name}`, [`${name}: change, best first`, by(-sign)]);
  }
  return sorts.set("input", ["Input order", () => 0]);
}

/** The option that the address names, or else the first. */
export const chosen = (options, name) =>
  options.has(state(name)) ? state(name) : options.keys().next().value;

function holding(phrase) {
  const folded = fold(phrase);
  // Folding every context would take seconds, so they are searched as they are.
  const escaped = phrase.replace(/[.*+?^${}()|[\]\\]/g, "\\$&").replace(/\s+/g, "\\s+");
  const pattern = new RegExp(escaped, "i");
  const seen = [];
  const inContext = (at) => {
    seen[at] ??= pattern.test(data.texts[at]);
    return seen[at];
  };
  return (row) => {
    const own = () => [row.id, row.question, answerOf(row), row.truth, row.trace];
    row.folded ??= fold([...own(), ...Object.values(row.metadata).map(shown)].join(" | "));
    return row.folded.includes(folded) || row.contexts.some(inContext);
  };
}

function searched(rows, query) {
  const named = rows.filter((row) => query === row.id || query === row.trace);
  if (!query || named.some((row) => row.hasId || query === row.trace)) return query ? named : rows;
  const phrases = [...query.matchAll(/["“]([^"”]*)["”]?|\S+/g)].map((each) => each[1] ?? each[0]);
  const tests = phrases.map(holding);
  return rows.filter((row) => query === row.id || tests.every((test) => test(row)));
}

function conditions() {
  const [topic, from, to] = ["topic", "from", "to"].map(state);
  const where = [...address()].filter(([name]) => name.startsWith(WHERE));
  return [
    topic && ((row) => String(row.topic) === topic),
    from && ((row) => row.time >= Number(from) && row.time <= Number(to)),
    ...where.map(
      ([name, value]) =>
        (row) =>
          shown(row.metadata[name.slice(WHERE.length)]) === value,
    ),
  ].filter(Boolean);
}

export function listed(run) {
  const [filters, sorts] = [filtersOf(run), sortsOf(run)];
  const tests = [filters.get(chosen(filters, "show"))[1], ...conditions()];
  const key = sorts.get(chosen(sorts, "sort"))[1];
  const kept = run.rows.filter((row) => tests.every((test) => test(row)));
  const query = state("q").trim();
  return searched(kept, query)
    .map((row) => [row.id === query ? -Number.MAX_VALUE : (key(row) ?? Number.MAX_VALUE), row])
    .sort((a, b) => a[0] - b[0])
    .map(([, row]) => row);
}
