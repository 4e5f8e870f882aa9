// The view of whole conversations, as transcripts.
import { shown } from "./data.js";
import { counted, make, text } from "./dom.js";
import { toolCalls, turnsOf } from "./evidence.js";
import { sampleCard } from "./samples.js";

function talkOf(row) {
  const named = row.metadata.conversation_id;
  if (named !== undefined && named !== "") return `named ${shown(named)}`;
  return row.history.length > 0 || toolCalls(row).length > 0 ? `row ${row.at}` : null;
}

export function talksIn(run) {
  if (!run.talks) {
    run.talks = new Map();
    for (const row of run.rows) {
      const name = talkOf(row);
      if (name && !run.talks.has(name)) run.talks.set(name, []);
      run.talks.get(name)?.push(row);
    }
    const place = (row) => Number(row.metadata.turn) || row.history.length;
    for (const turns of run.talks.values()) turns.sort((a, b) => place(a) - place(b));
  }
  return run.talks;
}

/** The turns since the `previous` row that have no row of their own, as when they were skipped. */
function unscoredTurns(row, previous) {
  const said = row.history.slice(previous ? previous.history.length + 2 : 0);
  return said.length > 0 && make("div", "unscored", turnsOf(said));
}

export const conversationsView = {
  unit: "conversation",
  items: (rows, run) =>
    [...new Set(rows.map((row) => talksIn(run).get(talkOf(row))))].filter(Boolean),
  draw(turns) {
    const name = shown(turns[0].metadata.conversation_id ?? turns[0].id);
    const failing = turns.filter((row) => row.fails).length;
    const about = ` ${counted(turns.length, "turn")} scored, ${failing} with a problem`;
    return make(
      "article",
      "card talk",
      text("h3", "", name, make("span", "quiet", about)),
      turns.map((row, at) => [
        unscoredTurns(row, turns[at - 1]),
        text("p", "said user", row.question),
        toolCalls(row),
        sampleCard(row, [], { whole: true }),
      ]),
    );
  },
};
