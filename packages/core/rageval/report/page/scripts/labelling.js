// The controls that label an answer or a claim, and their keys.
import { button, make } from "./dom.js";
import { claimKey, labelAnswer, labelClaim, labelOf, relabel } from "./labels.js";

const KEYS = { y: "right", n: "wrong" };

/** Pressing the one that is on takes the label off. */
function choice(name, current, choose) {
  const one = (right, label) => {
    const element = button(`choice ${label.toLowerCase()}`, label, () => {
      choose(current() === right ? undefined : right);
    });
    element.refresh = () => element.setAttribute("aria-pressed", current() === right);
    element.refresh();
    return element;
  };
  const pair = make("span", "choices", one(true, "Right"), one(false, "Wrong"));
  pair.setAttribute("role", "group");
  pair.setAttribute("aria-label", name);
  return pair;
}

export function claimChoice(row, claim) {
  const current = () => labelOf(row).claims?.[claimKey(claim)];
  const pair = choice("This claim", current, (right) => labelClaim(row, claim, right));
  return make("div", "quiet", "This claim is ", pair);
}

export function noteField(row) {
  const note = Object.assign(make("input", "label-note"), { placeholder: "Note" });
  note.setAttribute("aria-label", "Note");
  note.value = labelOf(row).note ?? "";
  note.oninput = () => relabel(row, { note: note.value });
  return note;
}

export function answerChoice(row, current, choose) {
  const asked = row.run.isGrounded ? "By its contexts, the answer is" : "The answer is";
  const pair = choice("The answer", current, choose);
  return make("div", "labelling", make("span", "quiet", asked), pair, noteField(row));
}

export function labelByEye(row) {
  return answerChoice(
    row,
    () => labelOf(row).right,
    (right) => labelAnswer(row, right),
  );
}

function step(selector, scope, from, by) {
  const all = [...scope.querySelectorAll(selector)].filter((each) => each.offsetParent);
  const next = all[all.indexOf(from) + by] ?? all.at(from && by > 0 ? -1 : 0);
  next?.focus();
  return next;
}

function moveAmongRows(card, by) {
  const next = step(".sample > summary", document, card?.firstElementChild, by);
  if (!next || !card?.open || next.parentElement === card) return;
  card.firstElementChild.click();
  if (!next.parentElement.open) next.click();
  next.scrollIntoView({ block: "start" });
}

function press(key, target) {
  const card = target.closest(".sample") ?? document.querySelector("#label:not([hidden]) .asked");
  const claim = target.closest(".claim[tabindex]");
  if (key === "j" || key === "k") return moveAmongRows(card, key === "j" ? 1 : -1);
  if (!card) return;
  if (card.open === false) card.firstElementChild.click();
  if (key === "c") step(".claim[tabindex]", card, claim, 1);
  if (key === "a") card.firstElementChild.focus();
  if (key === "t") card.querySelector(".label-note").focus();
  if (KEYS[key]) (claim ?? card.querySelector(".labelling")).querySelector(`.${KEYS[key]}`).click();
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (target.matches(".label-note") && (key === "Enter" || key === "Escape")) {
    event.preventDefault();
    target.closest(".sample, .asked").firstElementChild.focus();
  } else if (!target.matches("input, select") && /^[ynjkcat]$/.test(key)) {
    event.preventDefault();
    if (!(event.repeat && KEYS[key])) press(key, target);
  }
});

document.addEventListener("labelled", () => {
  for (const element of document.querySelectorAll(".choice")) element.refresh();
});
