"""One server and its model: the modes that it offers, and the body that asks for each."""

import asyncio
import json
import re
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
from msgspec.structs import asdict

from thinkworth.backends.http.dialects import Dialect, Fields
from thinkworth.backends.http.discovery import Routes, ServerFacts
from thinkworth.backends.protocol import Request, TransientError
from thinkworth.errors import ThinkworthError, option
from thinkworth.records import Mode, TraceState
from thinkworth.thinking.families import GENERIC, Family
from thinkworth.thinking.markers import THINK
from thinkworth.thinking.modes import BUDGET, EFFORTS, ModeSettings, Switch, merged
from thinkworth.thinking.steering import ANY_QUESTION, Opening, Steering, hinted
from thinkworth.thinking.template import Message, Tokenizer

CHAT, COMPLETIONS, GENERATE = "/chat/completions", "/completions", "/api/generate"
_PROMPTS_KEPT = 256
_START_TOKEN = re.compile(
    r"\A(?:<s>|<\|begin_of_text\|>|<｜begin▁of▁sentence｜>|<\|startoftext\|>|<BOS_TOKEN>|<seed:bos>)"
)


class PreparedRequest(NamedTuple):
    route: str
    body: Fields
    opening: Opening


class Endpoint:
    def __init__(
        self, model: str, facts: ServerFacts, steering: Steering, tokenizer: Tokenizer | None
    ) -> None:
        self.model, self.facts, self.dialect = model, facts, facts.dialect
        self.steering, self.tokenizer = steering, tokenizer
        self._server_renders = False
        self._rendered: dict[bytes, str] = {}
        self._marker_fields = _fields_that_keep_markers(self.dialect, steering.family)

    async def modes(self, routes: Routes) -> dict[str, ModeSettings]:
        """Return the modes on offer. Call this first: it finds out who renders the prompts."""
        family, dialect = self.steering.family, self.dialect
        modes, long = family.all_modes(), family.modes[Mode.LONG]
        if dialect.renders and (dialect.own_template or not self.steering.template):
            self._server_renders = bool(await self._ask_to_render(routes, ANY_QUESTION, long))
        if dialect.raw is None and family.thinks:  # A hosted service has levels of its own.
            modes = {level: long.with_effort(level, in_template=False) for level in EFFORTS} | modes
        levels = set(dialect.efforts)
        if self._server_renders and modes.keys() >= {"low", "high"}:
            low, high = [
                await self.rendered(routes, ANY_QUESTION, modes[n]) for n in ("low", "high")
            ]
            if low == high:
                levels.clear()
        for level in set(EFFORTS) - levels:
            modes.pop(level, None)
        short = modes[Mode.SHORT]
        cannot_stop_thinking = self.facts.must_think and not short.switch.effort
        if cannot_stop_thinking or (short.switch.prefill and dialect.raw is None):
            del modes[Mode.SHORT]
        if family.thinks and (dialect.budget or self.continues):
            modes[BUDGET] = long
        return modes

    @property
    def continues(self) -> bool:
        if self.dialect.raw != "generate":
            return self.dialect.raw is not None
        # Other markers may be special tokens, and a reply whose closer is lost would score 0.
        loses_markers = self.facts.raw_route_is_plain and self.steering.family.markers != THINK
        return self.renders and not loses_markers

    @property
    def renders(self) -> bool:
        """Whether the prompt that the model sees can be known."""
        return self._server_renders or bool(self.steering.template and self.dialect.raw)

    async def rendered(
        self, routes: Routes, messages: Sequence[Message], mode: ModeSettings
    ) -> str:
        if not self._server_renders:
            return self.steering.render(messages, mode)
        key = msgspec.json.encode((messages, mode.switch, mode.thinks))
        prompt = self._rendered.pop(key, None) or await self._ask_to_render(routes, messages, mode)
        if not prompt:
            raise ThinkworthError(
                f"the server does not render this prompt: pass {option('tokenizer')}"
            )
        self._rendered[key] = prompt
        if len(self._rendered) > _PROMPTS_KEPT:  # The first has gone unused for longest.
            del self._rendered[next(iter(self._rendered))]
        return prompt

    async def is_short_by_default(self, routes: Routes) -> bool:
        """Whether a request that sets no mode is known to get the prompt of short mode."""
        modes = self.steering.family.modes
        unasked = ModeSettings(Switch(self.dialect.template_defaults), thinks=None)
        compared = (unasked, modes[Mode.SHORT], modes[Mode.LONG])
        if self.dialect.renders:  # Only the server knows the defaults that it was started with.
            prompts = [await self._ask_to_render(routes, ANY_QUESTION, mode) for mode in compared]
        elif self.renders:
            prompts = [self.steering.render(ANY_QUESTION, mode) for mode in compared]
        else:
            return False
        return prompts[0] == prompts[1] != prompts[2]

    async def opening(self, routes: Routes, mode: ModeSettings) -> Opening:
        if self._server_renders:
            return self.steering.opening_after(
                await self.rendered(routes, ANY_QUESTION, mode), mode
            )
        if self.dialect.own_template and not (mode.switch.prefill and self.continues):
            closed = mode.thinks is False and mode.switch.effort in (None, "none")
            return Opening("", TraceState.CLOSED if closed else TraceState.UNKNOWN)
        return self.steering.opening(mode)

    async def prepare(self, routes: Routes, request: Request) -> PreparedRequest:
        """Return the route of a request, and its body without a client's own fields."""
        mode, opening = request.mode, await self.opening(routes, request.mode)
        if opening.suffix:
            rendered: str | None = await self.rendered(routes, request.messages, mode)
        else:
            rendered = await self._rendered_for_continuation(routes, request)
        if rendered is not None:
            prompt = self.steering.continued(rendered, mode, request.prefix)
            if self.dialect.raw == "generate":
                return PreparedRequest(GENERATE, self._generate_body(prompt, request), opening)
            route, body = COMPLETIONS, self.raw_fields(prompt)
        else:
            route, body = CHAT, self.chat_fields(request.messages, mode)
            if request.prefix:
                body["messages"] += [{"role": "assistant", "content": request.prefix}]
                body |= {"continue_final_message": True, "add_generation_prompt": False}
        if request.logprobs:
            body["logprobs"] = True if route == CHAT else 1
        if request.stop and self.dialect.with_stop_strings is not None:
            body |= {"stop": list(request.stop), **self.dialect.with_stop_strings}
        body |= self._sampling(request) | self.dialect.always
        if route == CHAT and not request.capped:
            del body["max_tokens"]
        body |= {"model": self.model, "stream": True, "stream_options": {"include_usage": True}}
        lacks = self.dialect.lacks
        if mode.thinks is not False:
            lacks += self.dialect.lacks_while_thinking
        for name in lacks:
            body.pop(name, None)
        return PreparedRequest(route, _with_extra_body(body, mode), opening)

    def chat_fields(self, messages: Sequence[Message], mode: ModeSettings) -> Fields:
        """Return the fields that put a request to the chat route in a mode."""
        dialect, switch = self.dialect, mode.switch
        fields = self._marker_fields | {"messages": hinted(messages, mode)}
        if switch.kwargs and "chat_template_kwargs" not in dialect.lacks:
            fields["chat_template_kwargs"] = switch.kwargs
        if mode.budget and dialect.budget and not self.continues:
            return fields | dialect.budget(mode.budget)
        if switch.effort:
            return fields | dialect.effort(switch.effort)
        if self.steering.family.thinks and mode.thinks is not None:
            return fields | (dialect.think if mode.thinks else dialect.no_think)
        return fields

    def raw_fields(self, prompt: str) -> Fields:
        """Return the fields for a rendered prompt, such that it gets exactly one start token."""
        bos = self.steering.template.bos if self.steering.template else ""
        needs_ids = self.dialect.mistral_needs_ids and "[INST]" in prompt
        has_bos = self.dialect.adds_start_token and bool(bos) and prompt.startswith(bos)
        if (needs_ids or has_bos) and self.tokenizer and self.dialect.takes_token_ids:
            return self._marker_fields | {"prompt": self.tokenizer.encode(prompt)}
        if needs_ids:
            raise ThinkworthError(
                "this server takes a raw prompt for a Mistral model only as token ids: pass "
                f"{option('tokenizer')} with a folder or Hugging Face id that has its "
                "tokenizer.json"
            )
        if has_bos:
            return self._marker_fields | {"prompt": prompt.removeprefix(bos)}
        return self._marker_fields | {"prompt": prompt, "add_special_tokens": False}

    async def _rendered_for_continuation(self, routes: Routes, request: Request) -> str | None:
        """Return ``None`` to use the chat route, as a waiting client does if rendering fails."""
        if not (request.prefix and self.renders):
            return None
        may_use_chat = request.render_seconds is not None and self.dialect.raw == "completions"
        try:
            async with asyncio.timeout(request.render_seconds if may_use_chat else None):
                return await self.rendered(routes, request.messages, request.mode)
        except (TransientError, ThinkworthError, TimeoutError):
            if may_use_chat:
                return None
            raise

    def _sampling(self, request: Request) -> Fields:
        fields: Fields = {"max_tokens": request.max_tokens}
        if request.seed is not None:
            fields["seed"] = request.seed
        if request.server_sampling:
            return fields
        fields |= asdict(request.mode.sampling)
        fields["top_k"] = fields["top_k"] or self.dialect.no_top_k
        if not fields["presence_penalty"]:
            del fields["presence_penalty"]
        if self.dialect.generation_config:
            # A top-k that is left unset becomes 50.
            config = {"top_k": fields.pop("top_k"), "min_p": fields.pop("min_p") or None}
            fields["generation_config"] = json.dumps(
                config | {"do_sample": fields["temperature"] > 0}
            )
        return fields

    def _generate_body(self, prompt: str, request: Request) -> Fields:
        """Sample as Ollama's chat route does, so that a reply goes on as it began."""
        options = {"temperature": 1, "top_p": 1} | self._sampling(request) | request.mode.extra_body
        options["num_predict"] = options.pop("max_tokens")
        for name in (*self.dialect.lacks, "reasoning_effort"):
            options.pop(name, None)
        if self.facts.raw_route_is_plain and self.facts.adds_start_token:
            prompt = _START_TOKEN.sub("", prompt)
        body = {"model": self.model, "prompt": prompt, "raw": True, "options": options}
        return body | {"logprobs": True} if request.logprobs else body

    async def _ask_to_render(
        self, routes: Routes, messages: Sequence[Message], mode: ModeSettings
    ) -> str | None:
        body: Fields = {"model": self.model, "messages": hinted(messages, mode)}
        if self.dialect.renders == "debug":
            body |= {"_debug_render_only": True, "stream": False}
            if self.facts.can_think and self.steering.family.thinks and mode.thinks is not None:
                body["think"] = mode.switch.effort or mode.thinks
            answer = await routes.ask(f"{routes.root}/api/chat", body, seconds=600)
            return answer.get("_debug_info", {}).get("rendered_template")  # type: ignore[no-any-return]
        effort = {"reasoning_effort": mode.switch.effort} if mode.switch.effort else {}
        body["chat_template_kwargs"] = mode.switch.kwargs | effort
        answer = await routes.ask(f"{routes.root}/tokenize", body, expected=True)
        if not answer.get("tokens"):
            return None
        body = {"model": self.model, "tokens": answer["tokens"]}
        return (await routes.ask(f"{routes.root}/detokenize", body, expected=True)).get("prompt")


