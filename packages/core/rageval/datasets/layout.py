"""Decides which column of one file or table holds which field, and says so."""

import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

from rageval.datasets import cells
from rageval.datasets.exports import Export, export_of
from rageval.datasets.kinds import fits
from rageval.datasets.names import ASIDE, NAMES, OURS, UNSURE, Name, meaning, tidy, words_of
from rageval.datasets.paths import compiled, flattened, lookup
from rageval.errors import InputError
from rageval.sample import FIELDS

ColumnMap = tuple[tuple[str, str], ...]
GROUPING = ("group", "rank")
"""These are no fields. They say how the rows of a file with a row for each passage belong."""

_LOOKED_AT = 20
_MOST_COLUMNS = 2000
_OF_A_RUN = re.compile("latency|elapsed|duration|starttime|endtime|tokens|traceid|^error$")
_NO_EXPORT = Export("", ())


def checked_map(column_map: Mapping[str, str] | None) -> ColumnMap:
    pairs = []
    for ours, theirs in (column_map or {}).items():
        if (field := ours if ours in GROUPING else OURS.get(tidy(ours))) is None:
            raise InputError(
                f"The column map has '{ours}' on its left, where one of our names belongs: "
                f"{', '.join([*list(NAMES)[:10], *GROUPING])}. Your column's name "
                "goes on the right, as in {'question': 'user_query'}."
            )
        pairs.append((field, theirs))
    return tuple(pairs)


def flag(field: str, column: Any) -> str:
    given = f"{field}={column}"
    quoted = given if re.fullmatch(r"[\w.=-]+", given) else f'"{given}"'
    return f"column_map={{'{field}': {str(column)!r}}} (--column {quoted})"


