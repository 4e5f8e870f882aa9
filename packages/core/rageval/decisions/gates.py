"""May this version ship? A gate fails when it cannot tell."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from xml.etree import ElementTree

from rageval._util.docs import passes_on_to
from rageval.decisions.comparison import Comparison, compare
from rageval.decisions.pairing import entries
from rageval.errors import InputError
from rageval.runs.highlight import one_line
from rageval.runs.result import Result, Run, as_result
from rageval.runs.tables import Block, Table, as_html, as_markdown, as_text, number
from rageval.traits import worse_by

MAX_FAILED, MAX_UNSCORED = 0.05, 0.25
_SHOWN_ROWS, _SHOWN_CLAIMS = 5, 5
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class Check(NamedTuple):
    metric: str
    rule: str
    passed: bool
    found: str
    evidence: str = ""


@dataclass(repr=False)
class Gate:
    """True if every check passed."""

    result: Result
    checks: list[Check] = field(default_factory=list)
    comparison: Comparison | None = None

    def __bool__(self) -> bool:
        return all(check.passed for check in self.checks)

    def __repr__(self) -> str:
        return as_text(self._blocks())

    def _repr_html_(self) -> str:
        return as_html(self._blocks())

    def to_markdown(self) -> str:
        """For a pull request."""
        means = self.comparison.blocks() if self.comparison else [self.result.table()]
        verdict = self._blocks(notes=False) if self.checks else []
        return as_markdown([*verdict[:2], *means, *self.result.cautions(), *verdict[2:]]) + "\n"

    def to_junit(self) -> str:
        """JUnit XML, with a test case for each check."""
        failures = str(sum(not check.passed for check in self.checks))
        counts = {"tests": str(len(self.checks)), "failures": failures, "errors": "0"}
        root = ElementTree.Element("testsuites", counts)
        suite = ElementTree.SubElement(root, "testsuite", counts, name="rageval")
        for check in self.checks:
            name = f"{check.metric}: {check.rule}"
            case = ElementTree.SubElement(suite, "testcase", classname="rageval", name=name)
            if not check.passed:
                ElementTree.SubElement(case, "failure", message=check.found).text = check.evidence
        ElementTree.indent(root)
        xml = _NOT_XML.sub("\ufffd", ElementTree.tostring(root, encoding="unicode"))
        return f'<?xml version="1.0" encoding="UTF-8"?>\n{xml}\n'

    def _blocks(self, *, notes: bool = True) -> list[Block]:
        rows = [[c.metric, c.rule, c.found, "pass" if c.passed else "FAIL"] for c in self.checks]
        return [
            "The gate passed." if self else "The gate failed.",
            Table(["metric", "rule", "found", "outcome"], rows),
            *(self.comparison.notes if self.comparison and notes else ()),
            *dict.fromkeys(check.evidence for check in self.checks if check.evidence),
        ]


@dataclass(frozen=True)
class Rules:
    fail_under: Mapping[str, float]
    fail_over: Mapping[str, float]
    baseline: Result | None = None
    max_failed: float = MAX_FAILED
    max_unscored: float = MAX_UNSCORED
    covers_all: bool = False
    """The two shares hold for every metric, and not only for those with another check."""

    def __bool__(self) -> bool:
        return (
            bool(self.fail_under or self.fail_over or self.covers_all) or self.baseline is not None
        )

    def refuse_unless_fit(self, higher_is_better: Mapping[str, bool]) -> None:
        """So that a mistyped gate is found before any judge is paid."""
        shares = {"max_failed": self.max_failed, "max_unscored": self.max_unscored}
        for name, value in (*self.fail_under.items(), *self.fail_over.items(), *shares.items()):
            if not 0 <= value <= 1:
                raise InputError(f"The limit for {name} must lie from 0 to 1, not {value}.")
        names = ", ".join(higher_is_better)
        for name in (*self.fail_under, *self.fail_over):
            if name not in higher_is_better:
                raise InputError(f"The gate names '{name}', but the run's metrics are: {names}.")
        for name in self.fail_under:
            if not higher_is_better[name] and name not in self.fail_over:
                raise InputError(f"For {name} lower is better. Use fail_over (--fail-over).")
        if self.baseline is not None and higher_is_better.keys().isdisjoint(self.baseline):
            raise InputError(f"The baseline has none of this run's metrics: {names}.")

    def apply(self, result: Result, names: tuple[str, str] = ("baseline", "this run")) -> Gate:
        self.refuse_unless_fit({n: each.higher_is_better for n, each in result.summary.items()})
        outcome = Gate(result, list(self._thresholds(result)))
        if self.baseline is not None:
            outcome.comparison = compare(dict(zip(names, (self.baseline, result), strict=True)))
            outcome.checks += self._no_drop(result, self.baseline, outcome.comparison)
        gated = set(result) if self.covers_all else {check.metric for check in outcome.checks}
        outcome.checks += [self._coverage(result, name) for name in result if name in gated]
        return outcome

    def _thresholds(self, result: Result) -> Iterator[Check]:
        for limits, word, up in ((self.fail_under, "least", True), (self.fail_over, "most", False)):
            for name, limit in limits.items():
                mean = result[name]
                passed = mean is not None and worse_by(mean, limit, up) <= 1e-12
                evidence = "" if passed else _worst(result, name, up)
                close = mean is not None and not passed and round(mean, 3) == limit
                found = f"{mean:.6f}" if close else number(mean)
                yield Check(name, f"mean at {word} {limit:g}", passed, found, evidence)

    def _no_drop(self, result: Result, baseline: Result, comparison: Comparison) -> Iterator[Check]:
        for each in comparison.differences:
            found = f"{number(each.difference, '+')} over {each.pairs} pairs, {each.verdict}"
            passed, evidence = each.verdict != "worse", ""
            if each.metric in result:
                wanted = _questions_scored(baseline, each.metric)
                if each.pairs < max(wanted * (1 - self.max_unscored - self.max_failed), 1):
                    passed, found = False, f"only {each.pairs} of {wanted} questions have a pair"
                elif not passed:
                    evidence = _worst(
                        result, each.metric, result.summary[each.metric].higher_is_better
                    )
            yield Check(each.metric, "no significant drop", passed, found, evidence)

    def _coverage(self, result: Result, name: str) -> Check:
        summary = result.summary[name]
        total = max(result.settings.get("samples") or 0, len(result.rows), 1)
        failed = summary.failed + total - len(result.rows)  # a row never reached is as bad
        passed = failed / total <= self.max_failed and summary.unscored / total <= self.max_unscored
        rule = f"at most {self.max_failed:.0%} failed, {self.max_unscored:.0%} unscored"
        reasons = (f"{name}: {n} {one_line(why)}" for why, n in summary.reasons.most_common(3))
        found = f"{failed} and {summary.unscored} of {total}"
        return Check(name, rule, passed, found, "" if passed else "\n".join(reasons))


def gate(
    run: Run,
    *,
    fail_under: Mapping[str, float] | None = None,
    fail_over: Mapping[str, float] | None = None,
    baseline: Run | None = None,
    max_failed: float = MAX_FAILED,
    max_unscored: float = MAX_UNSCORED,
) -> Gate:
    """Check a run's means against limits, and for a significant drop from a baseline run.

    Args:
        run: A result, or the path of a run file.
        fail_under: The lowest mean allowed, by metric.
        fail_over: The highest.
        baseline: A run that no metric may be significantly worse than.
        max_failed: The share of a gated metric's rows that may be failed.
        max_unscored: The share that may be unscored.
    """
    before = None if baseline is None else as_result(baseline)
    if not (rules := Rules(fail_under or {}, fail_over or {}, before, max_failed, max_unscored)):
        raise InputError("A gate needs fail_under=, fail_over= or baseline=.")
    return rules.apply(as_result(run))


@passes_on_to(gate)
def assert_passes(run: Run, **rules: Any) -> None:
    """`gate` as an assertion. Its failure shows the worst samples and their unsupported claims."""
    __tracebackhide__ = True
    if not (outcome := gate(run, **rules)):
        raise AssertionError(repr(outcome))


def _questions_scored(result: Result, name: str) -> int:
    return len({each.question or each.id for each in entries(result) if name in each.values})


def _worst(result: Result, name: str, up: bool) -> str:
    values, perfect = (row.scores[name].value for row in result.rows), int(up)
    flawed = sorted(
        (worse_by(perfect, v, up), at)
        for at, v in enumerate(values)
        if v is not None and v != perfect
    )
    lines = [f"The worst samples by {name}:"] if flawed else []
    for _, at in flawed[:_SHOWN_ROWS]:
        sample, score = (row := result.rows[at]).sample, row.scores[name]
        label = f"sample {at + 1}" if sample.id is None else sample.id
        lines.append(f"  {score:.2f}  {one_line(f'{label}: {sample.question or sample.answer}')}")
        reasons = [str(each) for each in score.evidence if each.verdict is False]
        shown = filter(None, reasons[:_SHOWN_CLAIMS] or [score.reason or ""])
        lines += [f"        {one_line(each, 300)}" for each in shown]
    return "\n".join(lines)
