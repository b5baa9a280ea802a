"""Ask a server what it is, what it serves and what it can do."""

import contextlib
import re
from typing import Any
from urllib.parse import quote, urlsplit

import aiohttp
import msgspec
from msgspec import Struct
from msgspec.structs import replace

from thinkworth.backends.http import dialects
from thinkworth.backends.http.dialects import Dialect, Fields
from thinkworth.backends.http.failures import error_message, key_refused
from thinkworth.backends.keys import redact
from thinkworth.backends.protocol import Model, TransientError
from thinkworth.errors import ThinkworthError
from thinkworth.thinking.detection import detect, with_efforts
from thinkworth.thinking.families import GENERIC, PLAIN, family_named
from thinkworth.thinking.steering import Steering
from thinkworth.thinking.template import Template, Tokenizer

_OPTIONAL_SAMPLING = ("temperature", "top_p", "top_k", "min_p", "presence_penalty", "seed")
_LOADING_SECONDS = 600


class ServerFacts(Struct):
    """What a server states about itself and its model."""

    dialect: Dialect
    served: list[str]
    """The names of its models."""
    checkpoint: dict[str, Any] = {}
    context: int | None = None
    slots: int | None = None
    source: str | None = None
    """The folder or Hub id that it loaded."""
    template: Template | None = None
    raw_route_is_plain: bool = False
    """Its raw route prints no special token, and adds the start token to any prompt."""
    adds_start_token: bool = False
    """The model's tokenizer is set to begin every text with the start token."""
    can_think: bool = True
    must_think: bool = False

    def known_checkpoint(self) -> dict[str, str]:
        return {name: str(value) for name, value in self.checkpoint.items() if value}


class Routes:
    """Asks a server's routes for facts."""

    def __init__(self, session: aiohttp.ClientSession, url: str, headers: dict[str, str]) -> None:
        self.url, self.root = url, url.removesuffix("/v1")
        self._session, self._headers = session, headers

    async def ask(
        self, url: str, body: Fields | None = None, *, expected: bool = False, seconds: float = 30
    ) -> Fields:
        """Return a route's JSON, which is empty if the server lacks the route.

        Some servers answer an unknown route with a 5xx. So that is taken for a passing failure
        only if this kind of server is ``expected`` to have the route.
        """
        method, timeout = "GET" if body is None else "POST", aiohttp.ClientTimeout(total=seconds)
        try:
            async with self._session.request(
                method, url, json=body, headers=self._headers, timeout=timeout
            ) as response:
                status, data = response.status, await response.read()
        except (aiohttp.ClientError, TimeoutError) as error:
            cause = str(error) or "no answer"
            raise TransientError(redact(f"cannot reach {self.url}: {cause}"), down=True) from None
        is_key_refused = status == 401 and url == f"{self.url}/models"
        if is_key_refused or status == 429 or (expected and status in (500, 502, 503, 504)):
            message = f"{redact(self.url)} answered {status}: {error_message(data)}"
            raise key_refused(message, status, url) if is_key_refused else TransientError(message)
        with contextlib.suppress(msgspec.DecodeError, UnicodeError, RecursionError):
            if status == 200:
                return msgspec.json.decode(data, type=Fields)
        return {}


async def discover(routes: Routes, model: str) -> ServerFacts:
    listed = (await routes.ask(f"{routes.url}/models", expected=True)).get("data")
    entries = [entry for entry in listed or () if isinstance(entry, dict)]
    named = (entry for entry in entries if entry.get("id") in (model, f"{model}:latest"))
    entry = next(named, entries[0] if len(entries) == 1 else {})
    by_host = dialects.BY_HOST.get(urlsplit(routes.url).hostname or "")
    dialect = by_host or dialects.by_listing(entry or next(iter(entries), {})) or dialects.UNKNOWN
    facts = ServerFacts(dialect, [str(entry.get("id")) for entry in entries])
    facts.context, facts.source = entry.get("max_model_len"), entry.get("root")
    if dialect is dialects.SGLANG:
        info = await routes.ask(f"{routes.root}/model_info")
        info = info or await routes.ask(f"{routes.root}/get_model_info")
        facts.source = info.get("model_path", facts.source)
    facts.checkpoint = {"path": facts.source}
    if dialect in (dialects.LLAMA, dialects.UNKNOWN):
        await _ask_llama_server(routes, model, entry, facts)
    if facts.dialect is dialects.UNKNOWN:
        facts.dialect = await _dialect_by_routes(routes)
    if facts.dialect is dialects.OLLAMA:
        await _ask_ollama(routes, model, facts)
    elif dialect is dialects.OPENROUTER:
        _read_openrouter_entry(entry, facts)
    return facts


