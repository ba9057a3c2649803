"""Against a hub on loopback that counts its requests."""

import hashlib
import os
import shutil
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import torch
from safetensors.torch import load_file

COMMIT = "c0ffee" * 6 + "0123"
NAMES = ["own/gpt2", "own/pickled", f"own/pinned@{COMMIT}", "own/tagged@v1"]
USE_THEM = f"""
from competition.models import sources, surprisal
from competition.models.encoders import TransformerEncoder
for name in {NAMES}:
    print(sources.revision(name), TransformerEncoder.load(name).width)
    TransformerEncoder.load(name, pretrained=False)
surprisal.language_model("own/gpt2")
"""


@pytest.fixture
def hub(tiny, tmp_path):
    """The environment that names it, and the list of the paths that it is asked for."""
    for name in ("gpt2", "pickled", "pinned", "tagged"):
        shutil.copytree(tiny("gpt2" if name == "gpt2" else "bert"), tmp_path / name)
    weights = tmp_path / "pickled/model.safetensors"
    torch.save(load_file(weights), weights.with_name("pytorch_model.bin"))
    weights.unlink()
    requests = []

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            parts = self.path.split("/")
            file = tmp_path / parts[2] / parts[-1]
            found = "resolve" in parts and file.is_file()
            body = file.read_bytes() if found else b""
            self.send_response(200 if found else 404)
            if not found:
                self.send_header("X-Error-Code", "EntryNotFound")
            self.send_header("X-Repo-Commit", COMMIT)
            self.send_header("ETag", hashlib.sha256(body).hexdigest())
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            return body

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_request(self, *_):
            requests.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        plain = {k: v for k, v in os.environ.items() if not k.startswith(("HF_", "DISABLE_SAFE"))}
        address = f"http://127.0.0.1:{server.server_port}"
        yield plain | {"HF_ENDPOINT": address, "HF_HOME": str(tmp_path / "home")}, requests
        server.shutdown()


def test_nothing_is_sent_once_a_model_is_cached(hub, tmp_path):
    environment, requests = hub

    def requests_of_a_process():
        requests.clear()
        command = [sys.executable, "-c", USE_THEM]
        printed = subprocess.check_output(command, env=environment, text=True)
        assert printed == f"{COMMIT} 32\n" * len(NAMES)
        return list(requests)

    first = requests_of_a_process()
    assert f"/own/pickled/resolve/{COMMIT}/pytorch_model.bin" in first
    assert "/api/models/own/pickled" not in first  # how a request to convert it begins
    # As after a download that was interrupted.
    [weights] = tmp_path.glob("home/hub/*--tagged/snapshots/*/model.safetensors")
    weights.unlink()
    second = requests_of_a_process()
    assert second and all("own/tagged" in path for path in second if "own/" in path)
    assert requests_of_a_process() == []


def fetch(name, environment):
    code = f"""
import sys
from competition.errors import FunnierError
from competition.models.sources import fetched
try:
    fetched({name!r})
except FunnierError as error:
    sys.exit(str(error))
"""
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=20)


def test_a_download_is_announced_once(hub, tmp_path):
    environment, requests = hub
    first = fetch(f"own/pinned@{COMMIT}", environment)
    assert not first.returncode and first.stderr.startswith("Downloading own/pinned (0 MB), once")
    assert list(tmp_path.glob(f"home/hub/*--pinned/snapshots/{COMMIT}/model.safetensors"))
    requests.clear()
    assert fetch(f"own/pinned@{COMMIT}", environment).stderr == "" and requests == []
    other = fetch("own/pickled", environment)
    assert not other.returncode and "Downloading own/pickled, once" in other.stderr


@pytest.mark.parametrize("settings", [{}, {"HF_HUB_OFFLINE": "1"}])
def test_without_a_network_there_is_one_message(hub, settings):
    with socket.socket() as deaf:  # bound, and never listening
        deaf.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        done = fetch(f"own/pinned@{COMMIT}", hub[0] | {"HF_ENDPOINT": address} | settings)
    [message] = done.stderr.splitlines()
    assert done.returncode and "needs own/pinned" in message and "with a network" in message
