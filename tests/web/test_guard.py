"""Which requests are let in."""

import pytest
import urllib3

pytestmark = pytest.mark.integration


def test_only_its_own_address_is_let_in(address):
    root, port = address.rsplit("/", 2)[0], urllib3.util.parse_url(address).port
    cases = [
        (address, {}, 200),
        (address, {"Host": f"localhost:{port}", "Origin": f"http://localhost:{port}"}, 200),
        (f"{root}/", {}, 403),
        (f"{root}/{'x' * 22}/api/v1/setup", {}, 403),
        (address, {"Host": f"other.invalid:{port}"}, 403),
        (address, {"Origin": "http://other.invalid"}, 403),
        (address, {"Origin": f"http://127.0.0.1:{port + 1}"}, 403),
        (address, {"Origin": "null"}, 403),
        (f"{address}static/..%2Ffiles.py", {}, 404),
    ]
    replies = [urllib3.request("GET", url, headers=headers) for url, headers, _ in cases]
    assert [reply.status for reply in replies] == [status for *_, status in cases]
    assert root.startswith("http://127.0.0.1:")
    assert all("script-src 'self';" in each.headers["content-security-policy"] for each in replies)
    endless = urllib3.request("POST", f"{address}api/v1/predict", body=iter([b"x" * 130_000] * 2))
    assert endless.status == 413
