"""Servers on loopback: one that a test scripts, a mock of each service, and a proxy."""

import json
import math
import re
import select
import socket
import threading
import time
from collections import Counter
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import StreamRequestHandler
from types import SimpleNamespace
from urllib.parse import urlsplit


@contextmanager
def scripted(answer, info=None, tls=None):
    """From a body and its number, `answer` gives a reply, or (status, reply, headers).

    A reply in bytes is sent as it is. `info` is served at /info. `tls` is an SSL context.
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
                    SimpleNamespace(
                        body=body, path=self.path, headers=self.headers, at=time.monotonic()
                    )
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

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    if tls:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    with _serving(server, log, "https" if tls else "http"):
        yield log


def prompt_of(body):
    contents = (each["content"] for each in body.get("messages", ()))
    texts = (x if isinstance(x, str) else " ".join(part["text"] for part in x) for x in contents)
    return body.get("prompt") or " ".join(texts)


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
        while len(written) < body.get("max_tokens", body.get("max_completion_tokens")):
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
def proxy(server):
    """A proxy for HTTP, CONNECT and SOCKS5. Whichever host is asked for, it leads to `server`.

    Its `heads` are what it could read: the head of each request, or the host for SOCKS5. With a
    `refusal`, it answers with that status.
    """
    log = SimpleNamespace(heads=[], refusal=None)

    class Handler(StreamRequestHandler):
        rbufsize = 0

        def handle(self):
            head = self.rfile.read(1)
            if head == b"\5":
                self.rfile.read(self.rfile.read(1)[0])
                self.wfile.write(b"\5\0")
                log.heads.append(self.rfile.read(self.rfile.read(5)[4] + 2)[:-2].decode())
                self.wfile.write(b"\5\0\0\1" + bytes(6))
                return self.relay(b"")
            head += b"".join(iter(self.rfile.readline, b"\r\n")) + b"\r\n"
            log.heads.append(head.decode())
            if log.refusal:
                return self.wfile.write(b"HTTP/1.1 %d No\r\n\r\n" % log.refusal)
            if head.startswith(b"CONNECT"):
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                head = b""
            return self.relay(head)

        def relay(self, first):
            with socket.create_connection(("127.0.0.1", server.port)) as onward, suppress(OSError):
                onward.sendall(first)
                other = {onward: self.connection, self.connection: onward}
                while data := (ready := select.select(other, [], [])[0][0]).recv(65_536):
                    other[ready].sendall(data)

    with _serving(ThreadingHTTPServer(("127.0.0.1", 0), Handler), log, "http"):
        yield log


@contextmanager
def _serving(server, log, scheme):
    with server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        log.port = server.server_address[1]
        log.url = f"{scheme}://127.0.0.1:{log.port}"
        try:
            yield
        finally:
            server.shutdown()


def lead(*texts):
    """The log-odds of "good" for each of `services`."""
    words = re.findall(r"\w+", " ".join(texts).lower())
    return 3 * words.count("great") - words.count("dull") - 0.5


def relevance(query, document):
    """The logit of a pair for each of `services`: the query's words count twice."""
    return 2 * lead(query) + lead(document)


def _sigmoid(logit):
    return 1 / (1 + math.exp(-logit))


def _ranked(scores):
    return [{"label": x, "score": scores[x]} for x in sorted(scores, key=scores.get, reverse=True)]


def _good_or_bad(prompt):
    return {"good": _sigmoid(lead(prompt)), "bad": _sigmoid(-lead(prompt))}


def _openai_error(status, message, **more):
    return status, {"error": {"message": message, "type": "invalid_request_error", **more}}, {}


