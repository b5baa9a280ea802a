"""Fetch a benchmark's rows from the Hugging Face Hub, once."""

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from thinkworth.errors import ThinkworthError, option
from thinkworth.files.storage import cache_dir, replacing_file
from thinkworth.tasks.catalogue import CATALOGUE, Task

HAS_MEDIA = "has_image_or_sound"
"""The column that marks a row whose image or sound was left out of the local copy."""


class UnavailableError(ThinkworthError):
    """A benchmark's data is neither in the data folder nor within reach on the Hub."""


def hub_task(repository: str, settings: dict[str, str]) -> Task:
    """Describe any data set, as in ``hf:ORG/NAME:config=main:split=test``."""
    if not re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", repository):
        raise ThinkworthError(f"hf: takes a data set's id, as in hf:ORG/NAME, not {repository!r}")
    name = ":".join(["hf", repository, *(f"{k}={v}" for k, v in sorted(settings.items()))])
    configs = (settings["config"],) if "config" in settings else ()
    return Task(
        name, repository, settings.get("split", ""), repository.replace("/", "--"), (), configs
    )


def cached_copy(task: Task) -> Path:
    """Return a local JSON Lines copy. Once it exists, neither the network nor datasets is used."""
    source = hashlib.sha256(repr((task.hub, task.configs, task.split)).encode()).hexdigest()[:12]
    path = cache_dir() / "tasks" / f"{task.file}-{source}.jsonl"
    if not path.is_file():
        encode = msgspec.json.Encoder(enc_hook=lambda image: None).encode
        with replacing_file(path) as file:
            file.writelines(encode(row) + b"\n" for row in _download(task))
    return path


def _download(task: Task) -> Iterator[dict[str, Any]]:
    import datasets

    # Offline, datasets still finds its own cache and local folders, and does not retry for minutes.
    was_offline = datasets.config.HF_HUB_OFFLINE
    obstacle = None if Path(task.hub).is_dir() else _obstacle(task.hub)
    datasets.config.HF_HUB_OFFLINE = was_offline or bool(obstacle)
    try:
        for config in task.configs or (None,):
            if task.split and task.name != "liveaops":  # whose split is unconfirmed
                yield from _rows(datasets.load_dataset(task.hub, config, split=task.split))
                continue
            splits = datasets.load_dataset(task.hub, config)
            if len(splits) > 1 and "test" not in splits:
                raise ValueError(f"add :split=NAME, with one of {', '.join(map(str, splits))}")
            yield from _rows(splits["test" if len(splits) > 1 else next(iter(splits))])
    except Exception as error:  # datasets raises a dozen unrelated kinds
        cause = " ".join((obstacle or str(error)).strip().splitlines()[:2])[:300].rstrip(". ")
        advice = (
            f"Pass {option('data_dir')}, or set THINKWORTH_DATA, to read {task.file}.jsonl from "
            "a folder"
        )
        if task.name not in CATALOGUE:
            advice = "A config and a split are named as in hf:ORG/NAME:config=main:split=test"
        raise UnavailableError(
            f"cannot load {task.name} ({task.hub}) from the Hugging Face Hub: {cause}. {advice}"
        ) from None
    finally:
        datasets.config.HF_HUB_OFFLINE = was_offline


def _rows(dataset: Any) -> Iterator[dict[str, Any]]:
    """Yield rows with class labels as names, and without images and sounds, which need decoders."""
    kinds = dataset.features
    labels = {name: kind.names for name, kind in kinds.items() if hasattr(kind, "names")}
    media = [
        name for name, kind in kinds.items() if re.search(r"(Image|Audio|Video)\(", repr(kind))
    ]
    for batch in dataset.with_format("arrow").iter(256):
        for row in batch.to_pylist():
            for name, names in labels.items():
                row[name] = None if row[name] is None or row[name] < 0 else names[row[name]]
            if [name for name in media if row.pop(name)]:
                row[HAS_MEDIA] = True
            yield row


def _obstacle(repository: str) -> str | None:
    """Return the reason if the Hub cannot be reached. This takes seconds, and not minutes."""
    import huggingface_hub

    try:
        huggingface_hub.dataset_info(repository, timeout=5)
    except Exception as error:
        return str(error).strip().partition("\n")[0] or type(error).__name__
    return None
