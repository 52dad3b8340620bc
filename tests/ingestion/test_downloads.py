import http.server
import threading
from dataclasses import replace

import pytest

from ser.corpora.base import Download
from ser.corpora.registry import CORPORA
from ser.corpora.settings import Source
from ser.errors import SerError
from ser.ingestion.locate import locate


def test_a_download_names_ser_as_zenodo_refuses_a_librarys_default(tmp_path, monkeypatch):
    agents = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            agents.append(self.headers["User-Agent"])
            self.send_error(404)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        downloads = (Download(f"http://127.0.0.1:{server.server_port}/emodb.zip"),)
        monkeypatch.setattr(
            "ser.corpora.emodb.CORPUS", replace(CORPORA["emodb"], downloads=downloads)
        )
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("SER_CACHE", str(tmp_path))
        monkeypatch.delenv("SER_CORPORA", raising=False)
        with pytest.raises(SerError, match="404"):
            locate(Source("emodb"))
    assert [agent.split()[0] for agent in agents] == ["ser"]
