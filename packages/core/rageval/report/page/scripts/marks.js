// The small signs of a row: marked words, and chips for its scores.
import { change, data, upright } from "./data.js";
import { make } from "./dom.js";
import { isLabelled, labelOf } from "./labels.js";

const AROUND = 70;
const UNMARKED = 280;

export const marked = (pieces) =>
  pieces.map(([words, bad]) => (bad ? make("mark", "", words) : words));

/** Every mark, and only the words around them. */
export function abridged(pieces) {
  return pieces.map(([words, bad], at) => {
    if (bad) return [words, bad];
    const letters = [...words.replace(/\s+/g, " ")];
    const head = pieces.length === 1 ? UNMARKED : at > 0 ? AROUND : 0;
    const tail = at < pieces.length - 1 ? AROUND : 0;
    if (letters.length <= head + tail + 20) return [letters.join(""), bad];
    const ends = [letters.slice(0, head), letters.slice(letters.length - tail)];
    return [
      ends
        .map((end) => end.join(""))
        .join(" … ")
        .trimStart(),
      bad,
    ];
  });
}

function scoreChip(row, metric) {
  const { value, status } = row.scores[metric];
  const moved = change(row, metric);
  const goodness = upright(row.run, metric) > 0 ? value : 1 - value;
  let tone = goodness >= 0.8 ? "better" : goodness <= 0.5 ? "worse" : "";
  if (value === null) tone = status === "failed" ? "worse" : "";
  const delta = Math.abs(moved) >= 0.005 && ` (${moved > 0 ? "+" : ""}${moved.toFixed(2)})`;
  return make("span", `chip ${tone}`, `${metric} ${value?.toFixed(2) ?? status}`, delta);
}

export function chips(row) {
  return make(
    "span",
    "chips",
    Object.keys(row.scores).map((metric) => scoreChip(row, metric)),
    row.causes.map((cause) => make("span", "chip", data.causes[cause])),
    isLabelled(row) &&
      make("span", "chip own", `Labelled ${labelOf(row).right ? "right" : "wrong"}`),
  );
}
