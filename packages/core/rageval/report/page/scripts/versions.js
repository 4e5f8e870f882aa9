// An open row of a comparison: both answers side by side, and which contexts came or went.
import { earlier } from "./data.js";
import { counted, make, part, text } from "./dom.js";
import { background, contextBlocks, details, verdicts } from "./evidence.js";
import { marked } from "./marks.js";

const only = (row, other) => row.contexts.filter((each) => !other.contexts.includes(each));

function side(row, other, isNew) {
  const blocks = contextBlocks(row);
  const contexts = blocks.map((block, at) => {
    const there = other.contexts.indexOf(row.contexts[at]);
    const [title] = part(`Context ${at + 1} `);
    const tone = isNew ? "came" : "went";
    if (there < 0) title.append(make("span", `chip ${tone}`, tone));
    else if (isNew && there !== at) title.append(make("span", "chip", `was ${there + 1}`));
    if (there < 0) block.classList.add(tone);
    return [title, block];
  });
  const answer = make("div", "", text("h3", "", row.run.name), text("p", "", marked(row.answer)));
  return make(
    "div",
    "version",
    answer,
    make("div", "", verdicts(row, blocks, isNew)),
    make("div", "", contexts),
  );
}

export function versions(row) {
  const before = earlier(row);
  const [came, went] = [only(row, before).length, only(before, row).length];
  const moved =
    came || went
      ? `${counted(came, "context")} came, and ${went} went.`
      : "The contexts are the same.";
  return make(
    "div",
    "",
    make("p", "quiet", moved),
    make("div", "evidence versions", side(before, row, false), side(row, before, true)),
    background(row),
    details(row),
  );
}
