"""Reading the attention of a served model.

`SupportsAttention` covers classifiers only, and the workbench also shows a language model's
attention. So this module, alone in the package, looks at the network and the tokenizer themselves.
"""

from whyso.attention.read import AttentionOptions, compute_attention
from whyso.core.errors import InputError, ModelError
from whyso.core.locks import lock_for
from whyso.core.model import Model
from whyso.core.progress import Progress
from whyso.web.workbench.schemas import JobRequest, input_of

_MAX_TOKENS = 512


def attention_parts(model: Model) -> list[str]:
    """Return the parts to choose from, which only an encoder-decoder has."""
    config = getattr(model.source, "config", None)
    return ["encoder", "cross", "decoder"] if getattr(config, "is_encoder_decoder", False) else []


def read_all_kinds(model: Model, request: JobRequest, progress: Progress) -> object:
    """Return every kind of attention that the model allows."""
    tokenizer = getattr(model, "tokenizer", None)
    if tokenizer is None or not hasattr(model.source, "config"):
        raise ModelError(f"{model.info.name} has no attention to show. Choose a transformer.")
    with lock_for(model):
        if len(tokenizer(*request.texts, verbose=False)["input_ids"]) > _MAX_TOKENS:
            raise InputError(
                f"The workbench shows attention for up to {_MAX_TOKENS} tokens. Give a part of "
                "the text."
            )
        options = AttentionOptions(kind="all", part=request.part)
        source = model.source, tokenizer
        return compute_attention(source, input_of(request.texts), options, progress)
