// The view for labelling a random sample. It shows no score, so that none can sway a label.
import { answerOf, evidenceOf } from "./data.js";
import { byId, counted, download, make, part, text } from "./dom.js";
import { background, claimBlock, contextBlocks } from "./evidence.js";
import { answerChoice } from "./labelling.js";
import {
  drawnRows,
  importLabels,
  labelAnswer,
  labelOf,
  labelRows,
  queueOf,
  storage,
} from "./labels.js";
import { currentRun, go, redraw, state } from "./state.js";

/** There is no skipping: a sample without the hard rows would not be random. */
function placeIn(run) {
  const next = drawnRows(run).length;
  const wanted = Number.parseInt(state("at"), 10);
  return wanted >= 1 ? Math.min(wanted - 1, next) : next;
}

function asked(row, at) {
  const claims = row.scores[row.run.marking] ? evidenceOf(row.scores[row.run.marking]) : [];
  const blocks = claims
    .filter((each) => each.span && each.holds !== null)
    .map((each) => claimBlock(row, each, text("div", "", each.text)));
  const current = () => (labelOf(row).isRandom ? labelOf(row).right : undefined);
  const choose = (right) => {
    labelAnswer(row, right ?? current(), { isRandom: true }); // the same again confirms it
    go({ at: at + 2 }, { replace: true, quietly: true });
    redraw();
  };
  const heading = Object.assign(text("h3", "", row.question || "(no question)"), { tabIndex: -1 });
  const contexts = contextBlocks(row).map((block, rank) => part(`Context ${rank + 1}`, block));
  return make(
    "div",
    "card asked",
    heading,
    text("p", "", answerOf(row)),
    answerChoice(row, current, choose),
    make(
      "div",
      "evidence",
      make("div", "", blocks.length > 0 && part("Claims, if you want to say which", blocks)),
      make("div", "", background(row), contexts),
    ),
  );
}

export function drawQueue(run) {
  const queue = queueOf(run);
  const at = placeIn(run);
  const done = make("p", "card", "Every row has a label. Export them to use them.");
  byId("queue").replaceChildren(queue[at] ? asked(queue[at], at) : done);
  byId("queue").querySelector("h3")?.focus({ preventScroll: true });
  byId("back").disabled = at === 0;
  byId("back").onclick = () => go({ at });
}

export function drawProgress() {
  const rows = labelRows(currentRun());
  const random = rows.filter((each) => each.picked === "at random" && each.label !== null).length;
  byId("progress").textContent = `${random} at random, ${rows.length - random} picked by eye`;
  byId("export-labels").disabled = rows.length === 0;
  byId("unsaved").hidden = storage.works;
}

byId("export-labels").onclick = () => download("labels.jsonl", labelRows(currentRun()));
byId("import-labels").onclick = () => byId("label-file").click();
byId("label-file").onchange = async ({ target }) => {
  try {
    const { all, ours, differing } = importLabels(currentRun(), await target.files[0].text());
    const left = differing ? ` Yours stay on ${counted(differing, "row")} where they differ.` : "";
    byId("imported").textContent = `For this run: ${ours} of ${counted(all, "label")}.${left}`;
    redraw();
  } catch {
    byId("imported").textContent = "That is no file of labels that this report can read.";
  }
  target.value = "";
};
document.addEventListener("labelled", drawProgress);
