"""Which of the wanted passages each retrieved one is: by id, by text, or by document."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal, NamedTuple, get_args

from rageval.datasets.cells import read_contexts, read_grades, read_ids
from rageval.errors import InputError
from rageval.sample import Sample
from rageval.text.words import folded, is_chinese
from rageval.traces.shown import letters

Match = Literal["id", "text", "document"]
DOCUMENTS = "context_documents"
"""In metadata: for each context, the names of the document that it was cut from."""

_RUN = 16
"""Letters in a row that two texts do not share by chance. Chinese needs half as many."""
_NEARLY_ALL = 0.85
_HEADER = re.compile(r"\A(?:[\w ]{1,30}: .{0,200}\n+)+(?=.)")
_APART = "(?<![a-z0-9]){}(?![a-z0-9])"
_ENOUGH_ROWS = 10
"""With no hit in this many, the ids are taken to be of two different indexes."""
_REMEDY = (
    "Give the questions their passages' text as reference_contexts, or their documents as "
    "reference_documents. If they are all true misses, pass match='id'."
)


class Ranking(NamedTuple):
    wanted: dict[str, float]
    """Each with its grade."""
    found: list[tuple[str, set[str]]]
    """At each rank: what to call it, and which of the wanted it is."""

    @property
    def hits(self) -> bool:
        return any(keys for _, keys in self.found)


def checked(match: Any) -> Match | None:
    if match is not None and match not in get_args(Match):
        raise InputError(f"match must be 'id', 'text' or 'document', not {match!r}.")
    return match  # type: ignore[no-any-return]


def ranking(sample: Sample, match: Match) -> Ranking | None:
    """None if the sample lacks what this way of matching needs."""
    return {"id": _by_id, "text": _by_text, "document": _by_document}[match](sample)


@dataclass
class _Tally:
    rows: Counter[Match]
    hits: Counter[Match]
    is_graded: bool = False
    is_recut: bool = False
    """Under some wanted id there is now another text."""


def choose_match(samples: Iterable[Sample], *, of_a_retriever: bool = False) -> Match:
    """One way for all the samples. Ids that cannot match are refused, as they would score 0."""
    tally, forms = _Tally(Counter(), Counter()), (dict[str, str](), dict[str, str]())
    for sample in samples:
        for match in get_args(Match):
            if (found := ranking(sample, match)) and found.wanted:
                tally.rows[match] += 1
                tally.hits[match] += found.hits
                if match == "id":
                    _note_ids(sample, found, tally, forms)
    if tally.rows["text"]:
        # Runs with different chunks must be measured alike, also the one whose ids still fit.
        ids_hold = not (tally.is_recut or of_a_retriever) or tally.is_graded
        return "id" if tally.hits["id"] and (ids_hold or not tally.hits["text"]) else "text"
    retrieved, wanted = forms
    is_sure = of_a_retriever or max(tally.rows.values(), default=0) >= _ENOUGH_ROWS
    cannot_match = is_sure or retrieved.keys().isdisjoint(wanted)
    if tally.hits["id"] or (tally.rows["id"] and not (retrieved and cannot_match)):
        return "id"
    if tally.hits["document"] or (tally.rows["document"] and not (tally.rows["id"] or is_sure)):
        return "document"
    if tally.rows["id"]:
        one, other = (next(iter(each.values())) for each in forms)
        raise InputError(
            f"No retrieved id, such as '{one}', is among the reference ids, such as '{other}'. "
            f"Ids change when documents are cut or indexed anew. {_REMEDY}"
        )
    if tally.rows["document"] or of_a_retriever:
        raise InputError(
            "Nothing that was retrieved can be matched. Give the questions reference_contexts, or "
            "else reference_documents that are spelled as the retriever names them."
        )
    return "id"


def _note_ids(
    sample: Sample, found: Ranking, tally: _Tally, forms: tuple[dict[str, str], ...]
) -> None:
    tally.is_graded |= set(found.wanted.values()) != {1}
    for seen, ids in zip(forms, ([name for name, _ in found.found], found.wanted), strict=True):
        seen.update({_form(each): each for each in ids if len(seen) < 100})
    if sample.contexts and sample.has("reference_contexts"):
        texts = {letters(each) for each in read_contexts(sample.metadata["reference_contexts"])}
        same = (each for each in sample.contexts if getattr(each, "id", None) in found.wanted)
        tally.is_recut |= any(letters(each) not in texts for each in same)


def _form(identifier: str) -> str:
    is_random = re.fullmatch(r"[0-9a-f-]{24,}", identifier)
    return "random" if is_random else "part" if re.search(r"#\d+$", identifier) else "name"


def _by_id(sample: Sample) -> Ranking | None:
    if (ids := sample.retrieved_ids) is None or not sample.has("reference_context_ids"):
        return None
    wanted = read_grades(sample.metadata["reference_context_ids"])
    return Ranking(wanted, [(each, {each} & wanted.keys()) for each in ids])


def _by_text(sample: Sample) -> Ranking | None:
    if sample.contexts is None or sample.contexts_joined or not sample.has("reference_contexts"):
        return None
    given = read_contexts(sample.metadata["reference_contexts"])
    wanted = {text: each for each in given if (text := letters(each))}
    found = []
    for context in (sample.contexts[at] for at in sample._ranked):
        own = letters(_HEADER.sub("", context))
        same = {t for t, passage in wanted.items() if _is_of(t, passage, own, context)}
        found.append((context[:80], same))
    return Ranking(dict.fromkeys(wanted, 1), found)


def _is_of(wanted: str, passage: str, own: str, context: str) -> bool:
    """Whether one holds the other, or they overlap by half, as two cuts of one text do.

    A like sentence with another number shares as much, but in its middle. A heading alone is too
    little of a passage.
    """
    size = _RUN // (1 + is_chinese(wanted))
    if len(wanted) < size:
        words = re.findall(r"[a-z0-9]+|\w", folded(passage))
        return bool(re.search(_APART.format(r"\W*".join(words)), folded(context)))
    theirs, ours = _runs(wanted, size), _runs(own, size)
    share = len(theirs & ours) / min(len(theirs), max(len(ours), 2 * size))
    starts_in, ends_in = own[:size] in theirs, own[-size:] in theirs
    holds_start, holds_end = wanted[:size] in ours, wanted[-size:] in ours
    is_cut = (starts_in and (holds_end or ends_in)) or (holds_start and ends_in)
    return share >= (0.5 if is_cut else _NEARLY_ALL) or wanted in letters(context)


@lru_cache(maxsize=64)
def _runs(text: str, size: int) -> frozenset[str]:
    return frozenset(text[at : at + size] for at in range(len(text) - size + 1))


def _by_document(sample: Sample) -> Ranking | None:
    noted, ids = sample.metadata, sample.retrieved_ids
    named = ("reference_documents", "sources", "reference_context_ids")
    if (column := next(filter(sample.has, named), None)) is None:
        return None
    if not any(origins := noted.get(DOCUMENTS) or ()) and ids is None:
        return None
    try:
        listed = read_ids(noted[column]) if column != named[-1] else read_grades(noted[column])
    except InputError:
        if column == "sources":  # a column of that name may be anything
            return None
        raise
    # A test set's unanswerable question has a source, and nothing to find.
    is_answerable = column != "sources" or noted.get("reference_context_ids") != []
    wanted = {each.replace("\\", "/"): 1.0 for each in listed if is_answerable}
    found = []
    for at in range(len(origins or ids or ())):
        names = [*(origins[at] if origins else ()), *(ids or ())[at : at + 1]]
        same = {each for each in wanted if _is_named(each, list(map(_document, names)))}
        found.append((next(iter(same or names), ""), same))
    return Ranking(wanted, found)


def _document(name: str) -> str:
    return re.sub(r"#\d+$", "", name).replace("\\", "/")


def _is_named(wanted: str, names: list[str]) -> bool:
    """Either may be a path from another folder. If both have folders, a bare name is no proof."""
    paths = [each for each in names if "/" in each and "/" in wanted]
    return any(f"/{n}".endswith(f"/{wanted}") or wanted.endswith(f"/{n}") for n in paths or names)
