import ast

import pandas as pd
from ragas.dataset_schema import EvaluationDataset

rows = [
    {"user_input": "Where is the café?", "retrieved_contexts": ['On deck "B", aft.', "Open late."]},
    {
        "user_input": "What does a ticket cost?",
        "retrieved_contexts": ["A ticket costs five euros."],
    },
]
dataset = EvaluationDataset.from_list(rows)
dataset.to_jsonl("questions.jsonl")
dataset.to_csv("questions.csv")
frame = pd.read_csv("questions.csv", converters={"retrieved_contexts": ast.literal_eval})

shown = {
    "same": {
        "jsonl": EvaluationDataset.from_jsonl("questions.jsonl").to_list(),
        "csv": EvaluationDataset.from_pandas(frame).to_list(),
        "csv_columns": list(frame.columns),
    }
}
