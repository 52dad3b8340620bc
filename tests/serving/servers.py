"""A real server on a free port of this machine, in a thread, and the audio that tests send it."""

import http.client
import io
import json
import socket
import threading
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass

import numpy as np
import requests
import soundfile
from websockets.sync.client import connect

from ser.audio import RATE
from ser.corpora.synthetic import speak
from ser.prediction.model import Model
from ser.serving.app import make_app
from ser.serving.server import listening_socket, make_server
from ser.serving.settings import Limits

TOKEN = "s3cret/with+odd=signs?>>>"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
PATIENCE_SECONDS = 60
FORM = {"Content-Type": "multipart/form-data; boundary=B"}
FORM_START = b'--B\r\nContent-Disposition: form-data; name="file"; filename="a.wav"\r\n\r\n'
FORM_END = b"\r\n--B--\r\n"


@dataclass
class Served:
    model: Model
    port: int

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def call(self, method, path, **options):
        with requests.Session() as session:
            session.trust_env = False  # No proxy.
            return session.request(method, self.url + path, timeout=PATIENCE_SECONDS, **options)

    def predict(self, content, name="clip.wav", **options):
        return self.call("POST", "/predict", files={"file": (name, content)}, **options)

    def listen(self, query="rate=16000", **options):
        return connect(f"ws://127.0.0.1:{self.port}/listen?{query}", proxy=None, **options)

    def socket(self):
        return socket.create_connection(("127.0.0.1", self.port), PATIENCE_SECONDS)

    @contextmanager
    def begun(self, headers, body=b""):
        """An upload of which only this much has been sent. Leaving the block drops it."""
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, PATIENCE_SECONDS)) as link:
            link.request("POST", "/predict", headers=FORM | headers)
            link.send(body)
            yield link

    def sent(self, content, headers=None, but_for=0):
        """An upload that is whole but for so many bytes."""
        body = FORM_START + content + FORM_END
        headers = {"Content-Length": len(body)} | (headers or {})
        return self.begun(headers, body[: len(body) - but_for])

    def wait_for(self, **load):
        until(lambda: load.items() <= self.call("GET", "/health").json().items())


@contextmanager
def serving(folder, token=None, **limits):
    model, limits = Model(folder), Limits(**limits)
    server = make_server(make_app(model, limits, token), limits)
    with listening_socket("127.0.0.1", 0, token) as listener:
        port = listener.getsockname()[1]
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            yield Served(model, port)
        finally:
            server.should_exit = True
            thread.join(PATIENCE_SECONDS)


def until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


def plain(answer):
    """As it is after a trip through JSON."""
    return json.loads(json.dumps(answer.as_json()))


def encoded(signal, kind="WAV", rate=RATE):
    soundfile.write(file := io.BytesIO(), signal, rate, "PCM_16", format=kind)
    return file.getvalue()


def talk(*styles, speaker="s01", pause=0.8):
    """16-bit sentences with pauses between them. None is a sentence's worth of silence."""
    spoken = [speak(style or "anger", speaker, 1, 1.5) * bool(style) for style in styles]
    signal = np.concatenate([np.pad(each, (round(pause * RATE), 0)) for each in spoken])
    return (signal * 32767).astype("<i2")


def phone_call():
    left, right = talk("anger", None, "sadness"), talk(None, "happiness", None, speaker="s02")
    return encoded(np.stack([left, right], axis=1))
