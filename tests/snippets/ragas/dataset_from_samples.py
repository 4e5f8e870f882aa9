from ragas import EvaluationDataset, SingleTurnSample

pairs = [("When does the ferry leave?", "At nine."), ("What does a ticket cost?", "Five euros.")]
samples = [SingleTurnSample(user_input=q, response=a, retrieved_contexts=[a]) for q, a in pairs]
dataset = EvaluationDataset(samples=samples)
head = dataset[:1]

shown = {
    "same": {
        "length": len(dataset),
        "features": dataset.features(),
        "repr": repr(dataset),
        "slice": [type(head).__name__, len(head)],
        "questions": [sample.user_input for sample in dataset],
        "last": dataset[-1].to_dict(),
        "sample_features": dataset[0].get_features(),
        "unset": dataset[0].reference,
        "rows": dataset.to_list(),
        "multi_turn": dataset.is_multi_turn(),
        "sample_type": dataset.get_sample_type().__name__,
    }
}
