from ragas import EvaluationDataset, SingleTurnSample, evaluate
from ragas.metrics import IDBasedContextPrecision, IDBasedContextRecall

samples = [
    SingleTurnSample(retrieved_context_ids=["a", "b", "c", "d"], reference_context_ids=["b", "e"]),
    SingleTurnSample(retrieved_context_ids=[1, 2, 2], reference_context_ids=["2"]),
]
result = evaluate(EvaluationDataset(samples), [IDBasedContextPrecision(), IDBasedContextRecall()])

shown = {
    "same": {
        "scores": result.scores,
        "repr": repr(result),
        "columns": list(result.to_pandas().columns),
        "alone": IDBasedContextRecall().single_turn_score(samples[0]),
    }
}
