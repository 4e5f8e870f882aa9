"""Trains the local judge's adapters: adapters.py TRAINING_FOLDER WORK_FOLDER [MODEL ...].

It takes about two hours on two cores. What it has done is kept in the work folder, so the same
command goes on after a stop. Then run benchmarks/fit.py, for the heads.
"""

import argparse
import pickle
from importlib.resources import files
from pathlib import Path

from examples import HERE, PUBLIC, grounding_examples
from lora import Trainer
from rageval.judges.local.tiers import TIER
from relevance import relevance_examples

# For each model, the lowest layer that is adapted, and the learning rate.
RECIPES = {"english": (4, 3e-4), "multilingual": (4, 3e-4), "relevance": (2, 5e-4)}


def _kept(path, make, *arguments):
    if not path.exists():
        path.write_bytes(pickle.dumps(make(*arguments)))
    return pickle.loads(path.read_bytes())


def _groups(model, folder, work):
    if model == "relevance":
        return _kept(work / "relevance.pickle", relevance_examples, folder)
    language = "en" if model == "english" else "zh"
    names = [name for name in PUBLIC if name.endswith("_zh") == (language == "zh")]
    names += sorted(path.stem for path in HERE.glob(f"twins/{language}_*.jsonl"))
    sets = (_kept(work / f"{name}.pickle", grounding_examples, folder, name) for name in names)
    return [group for groups in sets for group in groups]


def train(model, folder, work):
    trainer = Trainer(TIER[model], *RECIPES[model])
    trainer.train(_groups(model, folder, work), work / f"{model}.checkpoint")
    trainer.save(files("rageval.judges.local") / TIER[model]["adapter"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("work", type=Path)
    parser.add_argument("models", nargs="*", default=list(RECIPES))
    arguments = parser.parse_args()
    arguments.work.mkdir(exist_ok=True)
    for model in arguments.models:
        train(model, arguments.folder, arguments.work)
