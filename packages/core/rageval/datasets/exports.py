"""Other tools' exports: how each is known, and where its names would mislead."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from rageval.datasets.names import tidy


@dataclass(frozen=True)
class Export:
    """A file is this export if it has every column of one of the `marks`."""

    name: str
    marks: tuple[str, ...]
    fields: Mapping[str, str] = field(default_factory=dict)
    """A column or a path for each field that the names alone would not give."""
    fallbacks: Mapping[str, str] = field(default_factory=dict)
    """The same, if no column names the field."""
    ignored: tuple[str, ...] = ()
    rows: str | None = None
    """Where the rows are in a whole JSON file."""
    outputs_are_gold: bool = False
    quotes_text: bool = False
    """Its CSV files hold even plain text as JSON."""


_BEDROCK = {
    "question": "(prompt || inputRecord.prompt).content[].text",
    "ground_truth": "(referenceResponses || inputRecord.referenceResponses)[].content[].text",
    "reference_contexts": "(referenceContexts || inputRecord.referenceContexts)[].content[].text",
    "answer": "output.text",
    "contexts": "not_null(output.retrievedPassages, output.retrievedResults).retrievalResults",
}
_PROMPTFOO_GOLD = (
    "testCase.assert[?contains(['factuality', 'model-graded-factuality', 'similar', 'equals', "
    "'context-recall'], type) && type(value) == 'string' && !contains(value, '{{')].value | [0]"
)
_PHOENIX_IDS = {"span_id": "context.span_id", "trace_id": "context.trace_id"}

EXPORTS = (
    Export(
        "Bedrock", ("prompt.content", "inputRecord output"), _BEDROCK, ignored=("prompt", "output")
    ),
    Export(
        "promptfoo",
        ("vars testIdx", "vars response.output", "testCase response"),
        {"answer": "response.output"},
        {
            "question": "testCase.vars.query || testCase.vars.question",
            "ground_truth": _PROMPTFOO_GOLD,
        },
        ignored=("prompt",),
        rows="results.results",
    ),
    Export("promptfoo", ("__expected", "__expected1"), ignored=("__expected", "__expected1")),
    Export(
        "DeepEval",
        ("input actual_output", "input expected_output context", "input retrieval_context"),
        {"reference_contexts": "context"},
        rows="not_null(testRunData, @).[testCases, conversationalTestCases][]",
    ),
    Export(
        "Phoenix",
        ("context.span_id", "document_position reference"),
        {"contexts": "reference", **_PHOENIX_IDS},
        {"contexts": '"attributes.retrieval.documents"'},
    ),
    Export(
        "RAGFlow", ("reference.chunks", "data.reference.chunks"), {"contexts": "reference.chunks"}
    ),
    Export("Dify", ("retriever_resources", "metadata.retriever_resources"), ignored=("inputs",)),
    Export("Dify", ("workflow_id outputs",)),
    Export("RAGChecker", ("query_id gt_answer",)),
    Export("LlamaIndex", ("query_by", "reference_answer_by")),
    Export("MLflow", ("inputs expectations", "request response", "trace_id assessments")),
    Export("Azure", ("inputs.query inputs.response", "inputs.query line_number")),
    Export(
        "LangSmith",
        ("run_type", "execution_time example_id", "dotted_order", "reference_example_id"),
    ),
    Export(
        "Langfuse",
        ("input sessionId", "input output timestamp", "input datasetId"),
        quotes_text=True,
    ),
    Export(
        "a LangSmith or Phoenix data set",
        (
            "dataset_id",
            "dataset_name outputs",
            "example_id input output",
            "example_id inputs",
            "metadata.dataset_split",
        ),
        outputs_are_gold=True,
    ),
)


def export_of(columns: Collection[Any]) -> Export | None:
    present = set(map(tidy, columns))
    for export in EXPORTS:
        if any(present.issuperset(map(tidy, mark.split())) for mark in export.marks):
            return export
    return None
