import hashlib
import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from competition.data import download
from competition.data.corpus import SPLITS
from competition.data.download import Remote, fetch
from competition.errors import FunnierError

# What `git hash-object` gives for "hello\n".
HELLO_BLOB = "ce013625030ba8dba906f756967f9e9ca394464a"
PAIRS_SHA256 = hashlib.sha256(b"pairs").hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        body = self.server.files.get(self.path)
        if body is None:
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Length", len(body) + 9 * (self.path == self.server.cut_short))
        self.end_headers()
        return self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        files.writestr("top/.DS_Store", "")
        for name in (f"subtask-{number}/{split}.csv" for number in "12" for split in SPLITS):
            files.writestr(f"top/{name}", name)
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files = {"/a.zip": archive.getvalue(), "/dump": b"hello\n", "/pairs": b"pairs"}
        server.asked, server.cut_short = [], None
        url = f"http://127.0.0.1:{server.server_port}"
        checksum = hashlib.sha256(archive.getvalue()).hexdigest()
        unfun = [Remote(f"{url}/dump", git_blob=HELLO_BLOB), Remote(f"{url}/pairs", PAIRS_SHA256)]
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(download, "HUMICROEDIT", Remote(f"{url}/a.zip", checksum))
        monkeypatch.setattr(download, "UNFUN", {"unfun": unfun})
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def files_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def test_fetch_downloads_once(server, tmp_path):
    assert fetch(tmp_path) == fetch(tmp_path) == tmp_path
    assert server.asked == ["/a.zip", "/dump", "/pairs"]
    assert len(files_in(tmp_path)) == 10
    assert (tmp_path / "humicroedit/subtask-2/dev.csv").read_text() == "subtask-2/dev.csv"


@pytest.mark.parametrize(
    ("path", "fault", "message", "kept"),
    [
        ("/a.zip", b"other", "wrong checksum", 0),
        ("/dump", b"other", "wrong checksum", 8),
        ("/dump", None, "HTTP 404", 8),
        ("/pairs", b"pai", "could not download .*/pairs", 9),
    ],
)
def test_a_broken_download_leaves_nothing_and_resumes(server, tmp_path, path, fault, message, kept):
    good, server.files[path], server.cut_short = server.files[path], fault, "/pairs"
    with pytest.raises(FunnierError, match=message):
        fetch(tmp_path)
    assert len(files_in(tmp_path)) == kept
    server.files[path], server.cut_short = good, None
    assert (fetch(tmp_path) / "unfun/pairs").read_bytes() == b"pairs"


def test_files_that_were_there_are_kept(server, tmp_path):
    mine = [tmp_path / "humicroedit/subtask-1/dev.csv", tmp_path / "unfun/dump"]
    for path in mine:
        path.parent.mkdir(parents=True)
        path.write_text("mine")
    with pytest.raises(FunnierError, match="dump: differs from the official file"):
        fetch(tmp_path)
    assert [path.read_text() for path in mine] == ["mine", "mine"]


def test_an_unwritable_folder(server, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(FunnierError, match="cannot be written"):
        fetch(tmp_path / "file")


def test_every_download_has_a_checksum():
    remotes = [download.HUMICROEDIT, *(r for group in download.UNFUN.values() for r in group)]
    assert all(len(r.sha256 or "") == 64 or len(r.git_blob or "") == 40 for r in remotes)


def test_the_checksums_fit_the_real_files(real_data):
    # The other files here lack the players' identifiers.
    unchanged = [r for r in download.UNFUN["unfun"] if r.name.endswith(("TION.tsv", "STYLE.tsv"))]
    assert [remote.matches(real_data / "unfun" / remote.name) for remote in unchanged] == [True] * 2
