// The view of single samples. Only one page of them is drawn at a time.
import { earlier } from "./data.js";
import { make, text } from "./dom.js";
import { evidence } from "./evidence.js";
import { labelByEye } from "./labelling.js";
import { abridged, chips, marked } from "./marks.js";
import { go, openRows } from "./state.js";
import { versions } from "./versions.js";

/** A row that opens. `heading` stands above its answer, which is `whole` even when it is closed. */
export function sampleCard(row, heading, { whole = false } = {}) {
  const answer = text("span", "answer", marked(row.answer));
  const summary = make("summary", "", heading, answer, chips(row));
  const card = make("details", "card sample", summary);
  card.refresh = () => summary.lastElementChild.replaceWith(chips(row));
  const show = (isOpen) => {
    card.open = isOpen;
    answer.replaceChildren(...marked(isOpen || whole ? row.answer : abridged(row.answer)));
    if (isOpen && card.children.length === 1) {
      card.append(labelByEye(row), earlier(row) ? versions(row) : evidence(row));
    }
  };
  summary.onclick = (event) => {
    event.preventDefault();
    show(!card.open);
    const others = openRows().filter((each) => each !== String(row.at));
    go({ open: (card.open ? [...others, row.at] : others).join(".") }, { quietly: true });
  };
  show(openRows().includes(String(row.at)));
  return card;
}

export const samplesView = {
  unit: "sample",
  items: (rows) => rows,
  draw(row) {
    const question = text("b", "", row.question || "(no question)");
    return sampleCard(row, [question, " ", make("small", "quiet", row.id)]);
  },
};

document.addEventListener("labelled", () => {
  for (const card of document.querySelectorAll(".sample")) card.refresh();
});
