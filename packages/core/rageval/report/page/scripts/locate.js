// Finds a quoted passage in the contexts. A judge's quote is seldom a plain substring: it may
// join sentences from several contexts, lack their markup, or spell a table's row out.
const SENTENCES = /(?<=[.!?])\s+|(?<=[。！？])|\s…\s|\n+/;
const UNITS = /[^\n]+?(?:[.!?](?=\s)|[。！？]|\},|<[/]tr>|$)/gm;
const WORDS = /\p{Script=Han}|[\p{L}\p{N}]+/gu;
const ALIKE = 0.4;

/** Only the letters and digits, each with its place in the text. */
function bare(whole) {
  let letters = "";
  const places = [];
  for (const match of whole.matchAll(/[\p{L}\p{N}]/gu)) {
    const folded = match[0].normalize("NFKC").toLowerCase();
    letters += folded;
    for (const _ of folded.split("")) places.push([match.index, match.index + match[0].length]);
  }
  return { whole, letters, places };
}

const wordsIn = (words) => new Set(words.normalize("NFKC").toLowerCase().match(WORDS));

function exactly(piece, context, from) {
  const { letters } = bare(piece);
  const after = context.places.findIndex(([start]) => start >= from);
  const later = context.letters.indexOf(letters, Math.max(after, 0));
  const at = later < 0 ? context.letters.indexOf(letters) : later;
  if (at < 0) return null;
  const end = context.places[at + letters.length - 1][1];
  const closing = context.whole.slice(end, end + 4).match(/^[%)"”]*[.!?。！？]?/)[0];
  return { start: context.places[at][0], end: end + closing.length, share: 2 };
}

/** The lines or sentences that are most alike: for a table's row, that row and its header. */
function roughly(piece, context) {
  const wanted = wordsIn(piece);
  const units = [...context.whole.matchAll(UNITS)].map((unit) => {
    const shared = [...wordsIn(unit[0])].filter((word) => wanted.has(word));
    const share = (shared.length / wordsIn(unit[0]).size || 0) * Math.min(shared.length / 2, 1);
    const known = Math.max(share, shared.length / wanted.size);
    return { start: unit.index, end: unit.index + unit[0].length, share: known };
  });
  const best = Math.max(ALIKE, ...units.map((unit) => unit.share));
  return units.filter((unit) => unit.share >= Math.max(ALIKE, 0.9 * best)).slice(0, 3);
}

/** For each context, the ranges that hold the passage. That at `rank` is tried first. */
export function locate(passage, contexts, rank) {
  const bared = contexts.map(bare);
  const order = [rank, ...[...contexts.keys()].filter((at) => at !== rank)];
  const ranges = contexts.map(() => []);
  const pieces = passage.split(SENTENCES).filter((piece) => bare(piece).letters);
  const whole = pieces.length > 0 && exactly(passage, bared[rank], 0);
  if (whole) ranges[rank].push(whole);
  for (const piece of whole ? [] : pieces) {
    const from = (at) => ranges[at].at(-1)?.end ?? 0;
    const exact = order.map((at) => [at, exactly(piece, bared[at], from(at))]).find(([, is]) => is);
    const found = exact
      ? [[exact[0], [exact[1]]]]
      : order.map((at) => [at, roughly(piece, bared[at])]).filter(([, some]) => some.length);
    const [at, some] = found.sort(([, a], [, b]) => b[0].share - a[0].share)[0] ?? [rank, []];
    ranges[at].push(...some);
  }
  if (!ranges.some((some) => some.length)) ranges[rank].push({ start: 0, end: Infinity });
  return ranges.map((some) => some.sort((a, b) => a.start - b.start));
}
