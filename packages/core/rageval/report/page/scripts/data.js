// The runs, as rows.py wrote them. Long texts are stored once, and rows hold their numbers.
export const data = JSON.parse(document.getElementById("data").textContent);

for (const run of data.runs) {
  run.rows.forEach((row, at) => {
    row.at = at;
    row.run = run;
  });
}

export const textAt = (number) => data.texts[number];
export const answerOf = (row) => row.answer.map(([words]) => words).join("");
export const earlier = (row) => data.runs[0].rows[row.before];
export const upright = (run, metric) => (run.lowerIsBetter.includes(metric) ? -1 : 1);
export const shown = (value) => (typeof value === "string" ? value : JSON.stringify(value));

export function change(row, metric) {
  const now = row.scores[metric].value;
  const before = earlier(row)?.scores[metric]?.value ?? null;
  return now === null || before === null ? null : now - before;
}

export function evidenceOf(score) {
  return score.evidence.map(([holds, rank, span, ...texts]) => {
    const [text, reason, passage, judge] = texts.map(textAt);
    return { holds, rank, span, text, reason, passage, judge };
  });
}
