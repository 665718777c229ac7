"""Each family's attention by its modules' names and plain definitions: an independent truth."""

from types import SimpleNamespace

import numpy as np
import torch

from tests.tiny import eager_copy

TEXT = (
    "The old keeper climbed the stairs each night, lit the lamp, and watched ships pass the "
    "reef; nobody thanked him, but the town slept well because of it."
)
_BERT = ("attention.self.value", "attention.output.dense", "attention.output.LayerNorm")
_BART = ("{0}.v_proj", "{0}.out_proj", "{0}_layer_norm")
# The list of blocks; then in a block the values, the output projection and the next norm.
NAMES = {
    **{(kind, "self"): ("encoder.layer", *_BERT) for kind in ("bert", "roberta", "xlm-roberta")},
    ("distilbert", "self"): (
        "transformer.layer",
        "attention.v_lin",
        "attention.out_lin",
        "sa_layer_norm",
    ),
    ("modernbert", "self"): ("layers", "attn.Wqkv", "attn.Wo", "mlp_norm"),
    ("gpt2", "self"): ("h", "attn.c_attn", "attn.c_proj", "ln_2"),
    ("llama", "self"): (
        "layers",
        "self_attn.v_proj",
        "self_attn.o_proj",
        "post_attention_layernorm",
    ),
    ("bart", "encoder"): ("encoder.layers", *(n.format("self_attn") for n in _BART)),
    ("bart", "decoder"): ("decoder.layers", *(n.format("self_attn") for n in _BART)),
    ("bart", "cross"): ("decoder.layers", *(n.format("encoder_attn") for n in _BART)),
    ("t5", "encoder"): (
        "encoder.block",
        "layer.0.SelfAttention.v",
        "layer.0.SelfAttention.o",
        "layer.1.layer_norm",
    ),
    ("t5", "decoder"): (
        "decoder.block",
        "layer.0.SelfAttention.v",
        "layer.0.SelfAttention.o",
        "layer.1.layer_norm",
    ),
    ("t5", "cross"): (
        "decoder.block",
        "layer.1.EncDecAttention.v",
        "layer.1.EncDecAttention.o",
        "layer.2.layer_norm",
    ),
}
_POST_NORM = ("bert", "roberta", "xlm-roberta", "distilbert", "bart")


def modules_of(network, part):
    """Per layer: the value module, the output projection and the next norm."""
    blocks, *names = NAMES[network.config.model_type, part]
    base = (
        getattr(network, "transformer", network.base_model)
        if part != "self"
        else network.base_model
    )
    return [[block.get_submodule(name) for name in names] for block in base.get_submodule(blocks)]


def dissect(network, tokenizer, text, part, **more):
    """Each layer's numbers, taken from a padded batch beside a longer text."""
    network, seen = eager_copy(network), {}
    layers = modules_of(network, part)
    for module in (each for layer in layers for each in layer):
        module.register_forward_hook(lambda m, i, o: seen.update({m: (i[0][0], o[0])}))
    ids = tokenizer(text)["input_ids"]
    pad = network.config.pad_token_id or 0
    batch = torch.tensor([ids + [pad] * 3, ids[:1] + ids[1:2] * 3 + ids[1:]])
    mask = torch.tensor([[1] * len(ids) + [0] * 3, [1] * (len(ids) + 3)])
    with torch.no_grad():
        model = network if part != "self" else network.base_model
        output = model(
            input_ids=batch, attention_mask=mask, output_attentions=True, use_cache=False, **more
        )
    reported = output["attentions" if part == "self" else f"{part}_attentions"]
    rows = more["decoder_input_ids"].shape[1] if more and part != "encoder" else len(ids)
    keys = rows if part == "decoder" else len(ids)
    post = network.config.model_type in _POST_NORM
    return [
        _layer(weights[0, :, :rows, :keys].double().numpy(), seen, *modules, post)
        for weights, modules in zip(reported, layers, strict=True)
    ]


def _layer(weights, seen, value, projection, norm, post):
    heads, rows, keys = weights.shape
    matrix = projection.weight.detach().double().numpy()
    matrix = matrix.T if isinstance(projection, torch.nn.Linear) else matrix
    size = len(matrix) // heads
    values = seen[value][1][:keys, -len(matrix) :].double().numpy().reshape(keys, -1, size)
    values = values.repeat(heads // values.shape[1], axis=1).transpose(1, 0, 2)
    summed, normed, added = (
        each[:rows].double().numpy() for each in (*seen[norm], seen[projection][1])
    )
    return SimpleNamespace(
        weights=weights,
        values=values,
        vectors=values @ matrix.reshape(heads, size, -1),
        before=summed - added,
        summed=summed,
        output=normed if post else summed,
        norm=norm if post else None,
    )


def terms(layer, cross):
    """Kobayashi's t[i, j], with the residual on the diagonal, or for cross-attention beside it."""
    moved = np.einsum("hij,hjd->ijd", layer.weights, layer.vectors)
    if cross:
        moved = np.concatenate([moved, layer.before[:, None]], axis=1)
    else:
        moved[np.diag_indices(len(moved))] += layer.before
    if layer.norm is None:
        return moved
    spread = np.sqrt(layer.summed.var(axis=1) + layer.norm.eps)[:, None, None]
    return layer.norm.weight.detach().numpy() * (moved - moved.mean(axis=2, keepdims=True)) / spread


def contributions(layer, cross):
    """ALTI's row-normalised matrix for one layer."""
    whole = np.abs(layer.output).sum(axis=1)[:, None]
    nearer = np.maximum(whole - np.abs(layer.output[:, None] - terms(layer, cross)).sum(axis=2), 0)
    return nearer / nearer.sum(axis=1, keepdims=True)


def state_of(network, tokenizer):
    """All that a call could leave changed."""
    with torch.no_grad():
        modules = [
            (m.training, len(m._forward_hooks), len(m._forward_pre_hooks), sorted(vars(m)))
            for m in network.modules()
        ]
        configs = [dict(vars(m.config)) for m in network.modules() if hasattr(m, "config")]
        learning = [(p.requires_grad, p.grad) for p in network.parameters()]
        torch.manual_seed(0)
        output = network(**tokenizer("a fine day", return_tensors="pt"))[0].tolist()
    return modules, configs, learning, output


def close(found, expected, tolerance=2e-4):
    np.testing.assert_allclose(found, expected, atol=tolerance * np.abs(expected).max())
