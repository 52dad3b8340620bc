import json
import re
from contextlib import ExitStack

import numpy as np
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from ser.core.code import ROOT
from ser.prediction.live import LiveStream
from tests.serving.servers import PATIENCE_SECONDS, encoded, plain, talk, until

SPEECH = talk("anger", "sadness")


def closing_of(stream):
    with pytest.raises(ConnectionClosed) as closed:
        stream.recv(PATIENCE_SECONDS)
    return closed.value.rcvd.code, closed.value.rcvd.reason


def refusal_of(server, query):
    with pytest.raises(InvalidStatus) as refused, server.listen(query):
        pass
    return refused.value.response


@pytest.mark.parametrize(("rate", "frame_bytes"), [(16000, 641), (48000, 1920), (48000, 10**6)])
def test_segments_come_as_they_end_and_are_the_files(server, rate, frame_bytes):
    signal, classes = np.repeat(SPEECH, rate // 16000), "anger,sadness"
    whole = server.model.predict(encoded(signal, rate=rate), timeline=True, classes=classes)
    data, alone = signal.tobytes(), server.model.live(rate)
    frames = [data[at : at + frame_bytes] for at in range(0, len(data), frame_bytes)]
    enough = next(count for count, frame in enumerate(frames, start=1) if alone.feed(frame))
    with server.listen(f"rate={rate}&classes={classes}") as stream:
        for frame in frames[:enough]:
            stream.send(frame)
        first = json.loads(stream.recv(PATIENCE_SECONDS))
        for frame in [*frames[enough:], "end"]:
            stream.send(frame)
        assert [first, *map(json.loads, stream)] == [plain(each) for each in whole.segments]
        assert stream.close_code == 1000
    assert [each.label for each in whole.segments] == ["anger", "sadness"]


@pytest.mark.parametrize(
    ("query", "cause"),
    [("", "rate"), ("rate=16", "4000"), ("rate=8000&classes=rage,anger", "no class rage")],
)
def test_a_wrong_option_is_refused_with_its_cause(server, query, cause):
    response = refusal_of(server, query)
    assert response.status_code == 422 and cause in json.loads(response.body)["detail"]


@pytest.mark.parametrize(
    ("frame", "cause"), [("/tmp/a.wav", "binary frames"), (encoded(SPEECH[:99]), "bare samples")]
)
def test_a_frame_of_anything_but_samples_ends_the_stream(server, frame, cause):
    with server.listen() as stream:
        stream.send(frame)
        code, reason = closing_of(stream)
    assert code == 1003 and cause in reason and reason.endswith(".")


def test_streams_are_limited_and_a_dropped_one_frees_its_place(server):
    server.wait_for(streams=0)
    with ExitStack() as held:
        streams = [held.enter_context(server.listen()) for _ in range(2)]
        response = refusal_of(server, "rate=8000")
        assert (response.status_code, response.headers["Retry-After"]) == (503, "2")
        streams[0].send(SPEECH[:20000].tobytes())
        streams[0].close_socket()
        server.wait_for(streams=1)
    server.wait_for(streams=0)


def test_an_idle_stream_is_closed(impatient):
    with impatient.listen() as stream:
        assert closing_of(stream)[0] == 1008


def test_a_sender_is_held_back_while_the_model_is_busy(server, monkeypatch):
    released, sent = [], 0
    monkeypatch.setattr(LiveStream, "feed", lambda *_: until(lambda: released) and [])
    # A masked binary frame of 50 kB, written past the client's library, which would block.
    frame = b"\x82\xfe" + (50_000).to_bytes(2) + bytes(50_004)
    with server.listen(close_timeout=0) as stream:
        with stream.socket.dup() as raw, pytest.raises(TimeoutError):
            raw.settimeout(0.5)
            while sent < 200 * 10**6:
                raw.sendall(frame)
                sent += len(frame)
        released.append(True)
    server.wait_for(streams=0)


def test_the_docs_example_runs(server, tmp_path, monkeypatch, capsys):
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs/server.md").read_text(), re.S)[1]
    (tmp_path / "mono.wav").write_bytes(encoded(SPEECH))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "*")
    exec(example.replace(":8000", f":{server.port}"))
    assert re.findall(r"'label': '(\w+)'", capsys.readouterr().out) == ["anger", "sadness"]
