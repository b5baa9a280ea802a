"""Batched sampling with a transformers model.

``generate()`` has one random stream for a whole batch and computes finished rows to the end. Here
each sample has its own stream, and a finished row leaves the batch.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from inspect import signature
from typing import Any

import torch

from thinkworth.backends.protocol import Request
from thinkworth.thinking.modes import Sampling


def best_device() -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def left_pad(prompts: Sequence[list[int]], device: object) -> dict[str, torch.Tensor]:
    """Return model inputs in which every prompt ends in the last column."""
    width = max(map(len, prompts))
    ids = torch.tensor([[0] * (width - len(prompt)) + prompt for prompt in prompts])
    mask = torch.tensor([[0] * (width - len(prompt)) + [1] * len(prompt) for prompt in prompts])
    inputs = {"input_ids": ids, "attention_mask": mask, "position_ids": (mask.cumsum(1) - 1) * mask}
    return {name: tensor.to(str(device)) for name, tensor in inputs.items()}


@dataclass
class Decoding:
    """One sample, as it grows."""

    request: Request
    prompt: list[int]
    tokens: list[int] = field(default_factory=list)
    logprobs: list[float] = field(default_factory=list)
    ended: bool = False
    """The engine also sets this, at a stop string or when nobody waits for the sample."""


@torch.inference_mode()
def decode(model: Any, samples: Sequence[Decoding], stops: set[int]) -> Iterator[bool]:
    """Add a token to each sample that has not ended, and yield, until all have."""
    inputs = left_pad([one.prompt for one in samples], model.device)
    seeds = (one.request.seed for one in samples)
    streams = [None if seed is None else torch.Generator().manual_seed(seed) for seed in seeds]
    live, cache = list(range(len(samples))), None
    # transformers renamed this in the course of version 5.
    cache_name = "cache" if "cache" in signature(model.forward).parameters else "past_key_values"
    while live:
        result = model(**inputs, **{cache_name: cache}, use_cache=True, logits_to_keep=1)
        cache = result[cache_name]
        for at, logits in zip(live, result.logits[:, -1].float().cpu(), strict=True):
            one = samples[at]
            logprobs = logits.log_softmax(-1) if one.request.logprobs else None
            one.tokens.append(sample(logits, one.request.mode.sampling, one.tokens, streams[at]))
            if logprobs is not None:
                one.logprobs.append(float(logprobs[one.tokens[-1]]))
            one.ended |= one.tokens[-1] in stops or len(one.tokens) >= one.request.max_tokens
        yield True

        going = [row for row, at in enumerate(live) if not samples[at].ended]
        rows = torch.tensor(going, dtype=torch.long, device=model.device)
        if len(going) < len(live):
            cache.reorder_cache(rows)
        live = [live[row] for row in going]
        inputs = {
            "input_ids": torch.tensor(
                [samples[at].tokens[-1:] for at in live], device=model.device
            ),
            "attention_mask": torch.nn.functional.pad(
                inputs["attention_mask"][rows], (0, 1), value=1
            ),
            "position_ids": inputs["position_ids"][rows, -1:] + 1,
        }


def sample(
    logits: torch.Tensor, sampling: Sampling, seen: list[int], stream: torch.Generator | None
) -> int:
    if sampling.presence_penalty and seen:
        logits[list(set(seen))] -= sampling.presence_penalty
    if sampling.temperature == 0:
        return int(logits.argmax())
    probabilities = torch.softmax(logits / sampling.temperature, -1)
    if sampling.top_k:
        probabilities, tokens = probabilities.topk(min(sampling.top_k, len(probabilities)))
        probabilities /= probabilities.sum()
    else:
        # Tokens under this floor sum to less than 1 - top_p, so they need not even be sorted.
        likely = (probabilities >= (1 - sampling.top_p) / len(probabilities)).nonzero()[:, 0]
        probabilities, order = probabilities[likely].sort(descending=True)
        tokens = likely[order]
    kept = (probabilities.cumsum(0) - probabilities < sampling.top_p) & (
        probabilities >= sampling.min_p * probabilities[0]
    )
    return int(tokens[torch.multinomial(probabilities * kept, 1, generator=stream)])
