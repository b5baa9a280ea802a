"""Embeddings of problems: a model's hidden state in process, or a server's embeddings route."""

import contextlib
import hashlib
import json
import os
import sqlite3
import time
import urllib.error
import urllib.request
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from msgspec import Struct

from thinkworth.analysis.pairs import Floats
from thinkworth.files.storage import cache_dir
from thinkworth.records import Mode, ThinkworthError

BATCH = 16
MOST_TOKENS = 2048


class Embedding(Struct, frozen=True):
    """Which embedding a switcher was trained on."""

    model: str
    layer: int = -1
    url: str | None = None


class Encoder:
    def __init__(self, embedding: Embedding) -> None:
        self.embedding = embedding
        self._url = embedding.url and os.environ.get("THINKWORTH_EMBEDDINGS_URL", embedding.url)

    def embed(self, texts: Sequence[str]) -> Floats:
        """Several texts go through a cache on disk. One alone is live traffic, and is not kept."""
        if len(texts) == 1:
            return np.array(self._compute(texts), float)
        keys = [hashlib.sha256(f"{self._identity} {text!a}".encode()).digest() for text in texts]
        cache_dir().mkdir(parents=True, exist_ok=True)
        with contextlib.closing(sqlite3.connect(cache_dir() / "embeddings.db", timeout=60)) as db:
            db.execute("create table if not exists vectors (key blob primary key, vector blob)")

            def stored(key: bytes) -> Any:
                return db.execute("select vector from vectors where key = ?", (key,)).fetchone()

            new = {key: text for key, text in zip(keys, texts, strict=True) if not stored(key)}
            waiting = sorted(new, key=lambda key: len(new[key]))  # like lengths need no padding
            for start in range(0, len(waiting), BATCH):
                batch = waiting[start : start + BATCH]
                vectors = map(np.ndarray.tobytes, self._compute([new[key] for key in batch]))
                db.executemany(
                    "replace into vectors values (?, ?)", zip(batch, vectors, strict=True)
                )
                db.commit()
            return np.array([np.frombuffer(stored(key)[0], np.float32) for key in keys], float)

    @cached_property
    def _identity(self) -> str:
        """A checkpoint may be replaced under its name, so the cache goes by what it computes."""
        probe = self._compute(["What is 1 + 1?"]).astype(np.float16)
        return f"{self.embedding} {hashlib.sha256(probe.tobytes()).hexdigest()}"

    def _compute(self, texts: Sequence[str]) -> Any:
        vectors = self._ask(self._url, texts) if self._url else self._hidden_states(texts)
        return np.asarray(vectors, np.float32)

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        from thinkworth.backends import weights

        return weights.load(self.embedding.model, "AutoModel")

    def _hidden_states(self, texts: Sequence[str]) -> Any:
        """A generative model's state at the last token of its prompt; an encoder's mean state."""
        model, tokenizer = self._loaded
        import torch

        from thinkworth.backends import weights
        from thinkworth.backends.decoding import left_pad
        from thinkworth.backends.protocol import Model

        layer, config = self.embedding.layer, model.config.get_text_config()
        if not -config.num_hidden_layers - 1 <= layer <= config.num_hidden_layers:
            raise ThinkworthError(f"no --layer {layer}: the model has {config.num_hidden_layers}")
        most = min(MOST_TOKENS, tokenizer.model_max_length)
        kinds = " ".join(model.config.architectures or ())
        generative = bool(tokenizer.chat_template) or "CausalLM" in kinds or "LMHead" in kinds
        if tokenizer.chat_template:
            steering = weights.steering_for(Model(self.embedding.model), tokenizer)
            texts = [
                steering.prompt([{"role": "user", "content": text}], Mode.LONG) for text in texts
            ]
        if generative:
            ids = tokenizer(list(texts), add_special_tokens=not tokenizer.chat_template)[
                "input_ids"
            ]
            inputs = left_pad([row[-most:] for row in ids], model.device)
        else:
            options = {"padding": True, "truncation": True, "max_length": most}
            inputs = tokenizer(list(texts), return_tensors="pt", **options).to(model.device)
        with torch.inference_mode():
            states = model(**inputs, output_hidden_states=True).hidden_states[layer].float()
        mask = inputs["attention_mask"][..., None]
        return (states[:, -1] if generative else (states * mask).sum(1) / mask.sum(1)).cpu().numpy()

    def _ask(self, url: str, texts: Sequence[str], tries: int = 5) -> list[list[float]]:
        from thinkworth.backends.endpoint import api_key, checked_url, redact
        from thinkworth.backends.wire import error_message

        body = json.dumps({"model": self.embedding.model, "input": list(texts)}).encode()
        headers = {"Content-Type": "application/json"}
        headers |= {"Authorization": f"Bearer {key}"} if (key := api_key()) else {}
        request = urllib.request.Request(f"{checked_url(url)}/embeddings", body, headers)
        try:
            with urllib.request.urlopen(request, timeout=600) as response:
                data = sorted(json.load(response)["data"], key=lambda item: item["index"])
            return [item["embedding"] for item, _ in zip(data, texts, strict=True)]
        except urllib.error.HTTPError as error:
            if tries > 1 and error.code in (429, 500, 502, 503, 504):
                time.sleep(2 ** (3 - tries))
                return self._ask(url, texts, tries - 1)
            cause = f"{error.code} {redact(error_message(error.read()))}"
        except (OSError, ValueError, LookupError, TypeError) as error:
            cause = str(error)
        raise ThinkworthError(f"cannot get embeddings from {url}: {cause}")
