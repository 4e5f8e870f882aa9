"""What the user asked and said before, when the request's input does not name it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from rageval.traces import inputs
from rageval.traces.messages import messages
from rageval.traces.payloads import leaves, mapping
from rageval.traces.replies import prompt_text
from rageval.traces.shown import letters
from rageval.traces.span import Message, Step


@dataclass
class Conversation:
    """`answering` is the model call that wrote the answer from `contexts`."""

    root: Step
    calls: Sequence[Step]
    retrievals: Sequence[Step]
    answering: Step | None
    contexts: Sequence[str]

    def question(self) -> str | None:
        """From the surest kind of clue that points to a single text."""
        return next((clue.pop() for clue in self._clues() if len(clue) == 1), None)

    def history(self, question: str) -> list[Message]:
        if self.answering is None:
            return []
        # A chat call keeps the turns that the completion call inside it has run together.
        prompt = max(
            (step.prompt for step in (self.answering, *self.answering.ancestors())), key=len
        )
        start = self.answering.span.start
        drafts = {call.reply for call in self.calls if call.reply and call.span.end <= start}
        turns = list(prompt)
        if Message("user", question) not in turns:
            turns = list(takewhile(lambda m: m.role != "assistant" or m.text not in drafts, turns))
        asked = [at for at, each in enumerate(turns) if each == Message("user", question)]
        earlier = turns[: asked[-1]] if asked else inputs.before_last_question(turns)
        if not any(each.role == "assistant" for each in earlier):
            return []
        examples = self._examples()
        earlier = [each for each in earlier if each.role != "tool" and each.text not in examples]
        said = [each for each in earlier if each.role == "assistant" or not self._has_context(each)]
        return said if any(each.role == "assistant" and each.text for each in said) else []

    def rewritten(self, question: str, *, has_history: bool) -> str | None:
        # An agent searches by keywords, which are no wording of the question.
        queries = {step.query for step in self.retrievals if not step.inside("tool")}
        query = queries.pop() if len(queries) == 1 else None
        if query and query != question and (has_history or self._a_model_wrote(query)):
            return query
        return None

    def _clues(self) -> Iterator[set[str]]:
        steps = list(self.root.walk())
        prompt = prompt_text(self.answering) if self.answering else ""
        given = {text for text in inputs.texts_in(self.root.input) if not self._a_model_wrote(text)}
        queries = {step.query for step in self.retrievals if step.query and not step.inside("tool")}
        # An input that was searched for, or else the only input.
        yield given & queries
        if all(text in prompt for text in given):
            yield given
        # What an agent was last told before it first acted.
        first = next((call for call in self.calls if not call.inside("tool", "retriever")), None)
        if first and (first.calls_tools or any(step.kind == "tool" for step in steps)):
            yield set([each.text for each in first.prompt if each.role == "user"][-1:])
        # A template's variable, a search, or a turn of its own, unless a model rewrote it.
        outer = (step for step in steps if not step.inside("tool", "retriever"))
        variables = {inputs.question_in(step.variables) or "" for step in outer}
        is_known = self.contexts or not self.retrievals
        last = self.answering.prompt[-1:] if self.answering and is_known else ()
        turns = {each.text for each in last if each.role == "user" and not self._has_context(each)}
        for texts in (variables, {query for query in queries if query in prompt}, turns):
            yield {text for text in texts if text and not self._a_model_wrote(text)}

    def _examples(self) -> set[str]:
        """The turns that a template has of its own, as examples for the model."""
        found = set()
        for step in self.root.walk():
            if "PromptTemplate" in step.span.name:
                given = letters(" ".join(str(value) for _, value in leaves(step.input)))
                made = messages(mapping(step.output).get("messages", step.output))
                found |= {each.text for each in made if letters(each.text) not in given}
        return found

    def _a_model_wrote(self, text: str) -> bool:
        return any(call.reply and call.reply.strip() == text.strip() for call in self.calls)

    def _has_context(self, message: Message) -> bool:
        text = letters(message.text)
        return any(letters(context) in text for context in self.contexts)