def reasoning_model(tokens=100, replies=_good_or_bad, refuses_cut=False):
    """An `answer` as OpenAI's reasoning models give it, after so many hidden tokens.

    Out of tokens, it sends an empty reply, or with `refuses_cut` a 400.
    """

    def answer(body, number):
        if "max_tokens" in body:
            message = (
                "Unsupported parameter: 'max_tokens' is not supported with this model. Use "
                "'max_completion_tokens' instead."
            )
            return _openai_error(400, message, param="max_tokens", code="unsupported_parameter")
        if body.get("temperature", 1) != 1:
            message = (
                "Unsupported value: 'temperature' does not support 0 with this model. Only the "
                "default (1) value is supported."
            )
            return _openai_error(400, message, param="temperature", code="unsupported_value")
        if body.get("logprobs"):
            return _openai_error(403, "You are not allowed to request logprobs from this model")
        limit = body["max_completion_tokens"]
        spent = min(limit, tokens // 10 if body.get("reasoning_effort") == "low" else tokens)
        if refuses_cut and spent == limit:
            message = (
                "Could not finish the message because max_tokens or model output limit was reached."
            )
            return _openai_error(400, message)
        reply = language_model(replies)(body | {"max_tokens": limit - spent}, number)
        reply["usage"]["completion_tokens"] += spent
        reply["usage"]["completion_tokens_details"] = {"reasoning_tokens": spent}
        return reply

    return answer


def ollama_model(replies=_good_or_bad, context=None):
    """An `answer` for Ollama's /api/chat and /api/generate."""

    def answer(body, number):
        if not body.get("model"):
            return 400, {"error": "model is required"}, {}
        if not all(isinstance(each["content"], str) for each in body.get("messages", ())):
            return 400, {"error": "json: cannot unmarshal array into a string"}, {}
        if body.get("stream", True):
            return b'{"done": false}\n{"done": true}\n'
        if context and len(prompt_of(body).split()) > context and body.get("truncate") is False:
            return 400, {"error": "the input length exceeds the context length"}, {}
        asked = {name: body.get(name) for name in ("logprobs", "top_logprobs")}
        asked |= {
            "messages": [{"content": prompt_of(body)}],
            "max_tokens": body["options"]["num_predict"],
        }
        reply = language_model(replies, context)(asked, number)
        (choice,), usage = reply["choices"], reply["usage"]
        text = choice["message"]["content"]
        return {
            **(
                {"response": text}
                if "prompt" in body
                else {"message": {"role": "assistant", "content": text}}
            ),
            **({"logprobs": choice["logprobs"]["content"]} if choice["logprobs"] else {}),
            "done": True,
            "done_reason": choice["finish_reason"],
            "prompt_eval_count": usage["prompt_tokens"],
            "eval_count": usage["completion_tokens"],
        }

    return answer


def _openai(request):
    is_reasoning = re.search(r"\b(o\d|gpt-5)", f"{request.body.get('model')} {request.path}")
    return (reasoning_model() if is_reasoning else language_model(_good_or_bad))(request.body, 0)


def _azure(request):
    """The deployments take a key only as api-key. /openai/v1 takes it as a bearer's too."""
    is_v1, bearer = "/openai/v1/" in request.path, request.headers["Authorization"] or ""
    if not (is_v1 or "api-version=" in request.path):
        return 404, {"error": {"code": "404", "message": "Resource not found"}}, {}
    if not (request.headers["api-key"] or bearer.startswith("Bearer " if is_v1 else "Bearer eyJ")):
        return 401, {"error": {"code": "401", "message": "Access denied"}}, {}
    return _openai(request)


def _moderations(request):
    scores = ({"harassment": _sigmoid(-lead(x)), "violence": 0.01} for x in request.body["input"])
    return {"results": [{"flagged": x["harassment"] > 0.5, "category_scores": x} for x in scores]}


def _vllm_classify(request):
    texts = request.body.get("input") or [prompt_of(request.body)]
    if not all(texts):
        return _openai_error(400, "The decoder prompt cannot be empty")
    rows = (_good_or_bad(text) for text in texts)
    data = [
        {
            "index": at,
            "label": max(row, key=row.get),
            "probs": [row["bad"], row["good"]],
            "num_classes": 2,
        }
        for at, row in enumerate(rows)
    ]
    return {"object": "list", "data": data}


def _vllm_score(request):
    pairs = enumerate(zip(request.body["text_1"], request.body["text_2"], strict=True))
    return {"data": [{"index": at, "score": _sigmoid(relevance(*pair))} for at, pair in pairs]}


def _reranked(query, texts, name):
    results = [{"index": at, name: _sigmoid(relevance(query, x))} for at, x in enumerate(texts)]
    return sorted(results, key=lambda each: -each[name])


def _vllm_rerank(request):
    return {
        "results": _reranked(request.body["query"], request.body["documents"], "relevance_score")
    }


def _tei_refusal(texts):
    if len(texts) > 32:
        message = f"batch size {len(texts)} > maximum allowed batch size 32"
        return 422, {"error": message, "error_type": "Validation"}, {}
    return None if all(texts) else (400, {"error": "empty", "error_type": "Empty"}, {})


def _tei_predict(request):
    texts = [" ".join(each) for each in request.body["inputs"]]
    raw = request.body.get("raw_scores")
    rows = ({"bad": 0, "good": lead(x)} if raw else _good_or_bad(x) for x in texts)
    return _tei_refusal(texts) or [*map(_ranked, rows)]


def _tei_rerank(request):
    if (texts := request.body.get("texts")) is None:
        return 422, b"Failed to deserialize the JSON body: missing field `texts` at line 1", {}
    return _tei_refusal(texts) or _reranked(request.body["query"], texts, "score")


def _similarity(request):
    source, others = (request.body["inputs"][x] for x in ("source_sentence", "sentences"))
    return _tei_refusal([source, *others]) or [math.tanh(relevance(source, x) / 9) for x in others]


def _hf_inference(request):
    given, parameters = request.body["inputs"], request.body.get("parameters", {})
    if isinstance(given, dict):
        return _similarity(request)
    if labels := parameters.get("candidate_labels"):
        odds = {x: math.exp(lead(given) * (x == labels[-1])) for x in labels}
        total = sum(odds.values())
        return _ranked(
            {x: y / (1 + y if parameters["multi_label"] else total) for x, y in odds.items()}
        )
    texts = [given] if isinstance(given, str) else [" ".join(pair.values()) for pair in given]
    return [_ranked(_good_or_bad(text))[: parameters.get("top_k", 1)] for text in texts]


_SERVICES = {
    "/openai/(deployments/.+|v1)/chat/completions": _azure,
    "/v1/(chat/)?completions": _openai,
    "/v1/moderations": _moderations,
    "/api/(chat|generate)": lambda request: ollama_model()(request.body, 0),
    "/classify": _vllm_classify,
    "(/v1)?/score": _vllm_score,
    "/v[12]/rerank": _vllm_rerank,
    "/predict": _tei_predict,
    "/rerank": _tei_rerank,
    "/similarity": _similarity,
    "/hf-inference/models/.+|/": _hf_inference,
}


@contextmanager
def services(tls=None):
    """One server with each service's routes, in the forms of their own docs and source.

    Its models tell "bad" from "good" by `lead`, and score a pair by `relevance`. A language model
    reasons if it is named as o3 or gpt-5 are. Azure's routes need a key, which may be any.
    """

    def answer(body, number):
        request = server.requests[number - 1]
        routes = (
            x for path, x in _SERVICES.items() if re.fullmatch(path, urlsplit(request.path).path)
        )
        return next(routes, lambda _: (404, {"error": "Not Found"}, {}))(request)

    with scripted(answer, tls=tls) as server:
        yield server