def with_client_fields(body: Fields, fields: Fields) -> Fields:
    """Put a client's own fields on top of a body. ``None`` takes a field out."""
    if not fields:
        return body
    if "options" in body:  # Ollama's own route takes the sampling there.
        return body | {"options": with_client_fields(body["options"], fields)}
    return {name: value for name, value in merged(body, fields).items() if value is not None}


def _fields_that_keep_markers(dialect: Dialect, family: Family) -> Fields:
    """Servers leave special tokens out of the text, and unusual markers may be such tokens."""
    opener, closer, _ = family.markers
    if family.markers != THINK and dialect.keeps_listed_tokens:
        return {dialect.keeps_listed_tokens: re.findall(r"<[^<>]+>|\[/?[A-Z]+\]", opener + closer)}
    is_unusual = family.markers != THINK or family.name == GENERIC.name
    return dialect.keeps_special_tokens if is_unusual else {}


def _with_extra_body(body: Fields, mode: ModeSettings) -> Fields:
    if not mode.extra_body:
        return body
    body = merged(body, mode.extra_body)
    reasoning = mode.extra_body.get("reasoning")
    if isinstance(reasoning, dict) and "max_tokens" in reasoning:
        body["reasoning"].pop("effort", None)  # A budget and an effort exclude each other.
    return body
