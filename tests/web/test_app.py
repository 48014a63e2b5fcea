import json
from http.client import HTTPConnection
from urllib.parse import urlsplit

import flask
import pytest
from support.serving import serve_app

from regrain import InputError
from regrain.web.app import build_download_response, create_local_app, get_request_field
from regrain.web.server import open_listener


@pytest.fixture
def words():
    return []


@pytest.fixture
def send_request(words):
    app = create_local_app(lambda: str(len(words)))

    @app.route("/", methods=["GET", "PUT"])
    def add_word():
        if flask.request.method == "PUT":
            if not (word := get_request_field("word", str)):
                raise InputError("A word needs <letters>.")
            words.append(word)
        return words

    @app.get("/file")
    def download_file():
        return build_download_response(
            "café.csv", lambda path: path.write_text(path.name, encoding="utf-8")
        )

    with serve_app(app) as url:
        parts = urlsplit(url)

        def request(method="GET", body=None, query=parts.query, path="/", **headers):
            connection = HTTPConnection(parts.netloc)
            headers = {name.replace("_", "-"): text for name, text in headers.items()}
            headers["Content-Type"] = "application/json"
            connection.request(method, f"{path}?{query}", json.dumps(body), headers)
            response = connection.getresponse()
            response.text = response.read().decode()
            connection.close()
            return response

        request.host = parts.netloc
        yield request


def test_listens_on_loopback_and_reports_port_in_use():
    with open_listener() as first:
        host, port = first.getsockname()
        assert host == "127.0.0.1"
        with pytest.raises(InputError, match=f"Port {port} .*--port"):
            open_listener(port)


def test_same_origin_response_has_security_headers(send_request):
    response = send_request(Origin=f"http://{send_request.host}")
    assert response.status == 200
    assert "default-src 'none'; script-src 'nonce-" in response.headers["Content-Security-Policy"]
    assert response.headers["Cache-Control"] == "no-store"


@pytest.mark.parametrize(
    "overrides",
    [
        {"query": ""},
        {"query": "token=wrong"},
        {"query": "token=%C3%A9"},
        {"Host": "other.example"},
        {"Host": "127.0.0.1"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1"},
        {"Origin": "null"},
    ],
)
def test_invalid_token_host_or_origin_is_rejected(send_request, words, overrides):
    assert send_request(**overrides).status == 403
    assert send_request("PUT", {"word": "a"}, X_Revision="0", **overrides).status == 403
    assert words == []


def test_stale_revision_is_rejected(send_request, words):
    assert send_request("PUT", {"word": "a"}, X_Revision="0").headers["X-Revision"] == "1"
    assert send_request("PUT", {"word": "b"}, X_Revision="0").status == 409
    assert send_request("PUT", {"word": "c"}).status == 409
    assert words == ["a"]


@pytest.mark.parametrize(
    ("body", "message"), [({"word": ""}, "<letters>"), ({"word": 1}, "'word'"), ([], "'word'")]
)
def test_input_error_is_plain_text(send_request, body, message):
    response = send_request("PUT", body, X_Revision="0")
    assert (response.status, response.headers.get_content_type()) == (400, "text/plain")
    assert message in response.text
    assert send_request().status == 200


def test_download_has_file_name(send_request):
    response = send_request(path="/file")
    assert (response.text, response.headers["X-File-Name"]) == ("café.csv", "caf%C3%A9.csv")
