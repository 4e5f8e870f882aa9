"""What the entailment models are trained on: the pairs that the local judge has them read."""

import asyncio
import copy
import gzip
import json
import random
from pathlib import Path
from typing import NamedTuple

from rageval.calls.gateway import Gateway
from rageval.judges import Inquiry, LocalJudge
from rageval.score import Evidence
from rageval.text.claims import split
from rageval.text.words import terms

HERE = Path(__file__).parent
# The most examples from each public set, half of them supported. No other set is trained on.
PUBLIC = {
    "finegrained_rlhf": 700,
    "factcheck_gpt": 700,
    "factcg": 500,
    "wice_chunks": 500,
    "fever_symmetric": 500,
    "squad2_answers": 1200,
    "infotabs": 1000,
    "cmrc2018_swaps_zh": 900,
    "drcd_swaps_zh": 400,
    "pawsx_zh": 400,
    "uhgeval_zh": 250,
}
_COVERED, _ALSO_NARROW, _MOST_PAIRS = 0.5, 0.3, 3


class Example(NamedTuple):
    """All of its pairs are supported, or else at least one is not."""

    pairs: list[tuple[str, str]]
    supported: bool


class Claim(NamedTuple):
    span: tuple[int, int]
    narrow: tuple[str, str]
    wide: tuple[str, str]


def read_lines(path):
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return [json.loads(line) for line in data.splitlines()]


class _Listener(LocalJudge):
    """Notes what an entailment model would be asked, in place of running it."""

    async def _entail(self, inquiry, model, premise, claim):
        self.heard.append((premise, claim))
        return 0.0, 0.0

    async def _likeness(self, inquiry, text, others):
        return await super()._likeness(inquiry, text, others) if self.by_meaning else []

    def _evidence(self, claim, readings, judge):
        return Evidence(claim.text)

    async def claims(self, inquiry, contexts, answer):
        claims, found, own = split(answer, inquiry.question or ""), [], copy.copy(self)
        for claim in claims:
            own.heard = []
            await own._verdicts(inquiry, [claim], contexts, is_reply=len(claims) == 1)
            if own.heard:
                found.append(Claim(claim.span, own.heard[0], own.heard[:2][-1]))
        return found


def _share(pair):
    own = set(terms(pair[1]))
    return len(own.intersection(terms(pair[0]))) / max(len(own), 1)


async def _twins(listener, path, draws):
    """Each group holds a right sentence and its twin, which are trained on side by side."""
    cases = read_lines(path)

    async def read(case):
        asked = Inquiry(case["question"], Gateway()), case["contexts"]
        sentences = [each for twin in case["twins"] for each in twin]
        return await asyncio.gather(*(listener.claims(*asked, each) for each in sentences))

    for found in await asyncio.gather(*map(read, cases)):
        for before, faulty in zip(found[::2], found[1::2], strict=True):
            said = [{claim.wide[1] for claim in each} for each in (before, faulty)]
            wrong = [claim for claim in faulty if claim.wide[1] not in said[0]]
            right = [claim for claim in before if claim.wide[1] not in said[1]] or before[:1]
            if not (right and 0 < len(wrong) <= _MOST_PAIRS):
                continue
            # The narrow premise will do for a right claim only if the wide one adds no word of it.
            enough = all(_share(each.narrow) >= _share(each.wide) > 0.3 for each in right)
            side = "narrow" if enough and draws.random() < _ALSO_NARROW else "wide"
            yield [
                Example([getattr(each, side) for each in claims], label)
                for claims, label in ((right[:_MOST_PAIRS], True), (wrong, False))
            ]


async def _public(listener, folder, name, draws):
    rows = read_lines(Path(folder) / "grounding" / f"{name}.jsonl.gz")
    draws.shuffle(rows)
    # Every faithful row of UHGEval is a copy of a sentence, which would teach only that.
    room = {True: 0 if name == "uhgeval_zh" else PUBLIC[name] // 2}
    room[False] = PUBLIC[name] - room[True]
    for row in rows:
        if not room[label := row["faithful"]]:
            continue
        inquiry = Inquiry(row["question"], Gateway())
        claims = await listener.claims(inquiry, row["contexts"], row["answer"])
        if spans := row.get("unsupported_spans"):
            claims = [c for c in claims if any(a < c.span[1] and c.span[0] < b for a, b in spans)]
        pairs = [claim.wide for claim in claims]
        # In a long page, the evidence for a right claim may lie outside the premise.
        is_long = sum(map(len, row["contexts"])) > 1500
        if label and is_long and any(_share(pair) < _COVERED for pair in pairs):
            continue
        if 0 < len(pairs) <= _MOST_PAIRS:
            room[label] -= 1
            yield [Example(pairs, label)]


def grounding_examples(folder, name):
    """Groups of examples from a public set in `folder`, or from a file of twins/."""

    async def gather():
        listener, draws = _Listener(), random.Random(name)
        listener.by_meaning = name not in PUBLIC  # whole web pages would take hours
        if name in PUBLIC:
            return [each async for each in _public(listener, folder, name, draws)]
        return [each async for each in _twins(listener, HERE / "twins" / f"{name}.jsonl", draws)]

    return asyncio.run(gather())
