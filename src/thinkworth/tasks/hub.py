"""Fetch a benchmark's rows from the Hugging Face Hub, once."""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from thinkworth.files.storage import cache_dir, write_atomically
from thinkworth.records import ThinkworthError
from thinkworth.tasks.catalogue import Task


class UnavailableError(ThinkworthError):
    """A benchmark's data cannot be had here."""


def cached_copy(task: Task) -> Path:
    """A local JSON Lines copy. With it in place, neither the network nor datasets is touched."""
    source = hashlib.sha256(repr((task.hub, task.configs, task.split)).encode()).hexdigest()[:12]
    path = cache_dir() / "tasks" / f"{task.file}-{source}.jsonl"
    if not path.is_file():
        encoder = msgspec.json.Encoder(enc_hook=lambda image: None)
        write_atomically(path, encoder.encode_lines(list(_download(task))))
    return path


def _download(task: Task) -> Iterator[dict[str, Any]]:
    import datasets

    # Offline, datasets still finds its own cache and local folders, and does not retry for minutes.
    was_offline = datasets.config.HF_HUB_OFFLINE
    obstacle = _obstacle(task.hub)
    datasets.config.HF_HUB_OFFLINE = was_offline or bool(obstacle)
    try:
        for config in task.configs or (None,):
            if task.rows:
                yield from datasets.load_dataset(task.hub, config, split=task.split)
            else:  # an unconfirmed layout: its only split will do
                splits = datasets.load_dataset(task.hub, config)
                yield from splits[task.split if len(splits) > 1 else next(iter(splits))]
    except Exception as error:  # datasets raises a dozen unrelated kinds
        cause = (obstacle or str(error)).strip().partition("\n")[0][:160]
        raise UnavailableError(
            f"cannot load {task.name} ({task.hub}) from the Hugging Face Hub: {cause}. "
            f"Pass --data-dir, or set THINKWORTH_DATA, to read {task.file}.jsonl from a folder"
        ) from None
    finally:
        datasets.config.HF_HUB_OFFLINE = was_offline


def _obstacle(repository: str) -> str | None:
    """Why the Hub cannot be had, found out within seconds."""
    import huggingface_hub

    try:
        huggingface_hub.dataset_info(repository, timeout=5)
    except Exception as error:
        return str(error) or type(error).__name__
    return None
