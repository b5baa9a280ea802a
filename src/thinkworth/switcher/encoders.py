"""The embedding that a switcher reads, computed in batches and cached."""

import contextlib
import hashlib
import sqlite3
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
from msgspec import Struct

from thinkworth.files.storage import cache_dir
from thinkworth.switcher.pairs import Floats

BATCH = 16


class Embedding(Struct, frozen=True):
    """Which embedding a switcher was trained on."""

    model: str
    layer: int = -1
    url: str | None = None


class Encoder:
    def __init__(self, embedding: Embedding, *, is_saved: bool = False) -> None:
        """``is_saved`` says that it was read from a folder, so its address gets no key."""
        self.embedding, self._is_saved = embedding, is_saved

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
        return np.asarray(self._source(texts), np.float32)

    @cached_property
    def _source(self) -> Callable[[Sequence[str]], Any]:
        from thinkworth.backends.http import embeddings
        from thinkworth.backends.local.hidden_states import HiddenStates

        chosen = self.embedding
        if chosen.url is None:
            return HiddenStates(chosen.model, chosen.layer)
        return partial(embeddings.embed, chosen.url, chosen.model, is_saved=self._is_saved)
