"""The invented documents of the apps under test, and a check against what a model received."""

from dataclasses import dataclass, field

DOCUMENTS = [
    "The Orrin tower was built in 1902 from red brick.",
    'The Orrin tower is 58 metres tall.\n\nIts bell is called "Long Tom".',
    "A ticket for the Selby tram costs 4 crowns.",
    "松溪博物馆每周三闭馆。",
    "The Selby tram runs every ten minutes & stops at <Market>.",
]
CRATES = [f"Crate {number:02} of the ledger holds lanterns." for number in range(70)]
QUESTION, ANSWER = "When was the Orrin tower built?", "It was finished in 1902."


@dataclass
class Expected:
    """`prompt` is what the answering model received. The contexts are read from it."""

    prompt: str
    question: str = QUESTION
    answer: str = ANSWER
    history: list = field(default_factory=list)
    rewritten_question: str | None = None
    passages: list = field(default_factory=lambda: DOCUMENTS + CRATES)
    header: str = ""
    """The metadata that is shown above each."""

    def check(self, sample):
        shown = sorted(
            (text for text in self.passages if text in self.prompt), key=self.prompt.find
        )
        shown = [self.header + text for text in shown]
        assert shown, "the model was shown no document"
        assert [str(context) for context in sample.contexts] == shown, (sample.contexts, shown)
        assert (sample.question, sample.answer) == (self.question, self.answer), sample
        assert [tuple(turn) for turn in sample.history] == self.history, sample
        assert sample.rewritten_question == self.rewritten_question, sample
        assert not sample.contexts_joined
