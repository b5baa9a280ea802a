"""Load a transformers model, with errors that a user can act on."""

import hashlib
from typing import Any

from thinkworth.backends.protocol import Model, require
from thinkworth.errors import ThinkworthError
from thinkworth.thinking.detection import detect, with_efforts
from thinkworth.thinking.families import family_named
from thinkworth.thinking.steering import Steering
from thinkworth.thinking.template import Template

# A base model simply continues the text.
_NO_TEMPLATE = "{{ bos_token }}{% for turn in messages %}{{ turn.content + '\\n\\n' }}{% endfor %}"


def load(
    name: str, kind: str, tokenizer: str | None = None, seed: int = 0, **options: Any
) -> tuple[Any, Any]:
    """Load a model of an ``AutoModel`` kind onto the best device, with its tokenizer."""
    require("local", f"running {name} in this process", "torch", "transformers")
    import torch
    import transformers

    from thinkworth.backends.local.decoding import best_device

    device = best_device()
    torch.manual_seed(seed)  # A head that the checkpoint lacks is initialised at random.
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    # Half precision is slow on most processors.
    options.setdefault("dtype", torch.float32 if device == "cpu" else "auto")
    try:
        loaded_tokenizer = transformers.AutoTokenizer.from_pretrained(tokenizer or name)
        model = getattr(transformers, kind).from_pretrained(name, **options)
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise ThinkworthError(f"cannot load the model {name!r}: {cause}") from None
    return model.to(device).eval(), loaded_tokenizer


def steering_for(model: Model, tokenizer: Any) -> Steering:
    source = tokenizer.get_chat_template() if tokenizer.chat_template else _NO_TEMPLATE
    template = Template(source, tokenizer.bos_token or "", tokenizer.eos_token or "")
    if model.family:
        return Steering(with_efforts(family_named(model.family), template), template)
    return Steering(detect(model.name, template), template)


def identify(model: Any) -> dict[str, str]:
    """Return a digest of a sample of the weights, which is enough since training moves all."""
    digest = hashlib.sha256()
    for weights in model.parameters():
        flat = weights.detach().flatten()
        digest.update(flat[:: max(1, len(flat) // 64)].float().cpu().numpy().tobytes())
    return {"weights": digest.hexdigest()[:16]}
