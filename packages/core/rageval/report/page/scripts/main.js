// Draws the view that the address names.
import { drawList } from "./controls.js";
import { conversationsView, talksIn } from "./conversations.js";
import { data } from "./data.js";
import { byId } from "./dom.js";
import { drawProgress, drawQueue } from "./queue.js";
import { samplesView } from "./samples.js";
import { currentRun, linkTo, narrow, onChange, redraw, state } from "./state.js";

const LISTS = { samples: samplesView, conversations: conversationsView };

function drawPage() {
  const run = currentRun();
  const view = ["conversations", "label"].includes(state("view")) ? state("view") : "samples";
  byId("run").value = data.runs.indexOf(run);
  for (const tab of document.querySelectorAll("nav a")) {
    tab.href = linkTo({ view: tab.dataset.view, page: null, open: null, at: null });
    tab.setAttribute("aria-current", tab.dataset.view === view);
    tab.hidden = tab.dataset.view === "conversations" && talksIn(run).size === 0;
  }
  document.querySelectorAll(".overview").forEach((each, at) => {
    each.hidden = data.runs[at] !== run;
  });
  byId("summary").hidden = view !== "samples";
  byId("list").hidden = view === "label";
  byId("label").hidden = view !== "label";
  byId("listed").textContent = view === "samples" ? "Samples" : "Conversations";
  if (view === "label") drawQueue(run);
  else drawList(run, LISTS[view]);
  drawProgress();
}

// A cause, a topic or a stretch of time is a link that names a state of its own.
byId("summary").onclick = (event) => {
  const target = event.target.closest("a")?.getAttribute("href");
  if (!target || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  history.pushState(null, "", target);
  redraw();
  byId("list").scrollIntoView();
  byId("list").focus({ preventScroll: true });
};
byId("run").onchange = ({ target }) => narrow({ run: target.value, topic: null, at: null });
byId("skip").onclick = () => byId("search").focus();
byId("theme").onclick = () => {
  const { style } = document.documentElement;
  const prefersDark = matchMedia("(prefers-color-scheme: dark)").matches;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : prefersDark;
  style.colorScheme = isDark ? "light" : "dark";
};

onChange(drawPage);
redraw();
const isNarrowed = location.hash.length > 1 && !state("view");
(document.querySelector(".sample[open]") ?? (isNarrowed ? byId("list") : null))?.scrollIntoView();
