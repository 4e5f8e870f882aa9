import os
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import partial
from typing import Any

from pydantic import BaseModel, ConfigDict

from rageval.connectors.base import PAGE, Connector, Listed
from rageval.connectors.notes import SOURCE, Note, settled_by
from rageval.errors import InputError, require
from rageval.sample import Sample
from rageval.traces import otlp
from rageval.traces.span import Span


class _Assessment(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    name: str
    metadata: dict[str, str] | None = None


class _Info(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    trace_id: str
    trace_metadata: dict[str, str]
    assessments: list[_Assessment]


class MLflow(Connector):
    """MLflow 3, at MLFLOW_TRACKING_URI, or by your own `MlflowClient` as `client`.

    The `project` is an experiment's name, by default MLFLOW_EXPERIMENT_NAME. A score is feedback
    on a trace.
    """

    _name = "MLflow"

    def __init__(self, project: str | None = None, *, client: Any = None) -> None:
        super().__init__(project or os.environ.get("MLFLOW_EXPERIMENT_NAME") or "Default")
        self._mlflow = require("mlflow", "mlflow", "MLflow")
        if client is None and not self._mlflow.is_tracking_uri_set():
            raise InputError("Set MLFLOW_TRACKING_URI to MLflow's address.")
        self._client = client or self._mlflow.MlflowClient()
        # Its public `log_feedback` goes by the global address, and not by a client's.
        self._tracing = require("mlflow.tracing.client", "mlflow", "MLflow").TracingClient(
            self._client.tracking_uri
        )

    def _listed(self, since: datetime, until: datetime) -> Iterator[Listed]:
        experiment = self._ask(partial(self._client.get_experiment_by_name, self.project))
        if experiment is None:
            raise InputError(f"MLflow has no experiment '{self.project}'.")
        start, end = (round(each.timestamp() * 1000) for each in (since, until))

        def page(token: str | None) -> tuple[list[_Info], str | None]:
            found = self._client.search_traces(
                locations=[experiment.experiment_id],
                filter_string=f"timestamp_ms >= {start} AND timestamp_ms <= {end}",
                order_by=["timestamp_ms ASC"],
                max_results=PAGE,
                page_token=token,
                include_spans=False,
            )
            return [_Info.model_validate(each.info) for each in found], found.token

        token = None
        while True:
            infos, token = self._ask(partial(page, token))
            for info in infos:
                session = info.trace_metadata.get("mlflow.trace.session")
                yield Listed(info.trace_id.removeprefix("tr-"), session)
            if not token:
                return

    def _spans(self, trace_ids: Sequence[str], since: datetime) -> Iterable[list[Span]]:
        def read(trace_id: str) -> list[Span]:
            if self._tracing.get_trace_info(f"tr-{trace_id}").state == "IN_PROGRESS":
                return []
            return self._of_trace(trace_id)

        return (self._ask(partial(read, each)) for each in trace_ids)

    def _of_trace(self, trace_id: str) -> list[Span]:
        trace = self._client.get_trace(f"tr-{trace_id}", display=False)
        return list(otlp.from_json(trace.to_dict())) if trace.data.spans else []

    def _assessments(self, trace_id: str | None) -> set[tuple[str, str]]:
        info = _Info.model_validate(self._tracing.get_trace_info(f"tr-{trace_id}"))
        return settled_by((each.name, each.metadata) for each in info.assessments)

    def _settled(self, samples: Sequence[Sample]) -> set[tuple[str, str]]:
        traces = {each.trace_id for each in samples}
        return {pair for each in traces for pair in self._ask(partial(self._assessments, each))}

    def _write(self, notes: Sequence[Note]) -> None:
        there = self._assessments(notes[0].trace_id)  # MLflow makes the ids, and would keep both
        entities = self._mlflow.entities
        for note in (each for each in notes if (each.span_id, each.name) not in there):
            kind = "LLM_JUDGE" if "LLM" in note.metadata["method"] else "CODE"
            feedback = entities.Feedback(
                name=note.name,
                value=note.value,
                rationale=note.explanation,
                source=entities.AssessmentSource(kind, SOURCE),
                metadata=note.metadata,
            )
            self._tracing.log_assessment(f"tr-{note.trace_id}", feedback)
