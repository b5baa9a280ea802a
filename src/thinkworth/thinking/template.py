"""A model's chat template and tokenizer, without transformers."""

import json
import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from thinkworth.errors import ThinkworthError, option

if TYPE_CHECKING:
    import jinja2
    import tokenizers

Message = Mapping[str, Any]


class Template:
    """Renders messages as the model's server would."""

    def __init__(self, source: str, bos: str = "", eos: str = "") -> None:
        self.source, self.bos, self.eos = source, bos, eos

    def render(
        self, messages: Sequence[Message], kwargs: Mapping[str, Any], *, for_reply: bool = True
    ) -> str:
        names = {"bos_token": self.bos, "eos_token": self.eos, "tools": None, **kwargs}
        try:
            return self._compiled.render(names, messages=messages, add_generation_prompt=for_reply)
        except Exception as error:  # A template is a program, and may raise anything.
            raise ThinkworthError(f"the chat template failed: {error}") from None

    @cached_property
    def _compiled(self) -> "jinja2.Template":
        from jinja2.sandbox import ImmutableSandboxedEnvironment

        def refuse(message: str) -> NoReturn:
            raise ThinkworthError(message)

        jinja = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        jinja.globals.update(
            raise_exception=refuse, strftime_now=lambda how: datetime.now().strftime(how)
        )
        jinja.filters["tojson"] = lambda value, **how: json.dumps(
            value, **{"ensure_ascii": False, **how}
        )
        # The generation tag marks text for training masks, and renders as its content.
        source = re.sub(r"(\{%-?\s*)generation\b", r"\1if true", self.source)
        return jinja.from_string(re.sub(r"(\{%-?\s*)endgeneration\b", r"\1endif", source))


class Tokenizer:
    """The tokenizer files of a model, in a folder or on the Hugging Face Hub."""

    def __init__(self, name: str, *, download: bool = True) -> None:
        self.name, self._download = name, download

    def template(self) -> Template | None:
        config_file = self._file("tokenizer_config.json")
        try:
            config = json.loads(config_file.read_bytes()) if config_file else {}
        except ValueError as error:
            raise ThinkworthError(f"cannot read {config_file}: {error}") from None
        source = config.get("chat_template")
        if isinstance(source, list):
            source = {entry["name"]: entry["template"] for entry in source}.get("default")
        if (config_file or Path(self.name).is_dir()) and (
            file := self._file("chat_template.jinja")
        ):
            source = file.read_text("utf-8")
        bos, eos = (config.get(name) or "" for name in ("bos_token", "eos_token"))
        bos, eos = (token["content"] if isinstance(token, dict) else token for token in (bos, eos))
        return Template(source, bos, eos) if source else None

    @cached_property
    def can_encode(self) -> bool:
        return self._file("tokenizer.json") is not None

    def encode(self, text: str) -> list[int]:
        ids: list[int] = self._encoder.encode(text, add_special_tokens=False).ids
        return ids

    def token_ends(self, text: str) -> list[int]:
        """Return the offset at which each token ends."""
        return [end for _, end in self._encoder.encode(text, add_special_tokens=False).offsets]

    @cached_property
    def _encoder(self) -> "tokenizers.Tokenizer":
        import tokenizers

        file = self._file("tokenizer.json")
        if file is None:
            raise ThinkworthError(self.not_found())
        try:
            encoder = tokenizers.Tokenizer.from_file(str(file))
        except Exception as error:  # The library raises nothing narrower.
            raise ThinkworthError(f"cannot read {file}: {error}") from None
        encoder.no_truncation()
        encoder.no_padding()
        return encoder

    def not_found(self) -> str:
        takes = f"{option('tokenizer')} takes a folder or a Hugging Face id"
        return f"no tokenizer at {self.name!r}: {takes}"

    def _file(self, name: str) -> Path | None:
        folder = Path(self.name).expanduser()
        if folder.is_dir():
            return folder / name if (folder / name).is_file() else None
        if not re.fullmatch(r"[\w.-]+/[\w.-]+" if not self._download else r"[\w./-]+", self.name):
            return None
        import huggingface_hub

        cached = huggingface_hub.try_to_load_from_cache(self.name, name)
        if cached is not None or not self._download:  # The cache also remembers absent files.
            return Path(cached) if isinstance(cached, str) else None
        try:
            return Path(huggingface_hub.hf_hub_download(self.name, name))
        except Exception:  # The Hub's errors (refused, absent, offline) share no base class.
            return None
