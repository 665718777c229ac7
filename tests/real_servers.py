"""llama.cpp and Ollama on loopback, serving a model of transformers in float32."""

import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import httpx2
import pytest

from benchmarks.common import ROOT

QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


@contextmanager
def llama(pair, folder, key, *options):
    """The address of llama.cpp, serving this Llama or BERT reranker."""
    program, port = _program("llama-server", "llama"), _free_port()
    write = _write_reranker if pair[0].config.model_type == "bert" else _write_llama
    write(*pair, folder / "model.gguf")
    usual = f"-m model.gguf --host 127.0.0.1 --port {port} -c 1024 -t 1 --jinja --api-key {key}"
    with _running(
        [program, *usual.split(), *options], folder, f"http://127.0.0.1:{port}", "health"
    ) as url:
        yield url


@contextmanager
def ollama(pair, folder):
    """The address of Ollama, serving this Llama as "tiny" with a context of 256 tokens."""
    program, port = _program("ollama", "ollama"), _free_port()
    _write_llama(*pair, folder / "model.gguf")
    # Ollama has its own form of the chat template, which lacks the default system message.
    system = pair[1].apply_chat_template([{"role": "user", "content": ""}], tokenize=False)
    system = system.splitlines()[1].removesuffix(pair[1].eos_token)
    lines = ["FROM ./model.gguf", f"SYSTEM {system}", "PARAMETER num_thread 1"]
    (folder / "Modelfile").write_text("\n".join([*lines, "PARAMETER repeat_penalty 1"]))
    settings = {
        "HOST": f"127.0.0.1:{port}",
        "MODELS": str(folder / "models"),
        "NO_CLOUD": "1",
        "CONTEXT_LENGTH": "256",
    }
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder)} | {
        f"OLLAMA_{name}": x for name, x in settings.items()
    }
    with _running(
        [program, "serve"], folder, f"http://127.0.0.1:{port}", "api/version", environment
    ) as url:
        subprocess.run(
            [program, "create", "tiny"], cwd=folder, env=environment, check=True, **QUIET
        )
        yield url
    shutil.rmtree(folder / "models")


def _program(name, package):
    found = shutil.which(name) or shutil.which(name, path=ROOT / ".cache" / package / "bin")
    return found or pytest.skip(f"{name} is not on the PATH")


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@contextmanager
def _running(command, folder, url, health, environment=None):
    with subprocess.Popen(command, cwd=folder, env=environment, **QUIET) as server:
        try:
            deadline = time.monotonic() + 90
            while not _is_up(f"{url}/{health}"):
                assert server.poll() is None and time.monotonic() < deadline
                time.sleep(0.1)
            yield url
        finally:
            server.terminate()  # Ollama then ends its runners.
            (folder / "model.gguf").unlink()


def _is_up(url):
    with suppress(httpx2.RequestError):
        return httpx2.get(url, trust_env=False).is_success
    return False


def _write_llama(network, tokenizer, path):
    import gguf

    config, writer = network.config, gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    tokens = tokenizer.convert_ids_to_tokens(range(config.vocab_size))
    merges = json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [3 if at in tokenizer.added_tokens_decoder else 1 for at in range(len(tokens))]
    )
    writer.add_token_merges([" ".join(pair) for pair in merges])
    writer.add_bos_token_id(tokenizer.bos_token_id)
    writer.add_eos_token_id(tokenizer.eos_token_id)
    writer.add_add_bos_token(False)
    writer.add_chat_template(tokenizer.chat_template)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, weight in network.named_parameters():
        values = weight.detach().numpy()
        if name.endswith(("q_proj.weight", "k_proj.weight")):  # It rotates neighbours, not halves.
            halves = values.reshape(-1, 2, config.head_dim // 2, values.shape[1])
            values = halves.swapaxes(1, 2).reshape(values.shape)
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), values)
    _finish(writer)


def _write_reranker(network, tokenizer, path):
    import gguf

    config, writer = network.config, gguf.GGUFWriter(path, "bert")
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_layer_norm_eps(config.layer_norm_eps)
    writer.add_causal_attention(False)
    writer.add_token_type_count(config.type_vocab_size)
    tokens = tokenizer.convert_ids_to_tokens(range(config.vocab_size))
    special = {*tokenizer.all_special_tokens}
    writer.add_tokenizer_model("bert")
    # It marks where a word begins, where WordPiece marks where it goes on.
    writer.add_token_list(
        [x if x in special else x[2:] if x.startswith("##") else f"▁{x}" for x in tokens]
    )
    writer.add_token_types([3 if token in special else 1 for token in tokens])
    writer.add_bos_token_id(tokenizer.cls_token_id)
    writer.add_eos_token_id(tokenizer.sep_token_id)
    writer.add_sep_token_id(tokenizer.sep_token_id)
    writer.add_unk_token_id(tokenizer.unk_token_id)
    writer.add_pad_token_id(tokenizer.pad_token_id)
    writer.add_add_bos_token(True)
    writer.add_add_eos_token(True)
    writer.add_add_sep_token(False)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.BERT, config.num_hidden_layers)
    for name, weight in network.named_parameters():
        layer, _, kind = name.removeprefix("bert.").rpartition(".")
        own = {"pooler.dense": "cls", "classifier": "cls.output"}.get(layer) or names.get_name(
            layer
        )
        writer.add_tensor(f"{own}.{kind}", weight.detach().numpy())
    _finish(writer)


def _finish(writer):
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
