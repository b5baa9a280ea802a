"""A trained switcher, and its folder of JSON and safetensors.

switcher = Switcher.load("switchers/qwen3")
switcher.decide("What is 6 times 7?")      # Mode.SHORT
"""

import hashlib
import math
import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import msgspec
from msgspec import Struct
from safetensors import SafetensorError

from thinkworth.errors import ThinkworthError
from thinkworth.files.storage import draft_of, occupied, replacing_folder
from thinkworth.records import Mode
from thinkworth.switcher.encoders import Embedding, Encoder
from thinkworth.switcher.predictor import WEIGHTS, Predictor
from thinkworth.version import __version__

FORMAT = 1
RECORD = "switcher.json"
_PARTS = (WEIGHTS, "terms.json", "encoder")
"""What the methods save. Another method's leftovers would change the digest."""


class Record(Struct, kw_only=True):
    format_version: int = FORMAT
    thinkworth_version: str = __version__
    method: str
    model: str
    """The model whose replies it learned from."""
    family: str | None
    features: list[str]
    embedding: Embedding | None
    threshold: float
    settings: dict[str, Any]
    validation: dict[str, float | None]
    prompts: list[str]
    """The prompts of its runs. It learned from bare problems, so it takes these off a text."""
    tasks: dict[str, int]
    fingerprints: list[str]
    """Of its training problems."""


class Switcher:
    """Says whether a problem is worth thinking about."""

    def __init__(self, record: Record, predictor: Predictor) -> None:
        self.record, self._predictor = record, predictor
        self._folder: Path | None = None
        self.threshold = record.threshold
        """Texts that score at least this think."""

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, threshold: float | None = None) -> Self:
        """Load a switcher's folder. Torch is imported only if its features need it."""
        folder = Path(path)
        if not (folder / RECORD).is_file():
            raise ThinkworthError(f"{folder} is not a switcher; `thinkworth train` makes one")
        if threshold is not None and math.isnan(threshold):
            raise ThinkworthError("the threshold must be a number")
        try:
            data = (folder / RECORD).read_bytes()
            version = msgspec.json.decode(data, type=dict[str, Any]).get("format_version")
            if version != FORMAT:
                raise ValueError(f"format version {version} needs a newer thinkworth")
            record = msgspec.json.decode(data, type=Record)
            switcher = cls(record, _load_predictor(record, folder))
        except (OSError, ValueError, KeyError, SafetensorError, msgspec.DecodeError) as error:
            raise ThinkworthError(f"cannot load the switcher {folder}: {error}") from None
        switcher.threshold = record.threshold if threshold is None else threshold
        switcher._folder = folder.resolve()
        return switcher

    @property
    def uses_a_model(self) -> bool:
        """Whether scoring a text calls an encoder, and so takes far longer than a millisecond."""
        return self.record.method != "ridge" or self.record.embedding is not None

    @property
    def digest(self) -> str | None:
        """A hash that tells these weights from others, once they have been saved."""
        if self._folder is None:
            return None
        sha256 = hashlib.sha256()
        for path in sorted(self._folder.rglob("*.safetensors")):
            with path.open("rb") as file:
                sha256.update(hashlib.file_digest(file, "sha256").digest())
        return sha256.hexdigest()[:16]

    def decide(self, text: str) -> Mode:
        """The mode for a problem: ``"long"`` to think, ``"short"`` not to."""
        return Mode.LONG if self.score(text) >= self.threshold else Mode.SHORT

    def score(self, text: str) -> float:
        """The higher, the more a problem is worth thinking about."""
        return self.scores([text])[0]

    def scores(self, texts: Sequence[str]) -> list[float]:
        bare = [self._unwrap(text) for text in texts]
        return self._predictor.scores(bare).tolist() if bare else []

    def save(self, path: str | os.PathLike[str]) -> None:
        """A switcher that is already at the path is replaced once the new one is whole."""
        folder = Path(path).resolve()
        check_destination(folder)
        with replacing_folder(folder, stale=_PARTS) as draft:
            self._predictor.save(draft)
            record = msgspec.structs.replace(self.record, threshold=self.threshold)
            (draft / RECORD).write_bytes(msgspec.json.format(msgspec.json.encode(record)) + b"\n")
            for weights in draft.rglob("*.safetensors"):  # they are written for their owner alone
                shutil.copymode(draft / RECORD, weights)
        self._folder = folder

    def _unwrap(self, text: str) -> str:
        for prompt in self.record.prompts:
            before, _, after = prompt.partition("{problem}")
            text = text.strip().removeprefix(before.strip()).removesuffix(after.strip())
        return text.strip()


def check_destination(folder: Path) -> None:
    names = {entry.name for entry in folder.iterdir()} if folder.is_dir() else set()
    interrupted = draft_of(folder).exists() and names <= set(_PARTS)
    if folder.is_file() or (names and RECORD not in names and not interrupted):
        raise occupied(folder)


def _load_predictor(record: Record, folder: Path) -> Predictor:
    from thinkworth.switcher import bert, mlp, ridge

    encoder = Encoder(record.embedding, is_saved=True) if record.embedding else None
    if record.method == "ridge":
        return ridge.GainPerToken.load(folder, encoder)
    if record.method == "thinkswitcher" and encoder:
        return mlp.Network.load(folder, encoder)
    if record.method == "bert":
        return bert.FineTuned.load(folder)
    raise ValueError(f"the method {record.method!r} needs a newer thinkworth")
