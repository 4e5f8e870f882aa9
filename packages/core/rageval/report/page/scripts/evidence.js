// What an open row shows: each verdict, beside the contexts that it rests on.
import { evidenceOf, shown, textAt } from "./data.js";
import { button, link, make, part, text } from "./dom.js";
import { claimChoice } from "./labelling.js";
import { locate } from "./locate.js";
import { linkTo } from "./state.js";

const LONGEST_DETAIL = 500;

export function contextBlocks(row) {
  const block = (at) => Object.assign(text("blockquote", "context", textAt(at)), { tabIndex: 0 });
  return row.contexts.map(block);
}

function highlight(blocks, row, passage, rank) {
  const contexts = row.contexts.map(textAt);
  locate(passage, contexts, rank).forEach((ranges, at) => {
    let done = 0;
    const nodes = ranges.flatMap(({ start, end }) => {
      if (end <= done) return [];
      const [before, from] = [contexts[at].slice(done, start), Math.max(start, done)];
      done = end;
      return [before, make("mark", "found", contexts[at].slice(from, end))];
    });
    blocks[at].replaceChildren(...nodes, contexts[at].slice(done));
  });
  const first = [blocks[rank], ...blocks].find((block) => block.querySelector("mark"));
  first?.focus();
  first?.querySelector("mark").scrollIntoView({ block: "nearest" });
}

/** A claim of the answer can be labelled, and takes the focus for that. */
export function claimBlock(row, claim, ...body) {
  const element = make("div", "claim", body, claimChoice(row, claim));
  element.tabIndex = -1;
  return element;
}

function verdict(each, row, blocks, canLabel) {
  const { holds, rank, passage } = each;
  const follow = () => highlight(blocks, row, passage || (each.span ? each.text : ""), rank);
  const source = blocks[rank] && button("link", `context ${rank + 1}`, follow);
  const sign = holds !== null && make("b", holds ? "good" : "bad", holds ? "✓ " : "✗ ");
  const body = [
    text("div", "", sign, each.text),
    passage && passage !== each.text && text("blockquote", "", passage),
    text(
      "div",
      "quiet",
      source,
      source && " · ",
      [each.reason, each.judge].filter(Boolean).join(" · "),
    ),
  ];
  const isClaim = canLabel && each.span && holds !== null;
  const element = isClaim ? claimBlock(row, each, body) : make("div", "claim", body);
  if (holds !== null) element.classList.add(holds ? "better" : "worse");
  return element;
}

export function verdicts(row, blocks, canLabel) {
  return Object.entries(row.scores).map(([metric, score]) => {
    const isMarking = canLabel && metric === row.run.marking;
    return part(
      `${metric}: ${score.value?.toFixed(2) ?? score.status}`,
      score.reason && text("p", "quiet", score.reason),
      evidenceOf(score).map((each) => verdict(each, row, blocks, isMarking)),
    );
  });
}

export function toolCalls(row) {
  const calls = row.metadata.tool_calls;
  const call = ({ name, args }) => text("code", "call", `${name}(${args ? shown(args) : ""})`);
  return Array.isArray(calls) ? calls.filter((each) => each?.name).map(call) : [];
}

export const turnsOf = (history) =>
  history.map(([role, words]) => text("p", role === "user" ? "said user" : "said", words));

export function background(row) {
  return [
    row.history.length > 0 && part("Earlier turns", turnsOf(row.history)),
    toolCalls(row).length > 0 && part("Tool calls", toolCalls(row)),
    row.truth && part("Ground truth", text("p", "", row.truth)),
  ];
}

export function details(row) {
  const time = row.time && new Date(row.time).toISOString();
  const known = Object.entries({ ...row.metadata, time, trace: row.trace });
  const lines = known
    .filter(([name, value]) => value !== null && value !== undefined && name !== "tool_calls")
    .map(([name, value]) =>
      text("div", "quiet", `${name}: ${shown(value).slice(0, LONGEST_DETAIL)}`),
    );
  const talk = row.metadata.conversation_id;
  const whole = { view: "conversations", "where.conversation_id": shown(talk), page: null };
  if (talk !== undefined) lines.push(link(linkTo(whole), "The whole conversation"));
  return lines.length > 0 && part("Details", lines);
}

export function evidence(row) {
  const blocks = contextBlocks(row);
  const contexts = blocks.map((block, at) => part(`Context ${at + 1}`, block));
  const sources = make("div", "", background(row), contexts, details(row));
  return make("div", "evidence", make("div", "", verdicts(row, blocks, true)), sources);
}