class Layout:
    """`fields` has each field's columns, which must agree. `paths` are the JMESPath ones.

    All rows are looked at first: that one row lacks `generated_answer` must not turn its gold
    `answer` into the system's.
    """

    def __init__(
        self,
        records: Iterable[Mapping[Any, Any]],
        column_map: ColumnMap = (),
        *,
        literal: bool = False,
    ) -> None:
        """If `literal`, a column under one of our own names has no rival."""
        self.fields: dict[str, list[Any]] = {}
        self.paths: set[str] = set()
        self.mapped = {field for field, _ in column_map}
        self.series: list[Any] = []
        """Columns such as `context_1` and `context_2`, which together are the contexts."""
        self.headers: dict[Any, None] = {}
        self.values: dict[Any, list[Any]] = {}
        """The first few cells that are not empty, of each column."""
        self._look_at(records, [theirs for _, theirs in column_map])
        self.export = export_of(self.values) or _NO_EXPORT
        for field, theirs in column_map:
            self._take(field, theirs)
        named = self._named()
        for field, source in self.export.fields.items():
            is_ours = any(n.field == field and not n.rank for c, n in named.items() if c != source)
            if not (field in self.mapped or (is_ours and field != "answer")):
                self._take(field, source, mine=False)
        named = self._named()
        exact = {name.field for name in named.values() if literal and not name.rank}
        self._choose({c: n for c, n in named.items() if not (n.rank and n.field in exact)})
        for field, source in self.export.fallbacks.items():
            if field not in self.fields:
                self._take(field, source, mine=False)

    def cell(self, record: Mapping[Any, Any], flat: Mapping[Any, Any], column: Any) -> Any:
        return lookup(record, column) if column in self.paths else flat.get(column)

    def is_exact(self, field: str) -> bool:
        """Whether the user chose its column, or that has one of our own names."""
        names = (meaning(each) for each in self.fields.get(field, ()))
        return field in self.mapped or any(n and n.field == field and not n.rank for n in names)

    @property
    def is_foreign(self) -> bool:
        """Whether knowing its tool made a difference."""
        return bool(self.export.name) and not all(map(self.is_exact, self.said()))

    @cached_property
    def consumed(self) -> set[Any]:
        """The columns that are not kept as metadata.

        In a file under our own names, a custom metric may well read `expected_answer` by that name.
        """
        keeps = self.is_exact("question") or "question" not in self.fields
        return {
            column
            for field, columns in self.fields.items()
            for column in columns
            if field not in GROUPING
            if not keeps or self.is_exact(field) or tidy(column) in OURS
        }

    @cached_property
    def opened(self) -> set[Any]:
        """The records that a field was taken out of."""
        return {h for h in self.headers if h != "metadata" and self.has_child(h, self.consumed)}

    @property
    def may_list_alternatives(self) -> bool:
        """Under our own names, a list is the parts of one ground truth. So is a list of facts."""
        column = self.fields["ground_truth"][0]
        return not (
            self.is_exact("ground_truth") or column in self.paths or "facts" in words_of(column)
        )

    def said(self) -> dict[str, str]:
        """Where each of the fields that matter most came from."""
        return {
            field: ", ".join(f"'{each}'" for each in some if not self.has_child(each, some))
            for field in (*FIELDS, "alternatives")
            if (some := self.fields.get(field))
        }

    def lookalikes(self, field: str) -> list[str]:
        """The unused columns that could be this field."""
        kin = {field, "answer", "alternatives"} if field == "ground_truth" else {field}
        found = [
            column
            for column in self.values
            if (name := meaning(column) or meaning(str(column).rpartition(".")[2]))
            if name.field in kin and not self._is_used(column)
            if (name.rank < UNSURE and field != "contexts" and name.vague)
            or self._fits(column, name)
        ]
        gold = self.fields.get("reference_contexts", []) if field == "contexts" else []
        return [str(c) for c in (*found, *gold) if tidy(c) not in OURS]

    def _look_at(self, records: Iterable[Mapping[Any, Any]], wanted: list[str]) -> None:
        self._head: list[Mapping[Any, Any]] = []
        self._reached: set[str] = set()
        for record in records:
            self.headers.update(dict.fromkeys(record))
            for column, value in flattened(record).items():
                if column not in self.values and len(self.values) >= _MOST_COLUMNS:
                    continue
                seen = self.values.setdefault(column, [])
                if len(seen) < _LOOKED_AT and not cells.is_blank(value):
                    seen.append(value)
            if len(self._head) < 10 * _LOOKED_AT:
                self._head.append(record)
            for path in wanted:
                if path not in self._reached and (self._columns(path) or _reaches(record, path)):
                    self._reached.add(path)

    def _columns(self, source: str) -> list[Any]:
        exact = [column for column in self.values if column == source]
        return exact or [column for column in self.values if tidy(column) == tidy(source)]

    def _take(self, field: str, source: str, *, mine: bool = True) -> None:
        if found := self._columns(source):
            if mine or not any(map(self._is_used, found)):
                self.fields[field] = found
        elif source in self._reached or any(_reaches(each, source) for each in self._head):
            self.fields[field] = [source]
            self.paths.add(source)
        elif mine and self.headers and re.search(r"[\[(|]", source) and "." in source:
            compiled(source)  # for its complaint, if it has one

    def _is_used(self, column: Any) -> bool:
        used = [each for some in self.fields.values() for each in some]
        return column in used or any(
            f"{column}.".startswith(f"{each}.") or str(each).startswith(f"{column}.")
            for each in used
        )

    def _named(self) -> dict[Any, Name]:
        taken = [c for field, some in self.fields.items() if field not in GROUPING for c in some]
        ignored = (*taken, *self.export.ignored)
        return {
            column: name
            for column in self.values
            if (name := self._meaning(column)) and name.rank < UNSURE
            if not any(f"{column}.".startswith(f"{each}.") for each in ignored)
            if not (self.has_child(column, taken) and name.field == "ground_truth")
            if not name.rank or self._fits(column, name)
        }

    def _meaning(self, column: Any) -> Name | None:
        """What its name says, unless the cells show otherwise."""
        name, values = meaning(column), self.values[column]
        parent = str(column).partition(".")[0] * ("." in str(column))
        if (
            (above := meaning(parent))
            and above.field in ("answer", "ground_truth")
            and not above.rank
        ):
            cells_above = self.values.get(parent, ())
            is_text = any(isinstance(c, str) and not c.startswith("{'") for c in cells_above)
            inside = (meaning(each) for each in self.values if self.has_child(parent, [each]))
            has_more = any(each and each.field != above.field for each in inside)
            if is_text and not (has_more and all(map(_is_list, cells_above))):
                return None  # the answers themselves are JSON or code
        words = words_of(column) if name else []
        may_be_found = words[-1:] in (["reference"], ["references"]) or (
            name and name.noun == "output"
        )
        if (
            may_be_found
            and any(map(cells.unprinted, values))
            and all(map(cells.holds_passages, values))
        ):
            return Name("contexts", 2)
        return name

    def _fits(self, column: Any, name: Name) -> bool:
        plain = (c for c in self.values if tidy(c) in ("answer", "答案") and c != column)
        return fits(name, self.values[column], self.values.get(next(plain, None), ()))

    def _choose(self, named: dict[Any, Name]) -> None:
        parents = {
            column
            for column, name in named.items()
            if self.has_child(
                column, [c for c, n in named.items() if n.field == name.field and n.rank < ASIDE]
            )
        }
        open_ = {column: name for column, name in named.items() if column not in parents}
        if "answer" not in self.mapped:
            open_ |= self._gold_among_answers(open_)
        for field in dict.fromkeys(name.field for name in open_.values()):
            if field not in self.fields and field not in self.mapped:
                best = _best({c: n for c, n in open_.items() if n.field == field}, open_)
                # A parent's cell is read in the rows where it is plain text.
                self.fields[field] = best + [p for p in parents if self.has_child(p, best)]
        if not self.is_exact("contexts"):
            columns = self.fields.get("contexts", ())
            numbers = {each: "".join(filter(str.isdecimal, str(each))) for each in columns}
            if len(numbers) > 1 and all(map(str.isdigit, numbers.values())):
                self.series = sorted(numbers, key=lambda each: int(numbers[each]))

    def _gold_among_answers(self, named: dict[Any, Name]) -> dict[Any, Name]:
        """The columns that are called answers and hold the right one."""
        if "ground_truth" in self.fields or any(n.field == "ground_truth" for n in named.values()):
            return {}
        answers = {c: n for c, n in named.items() if n.field == "answer" and n.rank < ASIDE}
        if self.export.outputs_are_gold and not any(n.rank == 0 for n in answers.values()):
            swap = {"answer": "ground_truth", "contexts": "reference_contexts"}
            return {
                column: name._replace(field=swap[name.field])
                for column, name in named.items()
                if name.field in swap and words_of(column)[0] in ("output", "outputs")
            }
        made = [self.values[c] for c, name in answers.items() if name.by_system]
        has_made = made or "answer" in self.fields
        return {
            column: name._replace(field="ground_truth")
            for column, name in answers.items()
            if name.noun == "answer" and not name.by_system
            if (has_made and self.values[column] not in made)
            or (name.rank and any(map(_is_list, self.values[column])))
        }

    def refuse_doubt(self) -> None:
        """Where tools use the same names for different things, and the tool is unknown."""
        if self.export.name or self.mapped & {"contexts", "ground_truth"}:
            return
        found = {field: words_of(some[0]) for field, some in self.fields.items() if field in FIELDS}
        if found == {"question": ["input"], "answer": ["output"], "ground_truth": ["reference"]}:
            column = self.fields["ground_truth"][0]
            raise InputError(
                f"beside 'input' and 'output', '{column}' is the retrieved text in Phoenix's "
                f"tables, and the right answer in others. Say which, with "
                f"{flag('contexts', column)} or {flag('ground_truth', column)}."
            )
        said = found.get("answer", [])
        if any(map(_OF_A_RUN.search, map(tidy, self.values))):
            return
        is_nested = said[:1] in (["outputs"], ["output"]) and said[1:] not in ([], ["text"])
        if is_nested and found.keys() == {"question", "answer"} and "answer" not in self.mapped:
            column = self.fields["answer"][0]
            raise InputError(
                f"'{column}' is the system's answer in a run, but the right answer in a data set "
                f"of inputs and outputs. Say which, with {flag('answer', column)} or "
                f"{flag('ground_truth', column)}."
            )

    @staticmethod
    def has_child(column: Any, others: Iterable[Any]) -> bool:
        return any(str(each).startswith(f"{column}.") for each in others)


def _best(rivals: dict[Any, Name], named: dict[Any, Name]) -> list[Any]:
    """The best named, and any other with as good a claim. A row is refused if they differ."""
    least = min(name.rank for name in rivals.values())
    best = [column for column, name in rivals.items() if name.rank == least]
    first = rivals[best[0]]
    has_gold = any(name.field == "ground_truth" for name in named.values())
    for column, name in rivals.items():
        if column in best or first.by_system or name.rank >= ASIDE:
            continue
        is_made = name.by_system and name.rank == 1
        may_be_made = first.field == "answer" and first.noun == "answer" and not has_gold
        if is_made or may_be_made:  # then the first may be the gold one
            best.append(column)
    return best


def _is_list(value: Any) -> bool:
    return isinstance(cells.unprinted(value), list | Mapping)


def _reaches(record: Mapping[Any, Any], path: str) -> bool:
    try:
        return lookup(record, path) not in (None, [None])
    except InputError:
        return False
