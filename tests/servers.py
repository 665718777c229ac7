"""Servers on loopback: one that a test scripts, and llama.cpp."""

import json
import math
import shutil
import socket
import subprocess
import threading
import time
import urllib.request
from collections import Counter
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from benchmarks.common import ROOT


@contextmanager
def scripted(answer, info=None):
    """From a body and its number, `answer` gives a reply, or (status, reply, headers).

    A reply in bytes is sent as it is. `info` is served at /info.
    """
    log, guard = SimpleNamespace(requests=[], gets=[], busy=0, most=0), threading.Lock()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            log.gets.append(self.path)
            self.send(info if info and self.path == "/info" else (404, {}, {}))

        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            with guard:
                log.requests.append(
                    SimpleNamespace(body=body, headers=self.headers, at=time.monotonic())
                )
                log.busy, number = log.busy + 1, len(log.requests)
                log.most = max(log.most, log.busy)
            reply = answer(body, number)
            with guard:
                log.busy -= 1
            self.send(reply)

        def send(self, reply):
            status, reply, headers = reply if isinstance(reply, tuple) else (200, reply, {})
            content = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
            with suppress(OSError):
                self.send_response(status)
                for name, value in {"Content-Length": len(content), **headers}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(content)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        log.url = f"http://127.0.0.1:{server.server_port}"
        try:
            yield log
        finally:
            server.shutdown()


def prompt_of(body):
    return body.get("prompt") or " ".join(each["content"] for each in body["messages"])


def language_model(replies, context=None):
    """An `answer` for both OpenAI routes, which decodes greedily and counts words as tokens.

    From a prompt, `replies` gives each possible reply's probability, with "|" between its tokens.
    Past `context` words, the start of a prompt is dropped without an error.
    """

    def answer(body, number):
        words = prompt_of(body).split()[-(context or 0) :]
        given = replies(" ".join(words))
        given = {given: 1} if isinstance(given, str) else given
        paths = {(*reply.split("|"), None): probability for reply, probability in given.items()}
        written, steps, reason = (), [], "length"
        while len(written) < body["max_tokens"]:
            totals = Counter()
            for path, probability in paths.items():
                if path[: len(written)] == written:
                    totals[path[len(written)]] += probability
            ranked = [(x, math.log(p / totals.total())) for x, p in totals.most_common()]
            if ranked[0][0] is None:
                reason = "stop"
                break
            written += (ranked[0][0],)
            count = body.get("top_logprobs") or body.get("logprobs") or 0
            steps.append((*ranked[0], {x or "": value for x, value in ranked[:count]}))
        choice = {"finish_reason": reason}
        if "prompt" in body:
            names = ("tokens", "token_logprobs", "top_logprobs")
            logprobs = dict(zip(names, zip(*steps, strict=True), strict=False))
            choice["text"] = "".join(written)
        else:
            logprobs = {"content": [_entry(x, value, top) for x, value, top in steps]}
            choice["message"] = {"content": "".join(written), "refusal": None}
        usage = {"prompt_tokens": len(words) + 2, "completion_tokens": len(written)}
        choice["logprobs"] = logprobs if body.get("logprobs") else None
        return {"choices": [choice], "usage": usage}

    return answer


def _entry(token, value, top):
    listed = [{"token": x, "logprob": own, "bytes": [*x.encode()]} for x, own in top.items()]
    return {"token": token, "logprob": value, "bytes": [*token.encode()], "top_logprobs": listed}


@contextmanager
def llama(pair, folder, key):
    """The address of llama.cpp, serving this Llama in float32."""
    program = shutil.which("llama-server") or shutil.which(
        "llama-server", path=ROOT / ".cache/llama/bin"
    )
    if not program:
        pytest.skip("llama-server is not on the PATH")
    _write_gguf(*pair, folder / "model.gguf")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"-m model.gguf --host 127.0.0.1 --port {port} -c 1024 -t 1 --jinja --api-key {key}"
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([program, *options.split()], cwd=folder, **quiet) as server:
        try:
            deadline, url = time.monotonic() + 90, f"http://127.0.0.1:{port}"
            while not _is_up(url):
                assert server.poll() is None and time.monotonic() < deadline
                time.sleep(0.1)
            yield url
        finally:
            server.kill()
            (folder / "model.gguf").unlink()


def _is_up(url):
    with (
        suppress(OSError),
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{url}/health"),
    ):
        return True
    return False


def _write_gguf(network, tokenizer, path):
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
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
