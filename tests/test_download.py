import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from iggy.errors import IggyError
from iggy.resources import download
from iggy.resources.lock import PinnedFile, pinned_files

pytestmark = pytest.mark.usefixtures("empty_cache")

CONTENT = b"title,label\n" * 50
FILE = PinnedFile("owner/repo/commit/data.csv", len(CONTENT), hashlib.sha256(CONTENT).hexdigest())


@pytest.fixture
def server(monkeypatch):
    """A loopback mirror that gives its `answers` in turn, and after them the file."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            http.requests.append(self.path)
            answer = http.answers.pop(0) if http.answers else "file"
            body = {"file": CONTENT, "cut": CONTENT[:9]}.get(answer, CONTENT.upper())
            self.send_response(answer if isinstance(answer, int) else 200)
            self.send_header("Content-Length", str(len(CONTENT)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    http = HTTPServer(("127.0.0.1", 0), Handler)
    http.answers, http.requests = [], []
    threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("IGGY_MIRROR", f"http://127.0.0.1:{http.server_port}/")
    monkeypatch.setattr(download, "RETRY", download.RETRY.new(backoff_factor=0))
    yield http
    http.shutdown()
    http.server_close()


@pytest.mark.parametrize("trouble", [[], [429, 429, 500], ["cut"], ["wrong"]])
def test_download_survives_trouble_and_is_then_cached(server, trouble):
    server.answers += trouble
    for _ in range(2):
        assert download.fetch("jokes", [FILE])[0].read_bytes() == CONTENT
    assert server.requests == [f"/{FILE.address}"] * (len(trouble) + 1)


@pytest.mark.parametrize(
    ("answer", "cause"), [(404, "answered 404"), (429, "answered 429"), ("wrong", "checksum")]
)
def test_lasting_trouble_names_the_cause_and_the_fix(server, empty_cache, answer, cause):
    server.answers += [answer] * 20
    with pytest.raises(IggyError, match=f"{cause}.*resources.jokes=PATH"):
        download.fetch("jokes", [FILE])
    assert not [path for path in empty_cache.glob("downloads/**/*") if path.is_file()]


def test_a_damaged_download_is_fetched_again(server):
    download.fetch("jokes", [FILE])[0].write_bytes(CONTENT.upper())
    assert download.fetch("jokes", [FILE])[0].read_bytes() == CONTENT


def test_a_folder_as_mirror(tmp_path, monkeypatch):
    monkeypatch.setenv("IGGY_MIRROR", str(tmp_path))
    with pytest.raises(IggyError, match="no such file"):
        download.fetch("jokes", [FILE])
    (tmp_path / FILE.address).parent.mkdir(parents=True)
    (tmp_path / FILE.address).write_bytes(CONTENT)
    assert download.fetch("jokes", [FILE])[0].read_bytes() == CONTENT


def test_the_lock_file_pins_commits_and_checksums():
    files = pinned_files("science_titles")
    assert len({file.address for file in files}) == 231
    assert {(len(file.address.split("/")[2]), len(file.checksum)) for file in files} == {(40, 64)}
