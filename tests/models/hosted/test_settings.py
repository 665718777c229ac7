"""Keys, headers, extra fields and proxies: what is sent, and to whom."""

import base64
import json
import logging
import pickle
import shlex
import socket
import ssl
import traceback

import pytest
import trustme
from click.testing import CliRunner

import whyso
from tests.models.hosted.support import CLASSIFYING, EXACT, KEY, TEXT, choosing, explained, predict
from tests.servers import proxy, scripted, services
from tests.support import app, by_text, whyso_says

ASKED = {"template": "Rate: {text}", "labels": ["bad", "good"]}
CHAT = "v1/chat/completions"
DEPLOYMENT = "openai/deployments/judge/chat/completions?api-version=2024-10-21"
VARIABLES = ("OPENAI_API_KEY", "AZURE_OPENAI_API_KEY", "HF_TOKEN", "OLLAMA_API_KEY")


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    """A request that misses the proxy fails before its host is even looked up."""
    resolve = socket.getaddrinfo

    def checked(host, *arguments, **options):
        assert host == "127.0.0.1"
        return resolve(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", checked)


@pytest.fixture
def tls_for(tmp_path, monkeypatch):
    """Makes a server's context for a host, from an authority that whyso trusts."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))

    def context_for(host):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert(host).configure_cert(context)
        return context

    return context_for


def keys_in(request):
    return {x: request.headers[x] for x in ("Authorization", "api-key") if x in request.headers}


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


@pytest.mark.parametrize(
    ("host", "route", "sent"),
    [
        ("api.openai.com", CHAT, bearer("OPENAI_API_KEY")),
        ("eu.api.openai.com", CHAT, bearer("OPENAI_API_KEY")),
        ("us.api.openai.com", "v1/moderations", bearer("OPENAI_API_KEY")),
        ("acme.openai.azure.com", DEPLOYMENT, {"api-key": "AZURE_OPENAI_API_KEY"}),
        ("acme.services.ai.azure.com", f"openai/{CHAT}", {"api-key": "AZURE_OPENAI_API_KEY"}),
        ("router.huggingface.co", "hf-inference/models/acme/rerank", bearer("HF_TOKEN")),
        ("a1.eu-west-1.aws.endpoints.huggingface.cloud", "", bearer("HF_TOKEN")),
        ("ollama.com", "api/chat", bearer("OLLAMA_API_KEY")),
        ("api.openai.com.example", CHAT, {}),
        ("notapi.openai.com", CHAT, {}),
        ("router.huggingface.co.example", "hf-inference/models/judge", {}),
        ("acme.hf.space", "predict", {}),
    ],
)
def test_a_services_key_goes_to_its_own_hosts_alone(host, route, sent, tls_for, monkeypatch):
    for name in VARIABLES:
        monkeypatch.setenv(name, name)
    with services(tls_for(host)) as server, proxy(server) as between:
        monkeypatch.setenv("HTTPS_PROXY", between.url)
        endpoint = whyso.Endpoint(f"https://{host}/{route}", "judge", retries=0)
        whyso.model(endpoint, **(ASKED if "chat" in route else {})).score([TEXT])
    first = server.requests[0]
    assert (keys_in(first), first.headers["Host"]) == (sent, host)
    assert ("max_completion_tokens" in first.body) == (route == CHAT and bool(sent))
    assert all(x.startswith(f"CONNECT {host}:443") and "_KEY" not in x for x in between.heads)


def test_a_services_key_is_not_sent_unasked_in_the_clear(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with services() as server, proxy(server) as between:
        monkeypatch.setenv("HTTP_PROXY", between.url)
        whyso.model("http://api.openai.com/v1/moderations").score([TEXT])
    assert keys_in(server.requests[0]) == {}


@pytest.mark.parametrize(
    ("route", "key", "sent"),
    [
        (DEPLOYMENT, KEY, bearer(KEY) | {"api-key": KEY}),
        (DEPLOYMENT, "eyJhbGc.eyJhdWQ.c2ln", bearer("eyJhbGc.eyJhdWQ.c2ln")),
        (f"openai/{CHAT}", KEY, bearer(KEY)),
    ],
)
def test_azures_routes_get_the_key_in_the_form_that_they_take(route, key, sent, monkeypatch):
    monkeypatch.setenv("WHYSO_API_KEY", key)
    with services() as server:
        assert by_text(explained(server, route, declared=ASKED)) == EXACT
    assert (keys_in(server.requests[0]), server.requests[0].path) == (sent, f"/{route}")


@pytest.mark.parametrize(
    ("variables", "is_proxied"),
    [
        ({"HTTP_PROXY": "http://{}"}, True),
        ({"http_proxy": "{}"}, True),
        ({"ALL_PROXY": "http://{}"}, True),
        ({"all_proxy": "socks5://{}"}, True),
        ({"HTTPS_PROXY": "http://{}"}, False),
        ({"HTTP_PROXY": "http://{}", "NO_PROXY": "example.org,.example"}, True),
        ({"HTTP_PROXY": "http://{}", "NO_PROXY": "example.org, 127.0.0.1"}, False),
        ({"http_proxy": "http://{}", "no_proxy": "127.0.0.0/8"}, False),
        ({"ALL_PROXY": "http://{}", "no_proxy": "*"}, False),
    ],
)
def test_the_usual_variables_choose_the_proxy(variables, is_proxied, monkeypatch):
    with scripted(predict) as server, proxy(server) as between:
        for name, value in variables.items():
            monkeypatch.setenv(name, value.format(f"127.0.0.1:{between.port}"))
        assert by_text(explained(server, retries=0)) == EXACT
    assert len(between.heads) == is_proxied * len(server.requests + server.gets)


@pytest.mark.parametrize("scheme", ["http", "https"])
@pytest.mark.parametrize("status", [407, 403, 502])
def test_a_proxys_refusal_names_the_proxy_and_not_its_password(scheme, status, monkeypatch):
    with scripted(predict) as server, proxy(server) as between:
        between.refusal = status
        monkeypatch.setenv("ALL_PROXY", between.url.replace("//", f"//me:{KEY}@"))
        with pytest.raises(whyso.ModelError, match=f"{status}.*NO_PROXY") as error:
            whyso.model(whyso.Endpoint(f"{scheme}://judge.example/predict", retries=1)).score(["a"])
    assert base64.b64encode(f"me:{KEY}".encode()).decode() in between.heads[0]
    assert (len(between.heads), KEY in str(error.value)) == (1 + (status == 502), False)


@pytest.mark.parametrize(
    ("variable", "value", "message"),
    [
        ("HTTP_PROXY", f"ftp://me:{KEY}@a.example", "proxy's address"),
        ("SSL_CERT_FILE", "gone", "gone"),
    ],
)
def test_a_bad_variable_is_named(variable, value, message, monkeypatch):
    monkeypatch.setenv(variable, value)
    with scripted(predict) as server, pytest.raises(whyso.SettingError, match=message) as error:
        explained(server)
    assert KEY not in "".join(traceback.format_exception(error.value))


def test_a_certificate_that_is_not_trusted_stops_the_run(tls_for, monkeypatch):
    with scripted(predict, tls=tls_for("127.0.0.1")) as server:
        assert by_text(explained(server)) == EXACT
        monkeypatch.delenv("SSL_CERT_FILE")
        with pytest.raises(whyso.ModelError, match="not trusted"):
            explained(server)


@pytest.mark.parametrize("secret", [KEY, "hush-7", 'a"b\\c/d'])
def test_a_header_reaches_its_server_and_nothing_else(secret, tmp_path, caplog):
    def repeating(body, number):
        reply = choosing(body, number) | {"debug": dict(server.requests[-1].headers)}
        return (
            (status, reply, {"Location": f"{other.url}/{CHAT}", "X-Gate": secret})
            if status != 200
            else reply
        )

    caplog.set_level(logging.DEBUG)
    with scripted(choosing) as other, scripted(repeating) as server:
        status, headers = 200, {"X-Gate": f"Basic {secret}", "Authorization": "Own"}
        url = f"{server.url}/{CHAT}?sig=query-secret"
        endpoint = whyso.Endpoint(url, headers=headers, cache=tmp_path / "cache", retries=0)
        model = pickle.loads(pickle.dumps(whyso.model(endpoint, **CLASSIFYING)))
        why = whyso.explain(model, TEXT, method="occlusion")
        shown = [repr(endpoint), repr(model), repr(model.info), repr(why)]
        for status in (307, 401, 500):
            with pytest.raises(whyso.ModelError, match=str(status)) as error:
                model.score(["so"])
            shown += [*traceback.format_exception(error.value), error.value.reply]
    assert {name: server.requests[0].headers[name] for name in headers} == headers
    assert (by_text(why), other.requests) == (EXACT, [])
    why.save(tmp_path / "why.json")
    why.save(tmp_path / "why.html")
    shown += [caplog.text, *(path.read_text("latin-1") for path in tmp_path.iterdir())]
    forms = (secret, json.dumps(secret)[1:-1], "query-secret")
    assert [text for text in shown if any(form in text for form in forms)] == []


def test_extra_fields_are_added_replaced_and_left_out():
    extra = {"seed": 7, "temperature": None, "top_logprobs": 3}
    with scripted(choosing) as server:
        explained(server, CHAT, "great", CLASSIFYING, model="m", extra_body=extra)
        explained(server, CHAT, "great", CLASSIFYING, model="m")
    first, usual = server.requests[0].body, server.requests[-1].body
    assert (first["seed"], first["top_logprobs"], "temperature" in first) == (7, 3, False)
    # The keys of stored replies are digests of these bytes.
    assert json.dumps(usual | {"messages": []}) == (
        '{"model": "m", "messages": [], "max_tokens": 1024, "temperature": 0, "logprobs": true, '
        '"top_logprobs": 20}'
    )


def test_the_cache_tells_fields_and_headers_apart_but_not_credentials(tmp_path):
    text = " ".join(["great", *map(str, range(15))])

    def is_cached(**settings):
        server.requests.clear()
        explained(server, CHAT, text, CLASSIFYING, cache=tmp_path / "cache", **settings)
        return len(server.requests) < 16

    with scripted(choosing) as server:
        assert not is_cached()
        assert not is_cached(extra_body={"a": 1, "b": 2})
        assert not is_cached(extra_body={"a": 2, "b": 2})
        assert not is_cached(headers={"X-Deployment": "blue"})
        assert is_cached(extra_body={"b": 2, "a": 1})
        assert is_cached(headers={"x-deployment": "blue", "X-Api-Key": KEY})


@pytest.mark.integration
def test_an_audit_does_not_resume_with_other_fields(tmp_path):
    def audit(**extra):
        endpoint = whyso.Endpoint(
            f"{server.url}/predict", extra_body=extra, headers={"X-Gate": KEY}
        )
        return whyso.audit(endpoint, ["great soup", "dull tea"], out=tmp_path / "audit")

    with scripted(predict) as server:
        audit()
        with pytest.raises(whyso.FileError, match="extra_body"):
            audit(truncation_direction="left")
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert files and not any(KEY.encode() in path.read_bytes() for path in files)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"headers": [f"X-Key: {KEY}"]}, "map names to texts"),
        ({"headers": {f"X-Key: {KEY}": ""}}, "no space or colon"),
        ({"headers": {"X-Key": None}}, "map names to texts"),
        ({"headers": {"X-Key": f"{KEY}\r\nHost: a"}}, "printable ASCII"),
        ({"headers": {"X-Key": KEY, "x-key": KEY}}, "each header once"),
        ({"extra_body": f'{{"key": "{KEY}"}}'}, "JSON can hold"),
        ({"extra_body": {"seed": float("nan")}}, "JSON can hold"),
        ({"extra_body": {"messages": []}}, "holds the input"),
        ({"extra_body": {"stream": True}}, "Leave it out"),
        ({"extra_body": {"options": {"num_predict": 9}}}, "--max-tokens"),
    ],
)
def test_a_bad_setting_is_refused_without_being_quoted(settings, message):
    with pytest.raises(whyso.SettingError, match=message) as error:
        whyso.Endpoint("http://judge.example/predict", **settings)
    assert KEY not in str(error.value)


def test_the_command_takes_headers_fields_and_a_keys_variable(monkeypatch):
    monkeypatch.setenv("MINE", KEY)
    with scripted(predict) as server:
        said = whyso_says(
            f"explain great --model {server.url}/predict --key-env MINE --request-timeout 9 "
            "--request-header 'X-Gate: a:b c' --extra-body effort=low "
            """--extra-body 'template={"think": false}' --extra-body seed=7"""
        )
    first = server.requests[0]
    assert (first.headers["X-Gate"], keys_in(first), "a:b" in said) == ("a:b c", bearer(KEY), False)
    assert first.body.items() >= {"effort": "low", "seed": 7}.items()
    assert first.body["template"] == {"think": False}


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        (f"--request-header X-Key={KEY}", "NAME:VALUE"),
        ("""--extra-body '{"a": "b=c"}'""", "NAME=VALUE"),
        ("--extra-body options={num_ctx:9}", "not valid JSON"),
    ],
)
def test_the_command_refuses_a_mistyped_header_or_field(typed, message):
    line = f"explain great --model http://judge.example/predict {typed}"
    with pytest.raises(whyso.SettingError, match=message) as error:
        CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
    assert KEY not in str(error.value)
