// The labels, kept in the browser's storage and exported in the format of docs/run-files.md.
import { answerOf } from "./data.js";

const VERSION = 1;
const kept = new Map();
export const storage = { works: true };

// A label is about a row's text, so it holds in any report that asks the same of that text.
const place = (run) => `rageval-labels-${VERSION}:${run.marking}`;

function stored(run) {
  try {
    if (storage.works) kept.set(place(run), JSON.parse(localStorage.getItem(place(run))) ?? {});
  } catch {
    storage.works = false;
  }
  if (!kept.has(place(run))) kept.set(place(run), {});
  return kept.get(place(run));
}

function store(run, labels) {
  try {
    localStorage.setItem(place(run), JSON.stringify(labels));
  } catch {
    storage.works = false;
  }
  document.dispatchEvent(new Event("labelled"));
}

const given = (row) => (kept.get(place(row.run)) ?? stored(row.run))[row.key] ?? {};

/** `right` is true, false or absent. `claims` has the same, and a wrong one spoils the answer. */
export function labelOf(row) {
  const label = given(row);
  return Object.values(label.claims ?? {}).includes(false) ? { ...label, right: false } : label;
}

export const isLabelled = (row) => labelOf(row).right !== undefined;
export const claimKey = ({ span, text }) => JSON.stringify([span, text]);

export function relabel(row, changes) {
  const labels = stored(row.run); // another tab may have added some
  labels[row.key] = { ...labels[row.key], ...changes };
  store(row.run, labels);
}

export function labelAnswer(row, right, more = {}) {
  const left = Object.entries(given(row).claims ?? {}).filter(([, is]) => is || right === false);
  relabel(row, { ...more, right, claims: Object.fromEntries(left) });
}

export function labelClaim(row, claim, right) {
  relabel(row, { claims: { ...given(row).claims, [claimKey(claim)]: right } });
}

/** By a hash of each row, so the order is the same in every report of this run. */
export function queueOf(run) {
  run.queue ??= run.rows
    .filter((row) => row.answer.length)
    .sort((a, b) => (a.key < b.key ? -1 : 1));
  return run.queue;
}

/** Only an unbroken start of the queue is a random sample, also once the run has grown. */
export function drawnRows(run) {
  const queue = queueOf(run);
  const open = queue.findIndex((row) => !(isLabelled(row) && labelOf(row).isRandom));
  return open < 0 ? queue : queue.slice(0, open);
}

const asNumber = (right) => (right === undefined ? null : Number(right));

export function labelRows(run) {
  const drawn = new Set(drawnRows(run));
  return run.rows.flatMap((row) => {
    const { right, note, claims = {} } = labelOf(row);
    const judged = Object.entries(claims).filter(([, each]) => each !== undefined);
    if (right === undefined && !note && !judged.length) return [];
    return {
      labels_version: VERSION,
      key: row.key,
      ...(row.hasId && { id: row.id }),
      position: row.at,
      rows: run.rows.length,
      question: row.question,
      answer: answerOf(row),
      label: asNumber(right),
      picked: drawn.has(row) ? "at random" : "by eye",
      note: note ?? "",
      claims: judged.map(([key, each]) => {
        const [span, text] = JSON.parse(key);
        return { text, span, label: asNumber(each) };
      }),
    };
  });
}

/** Adds those of an exported file. Where one differs from a label that is here, that one stays. */
export function importLabels(run, file) {
  const lines = file.split("\n").filter((line) => line.trim());
  const all = lines.map((line) => JSON.parse(line));
  if (all.some((each) => each.labels_version !== VERSION)) throw new Error("another format");
  const rows = new Map(run.rows.map((row) => [row.key, row]));
  const ours = all.filter((each) => rows.has(each.key));
  const labels = stored(run);
  let differing = 0;
  for (const { key, label, picked, note, claims } of ours) {
    const here = labelOf(rows.get(key));
    const right = label === null ? here.right : label === 1;
    if (here.right !== undefined && here.right !== right) {
      differing += 1;
      continue;
    }
    const theirs = Object.fromEntries(claims.map((each) => [claimKey(each), each.label === 1]));
    labels[key] = {
      right,
      isRandom: here.isRandom || picked === "at random",
      note: here.note?.includes(note) ? here.note : [here.note, note].filter(Boolean).join(" / "),
      claims: { ...theirs, ...here.claims },
    };
  }
  store(run, labels);
  return { all: all.length, ours: ours.length, differing };
}

addEventListener("storage", () => {
  if (storage.works) kept.clear();
  document.dispatchEvent(new Event("labelled"));
});
