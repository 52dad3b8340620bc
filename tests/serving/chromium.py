"""Drives headless Chromium as a person would, over the DevTools protocol on a pipe."""

import base64
import json
import os
import select
import shutil
import signal
import subprocess
from contextlib import contextmanager

import pytest

from tests.browser import FLAGS
from tests.serving.servers import PATIENCE_SECONDS, until

KEY_CODES = {"Tab": 9, "Enter": 13, "ArrowDown": 40}


class Tab:
    """`faults` gathers the page's exceptions and what the browser blocked."""

    def __init__(self, process):
        self._process, self._unread, self._count = process, b"", 0
        self.faults, self.requested, self.statuses, self._session = [], [], {}, {}
        targets = until(lambda: self.send("Target.getTargets")["targetInfos"])
        page = next(target["targetId"] for target in targets if target["type"] == "page")
        self._session = self.send("Target.attachToTarget", targetId=page, flatten=True)
        for domain in ("Runtime", "Log", "Network", "Page"):
            self.send(f"{domain}.enable")
        self.send("Emulation.setFocusEmulationEnabled", enabled=True)

    def send(self, method, **params):
        self._count += 1
        call = {"id": self._count, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(call).encode() + b"\0")
        while (message := self._message()).get("id") != self._count:
            event, about = message.get("method"), message.get("params", {})
            if event == "Network.requestWillBeSent":
                self.requested.append(about["request"]["url"])
            elif event == "Network.responseReceived":
                self.statuses[about["response"]["url"]] = about["response"]["status"]
            elif event == "Runtime.exceptionThrown" or (
                event == "Log.entryAdded" and about["entry"]["source"] == "security"
            ):
                self.faults.append(about)
        assert "error" not in message, message
        return message["result"]

    def open(self, url, width):
        self.send("Page.navigate", url=url)
        self.resize(width)
        self.wait_for(f"location.href == '{url}' && document.readyState == 'complete'")

    def resize(self, width):
        size = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        self.send("Emulation.setDeviceMetricsOverride", **size)

    def value(self, script):
        answer = self.send(
            "Runtime.evaluate", expression=script, awaitPromise=True, returnByValue=True
        )
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def wait_for(self, script):
        return until(lambda: self.value(script))

    def shown(self, selector, text=""):
        """Wait until such an element is visible and holds this text."""
        texts = f"checkVisibility() && e.innerText.includes({text!r})"
        until(lambda: any(self.all(selector, texts)))

    def all(self, selector, field="innerText"):
        return self.value(f"[...document.querySelectorAll({selector!r})].map(e => e.{field})")

    def middle(self, selector):
        self.all(selector, "scrollIntoView({block: 'center'})")
        box = self.all(selector, "getBoundingClientRect().toJSON()")[0]
        return {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}

    def click(self, selector):
        place = self.middle(selector)
        for kind in ("mousePressed", "mouseReleased"):
            self.send("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **place)

    def press(self, *keys):
        for key in keys:
            own = {"key": key, "windowsVirtualKeyCode": KEY_CODES[key]}
            self.send("Input.dispatchKeyEvent", type="keyDown", text="\r" * (key == "Enter"), **own)
            self.send("Input.dispatchKeyEvent", type="keyUp", **own)

    def choose(self, selector, path):
        found = self.send("Runtime.evaluate", expression=f"document.querySelector({selector!r})")
        self.send("DOM.setFileInputFiles", files=[str(path)], objectId=found["result"]["objectId"])

    def drop(self, selector, path):
        data = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
        for kind in ("dragEnter", "dragOver", "drop"):
            self.send("Input.dispatchDragEvent", type=kind, data=data, **self.middle(selector))

    def screenshot(self):
        return base64.b64decode(
            self.send("Page.captureScreenshot", captureBeyondViewport=True)["data"]
        )

    def _message(self):
        while b"\0" not in self._unread:
            assert select.select([self._process.stdout], [], [], PATIENCE_SECONDS)[0], "no answer"
            more = self._process.stdout.read(2**16)
            assert more, "Chromium has ended"
            self._unread += more
        message, _, self._unread = self._unread.partition(b"\0")
        return json.loads(message)


@contextmanager
def chromium(folder, microphone):
    """A tab whose microphone plays this WAV file, over and over."""
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if browser is None:
        pytest.skip("needs chromium on PATH")
    command = [
        # The protocol runs over descriptors 3 and 4.
        *("sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", browser, *FLAGS),
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
        *("--remote-debugging-pipe", f"--user-data-dir={folder}", "--no-proxy-server"),
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        *("--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"),
        *(f"--use-file-for-fake-audio-capture={microphone}", "--mute-audio", "about:blank"),
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(command, start_new_session=True, **pipes) as process:
        try:
            yield Tab(process)
        finally:
            os.killpg(process.pid, signal.SIGKILL)
