"""Embeddings of texts, from the hidden states of a model in this process."""

from collections.abc import Sequence
from typing import Any

from thinkworth.backends.local import weights
from thinkworth.backends.protocol import Model
from thinkworth.errors import ThinkworthError, option
from thinkworth.records import Mode

MAX_TOKENS = 2048


class HiddenStates:
    """A generative model's state at the last token of its prompt, or an encoder's mean state."""

    def __init__(self, name: str, layer: int) -> None:
        self._model, self._tokenizer = weights.load(name, "AutoModel")
        self._layer, self._max_tokens = layer, min(MAX_TOKENS, self._tokenizer.model_max_length)
        layers = self._model.config.get_text_config().num_hidden_layers
        if not -layers - 1 <= layer <= layers:
            raise ThinkworthError(f"there is no {option('layer', layer)}: {name} has {layers}")
        kinds = " ".join(self._model.config.architectures or ())
        generative = self._tokenizer.chat_template or "CausalLM" in kinds or "LMHead" in kinds
        self._steering = weights.steering_for(Model(name), self._tokenizer) if generative else None

    def __call__(self, texts: Sequence[str]) -> Any:
        import torch

        inputs = self._inputs(texts)
        with torch.inference_mode():
            result = self._model(**inputs, output_hidden_states=True)
        states = result.hidden_states[self._layer].float()
        mask = inputs["attention_mask"][..., None]
        pooled = states[:, -1] if self._steering else (states * mask).sum(1) / mask.sum(1)
        return pooled.cpu().numpy()

    def _inputs(self, texts: Sequence[str]) -> Any:
        from thinkworth.backends.local.decoding import left_pad

        if self._steering is None:
            options = {"padding": True, "truncation": True, "max_length": self._max_tokens}
            return self._tokenizer([*texts], return_tensors="pt", **options).to(self._model.device)
        turns = ({"role": "user", "content": text} for text in texts)
        long = self._steering.family.modes[Mode.LONG]
        prompts = [self._steering.prompt([turn], long) for turn in turns]
        rows = self._tokenizer(prompts, add_special_tokens=False)["input_ids"]
        return left_pad([row[-self._max_tokens :] for row in rows], self._model.device)
