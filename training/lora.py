"""Trains a low-rank adapter on two cores. A run that is stopped goes on from its last save."""

import random
import re
import time

import numpy as np
import torch
import transformers
from torch import nn

from rageval.judges.local.runtimes.torch.deberta import FastDeberta, applies_to

_RANK, _SCALE = 16, 2.0
_TOKENS_A_STEP, _LONGEST, _SMOOTHING = 1600, 224, 0.02
# Not the queries and keys: DeBERTa's also project the positions, which are computed only once.
_ADAPTED = re.compile(r"layer\.(\d+)\..*(value|value_proj|dense)$|(pooler|classifier)\.dense$")
_TYPE = torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


class _Adapted(nn.Module):
    def __init__(self, frozen):
        super().__init__()
        self.frozen = frozen
        self.down = nn.Parameter(
            torch.randn(_RANK, frozen.in_features) / frozen.in_features**0.5 / 2
        )
        self.up = nn.Parameter(torch.zeros(frozen.out_features, _RANK))

    def forward(self, states):
        change = states @ self.down.T.to(_TYPE) @ (_SCALE * self.up.T).to(_TYPE)
        return self.frozen(states) + change


class Trainer:
    """Adapts the layers from `lowest` up. `model` is an entry of tiers.toml."""

    def __init__(self, model, lowest, rate):
        torch.manual_seed(0)
        source, pinned = model["source"], {"revision": model["revision"]}
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(source, **pinned)
        network = transformers.AutoModelForSequenceClassification.from_pretrained(
            source, dtype=_TYPE, **pinned
        )
        self._network, self._adapted = network.eval().requires_grad_(False), nn.ModuleDict()
        for name, module in list(network.named_modules()):
            if (found := _ADAPTED.search(name)) and int(found[1] or lowest) >= lowest:
                self._adapted[name.replace(".", "/")] = adapted = _Adapted(module)
                network.set_submodule(name, adapted)
        self._fast = FastDeberta(network) if applies_to(network.config) else None
        self._own = [each for each in network.parameters() if each.requires_grad]
        self._rate, self._optimiser = rate, torch.optim.AdamW(self._own, rate, weight_decay=0.0)

    def train(self, groups, checkpoint):
        """One pass. The examples of a group share a step."""
        steps, done, losses = self._steps(groups), 0, []
        if checkpoint.exists():
            done, own, state = torch.load(checkpoint)
            torch.nn.utils.vector_to_parameters(own, self._own)
            self._optimiser.load_state_dict(state)
        for at in range(done, len(steps)):
            share = (at + 1) / len(steps)
            self._optimiser.param_groups[0]["lr"] = self._rate * min(share / 0.04, 1.05 - share)
            (loss := self._loss(steps[at])).backward()
            nn.utils.clip_grad_norm_(self._own, 1.0)
            self._optimiser.step()
            self._optimiser.zero_grad()
            losses.append(loss.item())
            if len(losses) == 25 or share == 1:
                own = torch.nn.utils.parameters_to_vector(self._own).detach()
                torch.save((at + 1, own, self._optimiser.state_dict()), f"{checkpoint}.new")
                checkpoint.with_name(f"{checkpoint.name}.new").replace(checkpoint)
                print(
                    time.strftime("%X"),
                    f"{at + 1}/{len(steps)} loss {np.mean(losses):.3f}",
                    flush=True,
                )
                losses = []

    def save(self, path):
        """Each adapted weight gains `up @ down`."""
        arrays = {}
        for name, each in self._adapted.items():
            for part, value in (("down", each.down), ("up", _SCALE * each.up)):
                arrays[f"{name.replace('/', '.')}.{part}"] = value.detach().half().numpy()
        np.savez(path, **arrays)

    def _steps(self, groups):
        """Groups of like length go together, in a random order."""
        draws, sized = random.Random(0), []
        for group in groups:
            pairs = [pair for example in group for pair in example.pairs]
            width = max(map(len, self._tokenizer(pairs)["input_ids"]))
            if width <= _LONGEST:
                sized.append((-(-width // 8) * 8, draws.random(), len(pairs), group))
        steps, count = [[]], 0
        for width, _, size, group in sorted(sized):
            if steps[-1] and (count + size) * width > _TOKENS_A_STEP:
                steps, count = [*steps, []], 0
            steps[-1] += group
            count += size
        draws.shuffle(steps)
        return steps

    def _loss(self, examples):
        pairs = [pair for example in examples for pair in example.pairs]
        batch = self._tokenizer(pairs, padding=True, pad_to_multiple_of=8, return_tensors="pt")
        logits = (self._fast(batch) if self._fast else self._network(**batch).logits).float()
        if logits.shape[1] == 1:
            each = nn.functional.logsigmoid(logits[:, 0])
        else:
            each = logits.log_softmax(1)[:, self._network.config.label2id["entailment"]]
        parts = each.split([len(example.pairs) for example in examples])
        yes = torch.stack([part.sum() for part in parts]).clamp(max=-1e-6)
        wanted = torch.tensor([abs(example.supported - _SMOOTHING) for example in examples])
        return -(wanted * yes + (1 - wanted) * torch.log(-torch.expm1(yes))).mean()
