"""A faster forward pass for DeBERTa-v3 classifiers, with the same weights and results.

transformers projects all 512 relative positions in every layer of every call, scores each token
against all of them, and gathers the few that apply. Here they are projected once, only the
distances that occur are scored, and a strided view stands in for the gather. The last layer is
computed for the first token alone, since the classifier reads no other.
"""

import math
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention


def applies_to(config: Any) -> bool:
    return bool(
        config.model_type == "deberta-v2"
        and getattr(config, "share_att_key", False)
        and config.relative_attention
        and sorted(config.pos_att_type or ()) == ["c2p", "p2c"]
        and getattr(config, "position_buckets", 0) > 0
        and not getattr(config, "conv_kernel_size", 0)
    )


class FastDeberta:
    def __init__(self, network: Any) -> None:
        self._network = network
        self._heads: int = network.config.num_attention_heads
        self._scale = 1 / math.sqrt(3 * network.config.hidden_size / self._heads)
        encoder = network.deberta.encoder
        self._buckets: int = encoder.position_buckets
        self._longest: int = encoder.max_relative_positions
        with torch.no_grad():
            positions = encoder.get_rel_embedding()[None]
            self._positions = [
                [
                    self._by_head(project(positions))[:, 0] * self._scale
                    for project in (layer.attention.self.key_proj, layer.attention.self.query_proj)
                ]
                for layer in encoder.layer
            ]

    def __call__(self, batch: dict[str, Tensor]) -> Tensor:
        """The classifier's logits."""
        mask = batch["attention_mask"]
        body = self._network.deberta
        states = body.embeddings(batch["input_ids"], batch.get("token_type_ids"), mask=mask)
        padding = ((1 - mask) * -1e4).to(states.dtype)[None, :, None, :]
        rows = self._position_rows(mask.shape[1]).to(mask.device)
        for layer, (position_keys, position_queries) in zip(
            body.encoder.layer, self._positions, strict=True
        ):
            attention = layer.attention.self
            keys = self._by_head(attention.key_proj(states))
            values = self._by_head(attention.value_proj(states))
            if layer is body.encoder.layer[-1]:
                states = states[:, :1]
            queries = self._by_head(attention.query_proj(states))
            count = states.shape[1]
            bias = _by_distance(queries, position_keys[:, rows.flip(0)], shift=0) + padding
            bias += _by_distance(keys, position_queries[:, rows], shift=1).mT[:, :, :count]
            mixed = scaled_dot_product_attention(queries, keys, values, bias, scale=self._scale)
            states = layer.attention.output(mixed.permute(1, 2, 0, 3).flatten(2), states)
            states = layer.output(layer.intermediate(states), states)
        logits: Tensor = self._network.classifier(self._network.pooler(states))
        return logits

    def _by_head(self, states: Tensor) -> Tensor:
        """(batch, tokens, hidden) as (heads, batch, tokens, head size)."""
        return states.view(*states.shape[:2], self._heads, -1).permute(2, 0, 1, 3)

    def _position_rows(self, width: int) -> Tensor:
        """The row of the position table for each distance from -width to width - 1."""
        distance = torch.arange(-width, width)
        exact = self._buckets // 2
        size = distance.abs().clamp(min=1)
        growth = torch.log(size / exact) / math.log((self._longest - 1) / exact)
        far = (torch.ceil(growth * (exact - 1)) + exact).long() * distance.sign()
        bucket = torch.where(size <= exact, distance, far)
        return (bucket + self._buckets).clamp(0, 2 * self._buckets - 1)


def _by_distance(vectors: Tensor, table: Tensor, shift: int) -> Tensor:
    """result[..., i, j] is vectors[..., i] times table[width - 1 + shift - i + j]."""
    heads, batch, count, _ = vectors.shape
    span = table.shape[1]
    scores = torch.bmm(vectors.flatten(1, 2), table.mT)
    strides = (batch * count * span, count * span, span - 1, 1)
    return scores.as_strided((heads, batch, count, span // 2), strides, span // 2 - 1 + shift)
