"""A loopback server that answers as huggingface.co does, and models to put on it."""

import hashlib
import json
import shutil
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
import torch
from huggingface_hub import constants
from safetensors.torch import load_file, save_file

from ser.features.hub import snapshot


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.revisions, self.requests, self.fault = {}, [], None
        self.address = f"http://127.0.0.1:{self.server_port}"

    def push(self, name, folder, commit, tag="main"):
        files = {path.name: path.read_bytes() for path in folder.iterdir()}
        self.revisions.setdefault(name, {}).update(dict.fromkeys([commit, tag], (commit, files)))

    def downloaded(self):
        return {file for method, _, file in self.requests if method == "GET"}


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        name, _, rest = self.path[1:].partition("/resolve/")
        revision, _, file = rest.partition("/")
        self.server.requests.append((self.command, revision, file))
        fault = self.server.fault if file.startswith("model") else None
        if self.server.fault == "gated":
            return self.answer(403, {"X-Error-Code": "GatedRepo"})
        if self.server.fault == "down":
            return self.answer(503, {})
        if name not in self.server.revisions:
            return self.answer(404, {"X-Error-Code": "RepoNotFound"})
        if revision not in self.server.revisions[name]:
            return self.answer(404, {"X-Error-Code": "RevisionNotFound"})
        commit, files = self.server.revisions[name][revision]
        if file not in files:
            return self.answer(404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit})
        content = files[file]
        digest = hashlib.sha1 if file.endswith(".json") else hashlib.sha256
        headers = {"X-Repo-Commit": commit, "ETag": digest(content).hexdigest()}
        headers["Content-Length"] = len(content)
        if self.command == "HEAD":
            return self.answer(200, headers)
        if fault == "hangs up":
            return None
        if fault == "stalls":
            return self.rfile.read(1)  # Until the client gives up.
        if fault == "garbles":
            headers["Content-Encoding"] = "gzip"
        if fault == "flips a byte":
            content = content[:-1] + bytes([content[-1] ^ 1])
        self.answer(200, headers)
        return self.wfile.write(content)

    do_GET = do_HEAD

    def answer(self, status, headers):
        self.send_response(status)
        for name, value in ({"Content-Length": 0} | headers).items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def mock_hub(home):
    """`hub.restart()` stands for a new process, and `hub.restart(cache=...)` for a new machine."""
    with Hub() as hub, pytest.MonkeyPatch.context() as patch:
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()

        def restart(cache=None, offline=False):
            snapshot.cache_clear()
            hub.requests.clear()
            patch.setattr(constants, "HF_HUB_OFFLINE", offline)
            if cache:
                patch.setattr(constants, "HF_HUB_CACHE", str(home / cache))

        # The client has read HF_ENDPOINT and the like at import.
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, hub.address)
        patch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        patch.setattr(constants, "ENDPOINT", hub.address)
        patch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        patch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        for module in ("file_download", "utils._http"):  # Its pauses before each new try
            no_pause = SimpleNamespace(**vars(time) | {"sleep": lambda seconds: None})
            patch.setattr(f"huggingface_hub.{module}.time", no_pause)
        hub.restart = restart
        restart("first")
        try:
            yield hub
        finally:
            snapshot.cache_clear()
            hub.shutdown()


def saved_as(source, folder, weights, sharded):
    """The same model as one file, or with the encoder in two shards and the decoder in a third."""
    folder.mkdir()
    shutil.copy(source / "config.json", folder)
    tensors = load_file(source / "model.safetensors")
    stem, suffix = weights.split(".")
    shard = {k: 3 if "decoder" in k else 1 + ("layers.1" in k) for k in tensors}
    places = {
        k: f"{stem}-{n:05}-of-00003.{suffix}" if sharded else weights for k, n in shard.items()
    }
    for file in set(places.values()):
        part = {name: tensors[name] for name in places if places[name] == file}
        (torch.save if suffix == "bin" else save_file)(part, folder / file)
    if sharded:
        (folder / f"{weights}.index.json").write_text(json.dumps({"weight_map": places}))
    return folder
