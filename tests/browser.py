"""Open a report in headless Chromium and find out what it drew."""

import base64
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import threading
from pathlib import Path

import pytest

ANSWERS = ("verdict", "systems", "suspects", "cues", "learning", "recipe")
SECTIONS = (
    *ANSWERS,
    *("confusion", "folds", "classes", "speakers", "reliability"),
    *("curves", "fusion", "spectra", "attention", "mistakes"),
)
RATING_SECTIONS = (*ANSWERS, "ratings", "rated-folds", "rated-speakers")
WITHOUT_FIGURES = ("verdict", "suspects", "cues", "recipe", "mistakes")
FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update", "--enable-logging=stderr"),
)
PATIENCE_SECONDS = 120

PROBE = """<script>
const all = (selector, root = document) => [...root.querySelectorAll(selector)];

async function isDrawn(figure) {
  const box = figure.getBoundingClientRect(), images = all("image", figure);
  const paths = all("path", figure).map(path => path.getBBox());
  for (const source of images) {
    const image = new Image();
    image.src = source.getAttribute("href");
    if (!await image.decode().then(() => image.naturalWidth > 1, () => false)) return false;
  }
  if (all("path", figure).some(path => /nan|inf/.test(path.getAttribute("d")))) return false;
  const cells = all("td", figure).filter(cell => /\\d/.test(cell.innerText));
  const content = images.length + cells.length + paths.filter(p => p.width && p.height).length;
  return box.width > 40 && box.height > 40 && content > 0;
}

async function seconds(audio) {
  const bytes = Uint8Array.from(atob(audio.src.split(",")[1]), c => c.charCodeAt(0));
  const decoding = new OfflineAudioContext(1, 1, 16000).decodeAudioData(bytes.buffer);
  return decoding.then(sound => sound.duration, () => 0);
}

addEventListener("load", async () => {
  const figures = {}, page = document.documentElement;
  for (const section of all("section"))
    figures[section.id] = await Promise.all(all("figure", section).map(isDrawn));
  const found = JSON.stringify({
    figures,
    sounds: await Promise.all(all("audio").map(seconds)),
    text: document.body.innerText,
    overflow: page.scrollWidth - page.clientWidth,
    foreign: all("script, img, iframe, link, object").length - 1,
    links: all("[src], [href]").map(e => e.getAttribute("src") ?? e.getAttribute("href"))
      .filter(url => !url.startsWith("data:") && !(url[0] == "#" && all(url).length)),
  });
  console.log(`found:${btoa(unescape(encodeURIComponent(found)))}:`);
});
</script>"""


def check_report(path, sections=SECTIONS, width=1280):
    """Assert that these sections exist, every figure is drawn and every sound decodes.

    Returns what the browser found, such as the page's visible `text`.
    """
    found = inspect(path, width)
    assert set(sections) <= set(found["figures"])
    for section, drawn in found["figures"].items():
        assert all(drawn) and (drawn or section in WITHOUT_FIGURES), f"{section}: {drawn}"
    assert all(seconds > 0 for seconds in found["sounds"])
    assert not found["links"], "the page needs other files"
    assert not found["foreign"], "text became markup"
    assert found["overflow"] <= 0, "the page scrolls sideways"
    return found


def inspect(path, width):
    browser = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if browser is None:
        pytest.skip("needs chromium on PATH")
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        page = Path(folder, "page.html")
        page.write_bytes(Path(path).read_bytes() + PROBE.encode())
        window = [f"--user-data-dir={folder}/profile", f"--window-size={width},900"]
        return _await_probe([browser, *FLAGS, *as_root, *window, page.as_uri()])


def _await_probe(command):
    # --dump-dom would not wait for the audio to decode, so the probe answers through the log.
    options = {"stderr": subprocess.PIPE, "errors": "replace", "start_new_session": True}
    with subprocess.Popen(command, **options) as process:
        timer = threading.Timer(PATIENCE_SECONDS, os.killpg, (process.pid, signal.SIGKILL))
        timer.start()
        try:
            log = []
            for line in process.stderr:
                if answer := re.search(r"found:([\w+/=]+):", line):
                    return json.loads(base64.b64decode(answer[1]))
                log.append(line)
            pytest.fail("Chromium gave no answer:\n" + "".join(log[-20:]))
        finally:
            timer.cancel()
            os.killpg(process.pid, signal.SIGKILL)
