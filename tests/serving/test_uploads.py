import json
import select
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import numpy as np
import pytest

from ser.audio import RATE
from ser.corpora.synthetic import STYLES
from ser.prediction.extractor import BundleExtractor
from tests.serving.servers import (
    FORM,
    FORM_START,
    PATIENCE_SECONDS,
    encoded,
    phone_call,
    plain,
    talk,
    until,
)

CLIP = encoded(talk("anger"))


class Gate:
    """Stands in for the extractor, and lets each utterance through only when told to."""

    def __init__(self, features):
        self.features, self.passes, self.seconds = features, threading.Semaphore(0), []

    def __call__(self, utterance):
        self.seconds.append(len(utterance.signal) / RATE)
        assert self.passes.acquire(timeout=PATIENCE_SECONDS)
        return self.features


@pytest.fixture
def gate(server, monkeypatch):
    features, extract = [], BundleExtractor._extract
    monkeypatch.setattr(
        BundleExtractor, "_extract", lambda *given: features.append(extract(*given)) or features[0]
    )
    server.model.predict(CLIP)
    monkeypatch.setattr(BundleExtractor, "_extract", gate := Gate(features[0]))
    yield gate
    gate.passes.release(1000)
    server.wait_for(requests=0)


def detail(response):
    return response.status, json.load(response)["detail"]


def test_concurrent_requests_get_the_models_own_answers(server):
    clips = {f"{style}.flac": encoded(talk(style), "FLAC") for style in STYLES}
    with ThreadPoolExecutor(4) as clients:
        answers = list(clients.map(lambda name: server.predict(clips[name], name).json(), clips))
    assert answers == [plain(server.model.predict(clips[name])) | {"path": name} for name in clips]
    assert [answer["label"] for answer in answers] == list(STYLES)


@pytest.mark.parametrize("place", ["params", "data"])
def test_options_stand_in_the_query_or_the_form(server, place):
    given = {"classes": ["Sad", "neutral"], "timeline": "True", "channels": "Mix"}
    expected = server.model.predict(CLIP, classes="sadness,neutral", timeline=True, channels="mix")
    answer = server.predict(CLIP, **{place: given}).json()
    assert answer == plain(expected) | {"path": "clip.wav"}
    assert len(answer["segments"]) == 1 and set(answer["probabilities"]) == {"neutral", "sadness"}


def test_a_call_is_split_and_its_answer_fits_the_schema(server):
    answer = server.predict(phone_call(), "C:\\fakepath\\ünï <b>.wav").json()
    assert answer["path"] == "ünï <b>.wav"
    assert [segment["channel"] for segment in answer["segments"]] == [1, 2, 1]
    openapi = server.call("GET", "/openapi.json").json()
    success = openapi["paths"]["/predict"]["post"]["responses"]["200"]["content"]
    assert success["application/json"]["schema"] == {"$ref": "#/components/schemas/Prediction"}
    schemas = openapi["components"]["schemas"]
    parts = {"Prediction": answer, "Segment": answer["segments"][0]}
    for name, part in (parts | {"Summary": answer["summaries"][0]}).items():
        assert set(schemas[name]["required"]) <= set(part) <= set(schemas[name]["properties"])
        assert all(schemas[name]["properties"][key]["description"] for key in part)
    mixed = server.predict(phone_call(), data={"channels": "mix"}).json()
    assert "summaries" not in mixed


@pytest.mark.parametrize(
    ("request_", "status", "cause"),
    [
        ({"files": {"file": ("a.wav", b"")}}, 422, "a.wav is empty"),
        ({"files": {"file": ("a.mp3", b"words " * 99)}}, 422, "a.mp3 is damaged, cut off or not"),
        ({"files": {"file": ("a.wav", CLIP[:200])}}, 422, "a.wav"),
        ({"files": {"file": ("a.pcm", CLIP[44:])}}, 422, "has no header"),
        ({"files": {"file": ("a.wav", encoded(np.ones((RATE, 9)) / 2))}}, 413, "channels=mix"),
        ({"files": {"audio": ("a.wav", CLIP)}}, 422, "no file named `file`"),
        ({"files": [("file", ("a.wav", CLIP))] * 2}, 400, "Too many files"),
        ({"files": {"file": CLIP}, "data": {"classes": "anger,rage"}}, 422, "no class rage"),
        ({"files": {"file": CLIP}, "data": {"channels": "left"}}, 422, "'split' or 'mix'"),
        ({"files": {"file": CLIP}, "params": {"timelines": 1}}, 422, "Did you mean timeline?"),
        ({"data": CLIP}, 415, "curl -F file=@"),
        ({"data": b"no form", "headers": FORM}, 400, "cannot be read"),
    ],
)
def test_a_bad_request_is_told_its_cause(server, request_, status, cause):
    response = server.call("POST", "/predict", **request_)
    assert response.status_code == status and cause in response.json()["detail"]