async def _dialect_by_routes(routes: Routes) -> Dialect:
    """Recognise a server by its other routes, where its list of models gives nothing away."""
    if "version" in await routes.ask(f"{routes.root}/api/version"):
        return dialects.OLLAMA
    paths = (await routes.ask(f"{routes.root}/openapi.json")).get("paths") or ()
    is_transformers = all(path in paths for path in ("/load_model", "/reset", "/v1/responses"))
    return dialects.TRANSFORMERS if is_transformers else dialects.UNKNOWN


async def _ask_llama_server(routes: Routes, model: str, entry: Fields, facts: ServerFacts) -> None:
    props = await routes.ask(f"{routes.root}/props")
    if not props.get("chat_template") and (props or facts.dialect is dialects.LLAMA):
        # A router of several models has no template of its own, and may have to load this model.
        route = f"{routes.root}/props?model={quote(model, safe='')}"
        props = await routes.ask(route, seconds=_LOADING_SECONDS)
    if props.get("chat_template"):
        facts.dialect, facts.slots = dialects.LLAMA, props.get("total_slots")
        facts.context = props.get("default_generation_settings", {}).get("n_ctx")
        tokens = (props.get(name) or "" for name in ("bos_token", "eos_token"))
        facts.template = Template(props["chat_template"], *tokens)
        size = (entry.get("meta") or {}).get("size")
        facts.checkpoint = {"file": props.get("model_path"), "bytes": size}


async def _ask_ollama(routes: Routes, model: str, facts: ServerFacts) -> None:
    async def loaded() -> Fields:
        running = (await routes.ask(f"{routes.root}/api/ps")).get("models") or ()
        names = {model.lower(), f"{model}:latest".lower()}
        return next((one for one in running if str(one.get("name")).lower() in names), {})

    if not (running := await loaded()):
        # Only a loaded model states its context, and a request with no prompt loads it.
        await routes.ask(f"{routes.root}/api/generate", {"model": model}, seconds=_LOADING_SECONDS)
        running = await loaded()
    facts.context = running.get("context_length")
    facts.checkpoint["digest"] = running.get("digest")
    shown = await routes.ask(f"{routes.root}/api/show", {"model": model})
    facts.can_think = "thinking" in shown.get("capabilities", ["thinking"])
    version = (await routes.ask(f"{routes.root}/api/version")).get("version")
    numbers = tuple(int(number) for number in re.findall(r"\d+", str(version))[:2])
    facts.raw_route_is_plain = numbers >= (0, 30)
    facts.adds_start_token = bool(
        (shown.get("model_info") or {}).get("tokenizer.ggml.add_bos_token", True)
    )


def _read_openrouter_entry(entry: Fields, facts: ServerFacts) -> None:
    reasoning, dialect = entry.get("reasoning") or {}, facts.dialect
    facts.must_think = bool(reasoning.get("mandatory"))
    efforts = reasoning.get("supported_efforts") or dialect.efforts
    takes = entry.get("supported_parameters") or (*_OPTIONAL_SAMPLING, "reasoning")
    facts.can_think = "reasoning" in takes or bool(reasoning)
    facts.dialect = replace(
        dialect,
        efforts=tuple(level for level in dialect.efforts if level in efforts),
        budget=dialect.budget if reasoning.get("supports_max_tokens", True) else None,
        lacks=(*dialect.lacks, *(name for name in _OPTIONAL_SAMPLING if name not in takes)),
    )


def steering_for(model: Model, facts: ServerFacts) -> tuple[Steering, Tokenizer | None]:
    """Return how to put the model in a mode, and its tokenizer. This may download files."""
    source, template = facts.source, facts.template
    if model.tokenizer:
        tokenizer = Tokenizer(model.tokenizer)
        own = tokenizer.template()
        if not (own or tokenizer.can_encode):
            raise ThinkworthError(tokenizer.not_found())
        template = own or template
    else:
        # Only a name that the server says it loaded is worth asking the Hub about.
        from_hub = bool(source and source.count("/") == 1)
        tokenizer = Tokenizer(source or model.name, download=from_hub)
        template = template or tokenizer.template()
    if model.family:
        family = family_named(model.family)
        family = with_efforts(family, template) if template else family
    else:
        family = detect(f"{model.name} {source or facts.checkpoint.get('file', '')}", template)
        family = PLAIN if family.name == GENERIC.name and not facts.can_think else family
    usable = (model.tokenizer or template) and tokenizer.can_encode
    return Steering(family, template), tokenizer if usable else None
