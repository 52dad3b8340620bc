"""The page in a real browser."""

import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from ser.corpora.synthetic import STYLES, generate
from tests.projects import Project, only
from tests.serving.chromium import chromium
from tests.serving.servers import TOKEN, encoded, phone_call, serving, talk, until

WIDE, NARROW = 1280, 360
MARKUP = "<img src=x onerror=alert(1)>"
TIMES = ("start", "end")
PLAYER = "document.getElementById('player')"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("page")


@pytest.fixture(scope="module")
def bundles(folder):
    """A model of ratings alone, and one that also has classes, of which one is named in markup."""
    generate(folder / "clips", speakers=3, takes=1)
    rows = ["file,speaker,label,arousal"]
    for number, path in enumerate(sorted((folder / "clips").rglob("*.wav"))):
        style, speaker = path.parent.name, path.name[:3]
        label, arousal = style.replace("anger", MARKUP), STYLES[style].tempo + number % 3 / 5
        rows.append(f"{style}/{path.name},{speaker},{label},{arousal}")
    unlabelled = [",".join(np.delete(row.split(","), 2)) for row in rows]
    made = {}
    for kind, table in {"mixed": rows, "ratings": unlabelled}.items():
        (labels := folder / f"{kind}.csv").write_text("\n".join(table))
        corpus = {"name": "custom", "path": folder / "clips", "labels": labels}
        changes = {f"corpus.{key}": value for key, value in corpus.items()}
        changes |= only("best") | {"corpus.ratings": ["arousal"], "best.copies": 0}
        made[kind] = Project(folder / kind, changes).run().data / "model"
    return made


@pytest.fixture(scope="module")
def browser(folder):
    (folder / "microphone.wav").write_bytes(encoded(talk("happiness", "sadness")))
    with chromium(folder / "profile", folder / "microphone.wav") as tab:
        yield tab


@pytest.fixture
def tab(browser):
    browser.requested.clear()
    yield browser
    assert not browser.faults


def check_layout(tab, server):
    for width in (WIDE, NARROW):
        tab.resize(width)
        assert tab.all("html", "scrollWidth") == tab.all("html", "clientWidth"), "too wide"
        for box in tab.all(".block, .interval, .segment", "getBoundingClientRect().toJSON()"):
            assert 3 <= box["width"] < width and box["height"] >= 3
    assert len(tab.all("img")) == 1, "text became markup"
    assert all(url.removeprefix("blob:").startswith(server.url) for url in tab.requested)


def check_playing(tab, start, end):
    """The segment in focus plays from its start, and stops at its end."""
    assert start <= tab.wait_for(f"!{PLAYER}.paused && {PLAYER}.currentTime") < end
    assert len(tab.all(".block.playing")) == 1
    tab.wait_for("!document.querySelector('.playing')")
    assert tab.value(f"{PLAYER}.currentTime") == pytest.approx(end, abs=0.5)


def test_a_dropped_call_gets_lanes_that_play_by_keyboard(tab, bundles, folder):
    (path := folder / f"{MARKUP}.wav").write_bytes(phone_call())
    with serving(bundles["mixed"], TOKEN) as server:
        segments = server.model.predict(path, timeline=True).segments
        tab.open(f"{server.url}/", WIDE)
        for token, then in [("wrong", "#error"), (TOKEN, "#input")]:
            tab.wait_for("document.activeElement.id == 'token'")
            tab.send("Input.insertText", text=token)
            tab.press("Enter")
            tab.shown(then)
        assert "research use only" in tab.all("#licences")[0]
        assert "not for decisions about people" in tab.all("#limits")[0]
        tab.drop("#drop", path)
        tab.shown(".segment")
        assert tab.all("#title") == [path.name]
        assert tab.all(".lane-name") == ["Channel 1", "Channel 2"]
        assert tab.all(".lane", "querySelectorAll('.block').length") == [2, 1]
        assert MARKUP in [each.label for each in segments]
        for row, segment in zip(tab.all(".segment", "textContent"), segments, strict=True):
            low, high = segment.rating_intervals["arousal"]
            assert f"Channel {segment.channel} {segment.label} " in row
            assert f"arousal {segment.ratings['arousal']:.2f} ({low:.2f} to {high:.2f})" in row
        check_layout(tab, server)
        assert tab.all(":focus", "id") == ["choose"]
        tab.press(*["Tab"] * 4, "ArrowDown", "Enter")
        check_playing(tab, segments[1].start, segments[1].end)

        tab.click("#microphone")  # The stream takes the token too.
        tab.shown("#clock span")
        tab.click("#microphone")
        tab.shown("#status", "Stopped")


def test_the_microphone_is_labelled_live(tab, server):
    tab.open(f"{server.url}/", NARROW)
    tab.shown("#model-marks", "synthetic audio")
    tab.click("#microphone")
    tab.shown(".segment", "happiness")
    tab.shown(".segment", "sadness")
    assert tab.all("#microphone") == ["Stop the microphone"]
    tab.click("#microphone")
    tab.shown("#status", "Stopped")
    check_layout(tab, server)
    tab.click(".block")
    start, end = (tab.all(".block", f"style.getPropertyValue('--{key}') * 1")[0] for key in TIMES)
    check_playing(tab, 0, end - start)
    server.wait_for(streams=0)


def test_ratings_alone_and_a_bad_file(tab, bundles, folder):
    (bad := folder / "bad.wav").write_text("no audio")
    with serving(bundles["ratings"]) as server:
        tab.open(f"{server.url}/", NARROW)
        tab.shown("#input")
        tab.choose("#file", bad)
        tab.shown("#error", "bad.wav is damaged")
        tab.choose("#file", folder / "microphone.wav")
        tab.shown(".segment")
        assert tab.all("#error") == [""] and not tab.all("#result .chip, .verdict")
        assert len(tab.all(".interval.value")) == 2 and "arousal" in tab.all("article")[0]
        assert not {"null", "undefined", "NaN"} & set(tab.all("body")[0].split())
        check_layout(tab, server)


def test_the_docs_are_drawn_from_nothing_elsewhere(tab, server):
    tab.open(f"{server.url}/docs", NARROW)
    tab.shown("#Prediction")
    assert {"POST /predict", "GET /health", "Segment"} <= set(tab.all("h2"))
    assert "undefined" not in tab.all("body")[0]
    check_layout(tab, server)


def test_another_site_cannot_call_the_server(tab, server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), SimpleHTTPRequestHandler) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        tab.open(f"http://127.0.0.1:{site.server_port}/", WIDE)
        outcome = tab.value(f"""new Promise(resolve => {{
            const socket = new WebSocket('ws://127.0.0.1:{server.port}/listen?rate=8000');
            socket.onopen = socket.onerror = event => resolve(event.type);
        }})""")
        assert outcome == "error"
        # A form needs no permission from the server, so only the server can refuse it.
        tab.value(f"""document.body.innerHTML = `<form method=post enctype=multipart/form-data
            action={server.url}/predict><input type=file name=file></form>`;
            document.forms[0].submit()""")
        upload = f"{server.url}/predict"
        assert until(lambda: tab.send("Network.enable") or tab.statuses.get(upload)) == 403
        site.shutdown()
