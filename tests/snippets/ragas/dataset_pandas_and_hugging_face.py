from datasets import Dataset
from ragas import EvaluationDataset

columns = {
    "reference": ["It leaves at nine from Pier 4.", "It costs five euros."],
    "user_input": ["When does the ferry leave?", "What does a ticket cost?"],
    "team": ["timetable", "sales"],
}
dataset = EvaluationDataset.from_hf_dataset(Dataset.from_dict(columns))
frame = dataset.to_pandas()
frame["response"] = ["At nine.", "Six euros."]
answered = EvaluationDataset.from_pandas(frame)
exported = answered.to_hf_dataset()

shown = {
    "same": {
        "features": dataset.features(),
        "columns": list(frame.columns),
        "shape": list(frame.shape),
        "exported_columns": exported.column_names,
        "exported_row": exported[1],
    }
}
