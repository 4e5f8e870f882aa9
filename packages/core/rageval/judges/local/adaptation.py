"""A team's own correction of the local judge's verdicts on answers.

It is one more logistic head, over the judge's probability and the claim's words. docs/run-files.md
describes its file. A change to the signals needs a new VERSION, and these kept for the old one.
"""

import hashlib
import json
import math
import re
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from typing import Any, Self

from rageval.errors import InputError
from rageval.judges.local.lazy_model import Source
from rageval.judges.local.support import NOT_GIVEN
from rageval.score import Evidence
from rageval.text.words import terms

FORMAT, VERSION = "rageval-adaptation", 1
SIGNALS = {
    "odds": (0, 2.5),
    "words_found": (0.7, 0.25),
    "words_in_passage": (0.6, 0.25),
    "pairs_found": (0.3, 0.3),
    "new_words": (0.7, 0.7),
    "length": (2, 0.5),
    "claims": (1, 0.7),
    "contradiction": (0, 0.3),
    "changed_value": (0, 0.4),
    "has_number": (0, 0.5),
    "answers_odds": (0, 2),
    "answers_words_found": (0.7, 0.2),
    "bias": (0, 1),
}
"""Each with its usual value and spread. The judge's own verdict is a weight of 1 on the first."""
BUCKETS = 512
"""A word counts through its hash, so the file holds none of the team's text."""
WIDTH = len(SIGNALS) + BUCKETS
_LARGEST_FILE = 1 << 20


def features(verdicts: Sequence[Evidence], passages: Sequence[str], question: str | None) -> Any:
    """A row of numbers for each claim of one answer."""
    import numpy as np

    shown = terms(" ".join(passages))
    there, pairs, asked = set(shown), set(pairwise(shown)), set(terms(question or ""))
    claims = [terms(each.text) for each in verdicts]
    odds = [_log_odds(each.probability or 0) for each in verdicts]
    whole = fmean(odds), _share([term for each in claims for term in each], there)
    rows = np.zeros((len(verdicts), WIDTH))
    for row, verdict, words, own_odds in zip(rows, verdicts, claims, odds, strict=True):
        clash = re.search(r"contradiction (\d\.\d+)", verdict.reason or "")
        values = (
            own_odds,
            _share(words, there),
            _share(words, set(terms(verdict.passage or ""))),
            _share(list(pairwise(words)), pairs),
            math.log1p(sum(each not in there and each not in asked for each in words)),
            math.log1p(len(words) or 1),
            math.log(len(verdicts)),
            float(clash[1]) if clash else 0,
            NOT_GIVEN in (verdict.reason or ""),
            any(each[0].isdigit() for each in words),
            *whole,
            1,
        )
        scaled = zip(values, SIGNALS.values(), strict=True)
        row[: len(SIGNALS)] = [(value - usual) / spread for value, (usual, spread) in scaled]
        for word in set(words):
            row[len(SIGNALS) + zlib.crc32(f"{word}{word in there}".encode()) % BUCKETS] += 1
    return rows


@dataclass(frozen=True)
class Adaptation:
    """`heads` names the judge's weights that it was fitted on top of."""

    weights: tuple[float, ...]
    heads: str

    @property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps(self.weights).encode()).hexdigest()[:12]

    def applied(
        self, verdicts: Sequence[Evidence], passages: Sequence[str], question: str | None
    ) -> list[Evidence]:
        totals = features(verdicts, passages, question) @ self.weights * SIGNALS["odds"][1]
        chances = (round(1 / (1 + math.exp(-max(min(each, 30), -30))), 4) for each in totals)
        return [
            replace(
                each,
                verdict=chance >= 0.5,
                probability=chance,
                reason=f"{each.reason}; {each.probability:.2f} before adapting",
                judge=f"{each.judge}, adapted",
            )
            if each.passage
            else each
            for each, chance in zip(verdicts, chances, strict=True)
        ]

    def dumps(self, figures: Mapping[str, float]) -> str:
        stored = {"format": FORMAT, "version": VERSION, "heads": self.heads, **figures}
        stored |= {"signals": dict(zip(SIGNALS, self.weights, strict=False))}
        return json.dumps(stored | {"words": self.weights[len(SIGNALS) :]}) + "\n"

    @classmethod
    def load(cls, path: Source) -> Self:
        try:
            with Path(path).expanduser().open(encoding="utf-8-sig") as file:
                stored = json.loads(file.read(_LARGEST_FILE))
            is_later = stored["format"] == FORMAT and stored["version"] > VERSION
            if not is_later:
                weights = (*(stored["signals"][name] for name in SIGNALS), *stored["words"])
                if len(weights) == WIDTH and all(abs(each) < 1e6 for each in weights):
                    return cls(tuple(map(float, weights)), str(stored["heads"]))
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}.") from None
        except (ValueError, LookupError, TypeError, RecursionError):
            is_later = False
        if is_later:
            raise InputError(f"{path} was written by a later rageval. Upgrade to read it.")
        raise InputError(f"{path} is no adaptation. `rageval calibrate RUN --fit FILE` writes one.")


def _log_odds(chance: float) -> float:
    chance = min(max(chance, 0.002), 0.998)
    return math.log(chance / (1 - chance))


def _share(items: Sequence[Any], among: set[Any]) -> float:
    return sum(each in among for each in items) / (len(items) or 1)