def test_no_path_or_address_is_opened(server, tmp_path):
    (path := tmp_path / "clip.wav").write_bytes(CLIP)
    with socket.create_server(("127.0.0.1", 0)) as other:
        for target in (str(path), f"http://127.0.0.1:{other.getsockname()[1]}/clip.wav"):
            lists = {
                "a.m3u8": f"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{target}\n#EXT-X-ENDLIST",
                "a.ffconcat": f"ffconcat version 1.0\nfile '{target}'\n",
            }
            # A tag in front gets these past a look at the first bytes, as far as FFmpeg.
            tag = "ID3\3\0\0\0\0\0\0"
            sent = [*lists.items(), *((name, tag + text) for name, text in lists.items())]
            for name, text in [*sent, (None, target), (target, ""), (f"concat:{target}", target)]:
                assert server.predict(text, name).status_code == 422
            assert server.call("POST", "/predict", json={"file": target}).status_code == 415
        assert not select.select([other], [], [], 0)[0]


def test_no_file_is_written(server):
    written, watching = [], True

    def watch(event, arguments):
        if watching and event.startswith("tempfile."):
            written.append(arguments)

    sys.addaudithook(watch)
    large = encoded(np.zeros(4 * 192_000 * 3), rate=192_000)  # Forms spill to disk from 1 MB on.
    assert server.predict(large).json()["label"] == "no speech"
    watching = False
    assert not written


def test_too_large_is_refused_before_its_body_or_as_it_grows(server):
    with server.begun({"Content-Length": 5_100_000}) as link:
        assert detail(link.getresponse())[0] == 413
    chunks = (b"%x\r\n%s\r\n" % (len(each), each) for each in [FORM_START, *[bytes(10**5)] * 51])
    with server.begun({"Transfer-Encoding": "chunked"}, b"".join(chunks)) as link:
        status, message = detail(link.getresponse())
    assert status == 413 and "over 5 MB" in message


def test_too_long_is_refused_before_the_model_hears_any(server, gate):
    tiny = encoded(np.pad(talk("anger", "anger"), (0, 600 * RATE)), "FLAC")
    response = server.predict(tiny)
    assert len(tiny) < 200_000 and not gate.seconds
    assert response.status_code == 413 and "lasts over 2 min" in response.json()["detail"]


def test_a_full_queue_refuses_at_once_and_frees_dropped_places(server):
    with ExitStack() as held:
        for _ in range(4):
            held.enter_context(server.begun({"Content-Length": 1000}))
        server.wait_for(requests=4)
        with server.begun({"Content-Length": 1000}) as link:
            response = link.getresponse()
            assert (response.status, response.headers["Retry-After"]) == (503, "2")
    server.wait_for(requests=0)
    assert server.predict(CLIP).ok


def test_large_uploads_share_memory_and_leave_room_for_small_ones(server):
    def is_refused():
        with server.begun({"Content-Length": 4_500_000}) as link:
            return select.select([link.sock], [], [], 0.2)[0] and link.getresponse().status == 503

    with ExitStack() as held:
        for _ in range(2):
            body = FORM_START + bytes(4_900_000)
            held.enter_context(server.begun({"Content-Length": 5_000_000}, body))
        until(is_refused)
        assert server.predict(CLIP).ok
    server.wait_for(requests=0)


def test_slow_clients_lose_their_places(impatient):
    with (
        impatient.socket() as silent,
        impatient.socket() as halfway,
        impatient.begun({"Content-Length": 10**6}, FORM_START) as trickling,
    ):
        halfway.sendall(b"POST /predict HTTP/1.1\r\nHost: loc")
        until(lambda: select.select([trickling.sock], [], [], 0)[0] or trickling.send(b"x"))
        assert detail(trickling.getresponse())[0] == 408
        for link in (silent, halfway):
            with suppress(ConnectionResetError):
                assert link.recv(1) == b""
    impatient.wait_for(requests=0)


def test_a_long_recording_gives_way_and_stops_when_its_client_leaves(server, gate):
    long, short = encoded(np.tile(talk("anger"), 40)), encoded(talk("sadness", pause=3))
    with server.sent(long):
        until(lambda: len(gate.seconds) == 2)
        with server.sent(short) as link:
            server.wait_for(requests=2)
            assert len(gate.seconds) == 2, "no more than a clip on each core"
            until(lambda: select.select([link.sock], [], [], 0)[0] or gate.passes.release())
            assert link.getresponse().status == 200
    until(lambda: gate.passes.release() or server.call("GET", "/health").json()["requests"] == 0)
    assert len(gate.seconds) < 20
