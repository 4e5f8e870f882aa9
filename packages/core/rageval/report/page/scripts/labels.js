// The labels, kept in the browser's storage and exported in the format of docs/run-files.md.
import { answerOf, data } from "./data.js";

const VERSION = 1;
const kept = new Map();
export const storage = { works: true };

const place = (run) => `rageval-labels-${VERSION}:${run.key}`;

function stored(run) {
  try {
    if (storage.works) kept.set(run, JSON.parse(localStorage.getItem(place(run))) ?? {});
  } catch {
    storage.works = false;
  }
  if (!kept.has(run)) kept.set(run, {});
  return kept.get(run);
}

function store(run, labels) {
  try {
    localStorage.setItem(place(run), JSON.stringify(labels));
  } catch {
    storage.works = false;
  }
  document.dispatchEvent(new Event("labelled"));
}

/** `right` is true, false or absent. `claims` has the same for each claim, by its key. */
export const labelOf = (row) => (kept.get(row.run) ?? stored(row.run))[row.key] ?? {};
export const isLabelled = (row) => labelOf(row).right !== undefined;
export const claimKey = ({ span, text }) => JSON.stringify([span, text]);

export function relabel(row, changes) {
  const labels = stored(row.run); // another tab may have added some
  labels[row.key] = { ...labels[row.key], ...changes };
  store(row.run, labels);
}

export function labelClaim(row, claim, right) {
  const claims = { ...labelOf(row).claims, [claimKey(claim)]: right };
  relabel(row, right === false ? { claims, right } : { claims });
}

const asNumber = (right) => (right === undefined ? null : Number(right));

export function labelRows(run) {
  return run.rows.flatMap((row) => {
    const { right, note, isRandom, claims = {} } = labelOf(row);
    const judged = Object.entries(claims).filter(([, each]) => each !== undefined);
    if (right === undefined && !note && !judged.length) return [];
    return {
      labels_version: VERSION,
      key: row.key,
      ...(row.hasId && { id: row.id }),
      position: row.at,
      question: row.question,
      answer: answerOf(row),
      label: asNumber(right),
      picked: isRandom ? "at random" : "by eye",
      note: note ?? "",
      claims: judged.map(([key, each]) => {
        const [span, text] = JSON.parse(key);
        return { text, span, label: asNumber(each) };
      }),
    };
  });
}

/** Adds those of an exported file. It gives how many were for this run's rows, and of how many. */
export function importLabels(run, file) {
  const lines = file.split("\n").filter((line) => line.trim());
  const given = lines.map((line) => JSON.parse(line));
  if (given.some((each) => each.labels_version !== VERSION)) throw new Error("another format");
  const keys = new Set(run.rows.map((row) => row.key));
  const ours = given.filter((each) => keys.has(each.key));
  const labels = stored(run);
  for (const { key, label, picked, note, claims } of ours) {
    labels[key] = {
      right: label === null ? undefined : label === 1,
      isRandom: picked === "at random",
      note,
      claims: Object.fromEntries(claims.map((each) => [claimKey(each), each.label === 1])),
    };
  }
  store(run, labels);
  return [ours.length, given.length];
}

addEventListener("storage", () => {
  for (const run of data.runs) stored(run);
  document.dispatchEvent(new Event("labelled"));
});
