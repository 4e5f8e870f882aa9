// All that decides what is on the screen. It lives in the address, and nowhere else.
import { data } from "./data.js";

const listeners = [];

export const address = () => new URLSearchParams(location.hash.slice(1));
export const state = (name) => address().get(name) ?? "";
export const currentRun = () => data.runs[Number.parseInt(state("run"), 10)] ?? data.runs.at(-1);
export const openRows = () => state("open").split(".").filter(Boolean);

export function linkTo(changes) {
  const next = address();
  for (const [name, value] of Object.entries(changes)) {
    if (value === null || value === "") next.delete(name);
    else next.set(name, value);
  }
  return `#${next}`;
}

/** With `replace`, Back passes over it. With `quietly`, the page already shows it. */
export function go(changes, { replace = false, quietly = false } = {}) {
  const target = linkTo(changes);
  if (target === `#${address()}`) return;
  history[replace ? "replaceState" : "pushState"](null, "", target);
  if (!quietly) redraw();
}

/** A change of what is listed starts again at its first page. */
export const narrow = (changes, options) => go({ ...changes, page: null, open: null }, options);

export function redraw() {
  for (const listener of listeners) listener();
}

export function onChange(listener) {
  listeners.push(listener);
}

addEventListener("popstate", redraw);
