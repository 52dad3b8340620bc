import base64
import re
import signal
import socket
import subprocess
import sys

import pytest
from typer.testing import CliRunner
from websockets.exceptions import InvalidStatus

from ser.cli import app
from ser.core.code import ROOT
from ser.errors import SerError
from ser.serving.access import read_token
from tests.serving.conftest import CLASSES_ONLY
from tests.serving.servers import BEARER, PATIENCE_SECONDS, TOKEN, Served, encoded, talk

UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": base64.b64encode(bytes(16)).decode(),
}
SITE = "https://ser.example"


def verdicts(server, headers):
    """The statuses of an upload and of a stream, with 200 for any that is let in."""
    upload = server.predict(b"", headers=headers).status_code
    stream = server.call("GET", "/listen?rate=8000", headers=UPGRADE | headers, stream=True)
    stream.close()
    server.wait_for(streams=0)
    return {200 if status in (101, 422) else status for status in (upload, stream.status_code)}


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),  # An SSH tunnel
        ({"Host": "[::1]:9000", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Origin": SITE}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:9000", "Origin": "http://localhost:3000"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Host": "ser.example", "Origin": "http://ser.example"}, 403),  # DNS rebinding
        ({"Host": "127.0.0.1.ser.example"}, 403),
        ({"X-Forwarded-For": "192.0.2.1"}, 403),
    ],
)
def test_without_a_token_only_this_machine_may_call(server, headers, status):
    assert verdicts(server, headers) == {status}


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        (BEARER, 200),
        (BEARER | {"Host": "ser:8000"}, 200),  # Another container
        (BEARER | {"Host": "ser.example", "Origin": SITE, "X-Forwarded-For": "192.0.2.1"}, 200),
        (BEARER | {"X-Forwarded-Host": "ser.example", "Origin": SITE}, 200),
        (BEARER | {"Origin": SITE}, 403),
        ({}, 401),
        ({"Authorization": f"Bearer {TOKEN[:-1]}"}, 401),
        ({"Authorization": "Bearer é"}, 401),
        ({"Sec-WebSocket-Protocol": "ser, bearer.d3Jvbmc"}, 401),
    ],
)
def test_a_token_admits_any_address_but_no_other_site(locked, headers, status):
    assert verdicts(locked, headers) == {status}


def test_only_the_page_and_health_are_open(locked):
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    page = locked.call("GET", "/", headers=link)
    assert page.ok and "default-src 'none'" in page.headers["Content-Security-Policy"]
    assert locked.call("GET", "/", headers=link | {"Sec-Fetch-Dest": "iframe"}).status_code == 403
    assert locked.call("GET", "/health").json()["status"] == "ok"
    assert locked.call("GET", "/model").status_code == 401
    assert locked.call("GET", "/page/..%2Fmodel").status_code == 404
    with pytest.raises(InvalidStatus, match="401"), locked.listen(f"rate=8000&token={TOKEN}"):
        pass


@pytest.mark.parametrize("saved", [f"{TOKEN}\n", f"\ufeff{TOKEN} \r\n\r\n"])
def test_a_token_file_may_be_saved_by_any_editor(tmp_path, saved):
    (tmp_path / "token").write_bytes(saved.encode())
    assert read_token(tmp_path / "token") == TOKEN


@pytest.mark.parametrize("saved", [b"", b"short", TOKEN.encode("utf-16"), b"s3cret\n" * 9])
def test_a_bad_token_file_is_refused_unquoted(tmp_path, saved):
    (tmp_path / "token").write_bytes(saved)
    with pytest.raises(SerError, match="must hold only the token") as refused:
        read_token(tmp_path / "token")
    assert "s3cret" not in str(refused.value)


def test_the_command_says_why_it_cannot_start(monkeypatch):
    def fault(*words):
        return str(CliRunner().invoke(app, ["serve", "--model", "missing", *words]).exception)

    monkeypatch.delenv("SER_TOKEN", raising=False)
    assert "needs a token" in fault("--host", "0.0.0.0", "--port", "0")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert f"Port {port} is in use" in fault("--port", port)
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert "pip install '.[serve]'" in fault()


def test_the_command_serves_and_finishes_its_work_on_sigterm(monkeypatch, tmp_path):
    monkeypatch.setenv("SER_TOKEN", TOKEN)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    command = [sys.executable, "-m", "ser", "serve", "--model", CLASSES_ONLY, "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, cwd=ROOT, **pipes) as process:
        try:
            greeting = process.stdout.readline()
            served = Served(None, int(re.search(r"http://127.0.0.1:(\d+)", greeting)[1]))
            assert served.predict(b"", params={"token": TOKEN}).status_code == 401
            with served.sent(encoded(talk("anger")), BEARER, but_for=1) as link:
                served.wait_for(requests=1)
                process.send_signal(signal.SIGTERM)
                link.send(b"\n")
                assert link.getresponse().status == 200
            assert process.communicate(timeout=PATIENCE_SECONDS)[0] == ""
            assert process.returncode == 0 and TOKEN not in greeting
            assert not list(tmp_path.iterdir()), "audio, or the session of onnxruntime's telemetry"
        finally:
            process.kill()
