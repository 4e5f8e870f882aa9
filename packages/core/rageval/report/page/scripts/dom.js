// Users' text enters the page only here, and only as text nodes.
export const byId = (id) => document.getElementById(id);
export const counted = (count, thing) =>
  `${count.toLocaleString("en")} ${thing}${count === 1 ? "" : "s"}`;

export function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children.flat(3).filter(Boolean));
  return element;
}

export function text(tag, className, ...children) {
  const element = make(tag, `text ${className}`, ...children);
  // Without a language, a browser may draw Chinese with Japanese letterforms.
  if (/[\u4e00-\u9fff]/.test(element.textContent)) element.lang = "zh";
  return element;
}

export function button(className, label, onclick) {
  return Object.assign(make("button", className, label), { type: "button", onclick });
}

export const link = (href, label) => Object.assign(make("a", "", label), { href });
export const part = (title, ...body) => [text("h4", "", title), ...body];

export function download(name, rows) {
  const lines = rows.map((row) => `${JSON.stringify(row)}\n`);
  const href = URL.createObjectURL(new Blob(lines, { type: "application/x-ndjson" }));
  Object.assign(link(href, ""), { download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
