import gzip
import hashlib
import socket
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from isbl_cli.datasets import DATASETS, DataFolder, download, load_dataset, mnist
from isbl_cli.datasets.download import Source
from isbl_cli.errors import UserError


def idx(array):
    return gzip.compress(np.array([0x800 + array.ndim, *array.shape], ">u4").tobytes() + array.tobytes())


IMAGES = np.random.default_rng(0).integers(256, size=(12, 28, 28), dtype=np.uint8)
FILES = {
    name: idx(IMAGES if "images" in name else np.arange(12, dtype=np.uint8) % 10)
    for name in mnist.SOURCE.sha256
}
ASKED = Counter()


class Mirror(BaseHTTPRequestHandler):
    """The first part of the path says how to behave."""

    def do_GET(self):
        behaviour, _, name = self.path[1:].partition("/")
        ASKED[self.path] += 1
        if behaviour == "down" or (behaviour == "busy" and ASKED[self.path] < 3):
            self.send_error(503)
            return
        if name not in FILES or behaviour == "gone":
            self.send_error(404)
            return
        content = FILES[name][::-1] if behaviour == "wrong" else FILES[name]
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[:20] if behaviour == "cut" else content)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as httpd:
        threading.Thread(target=httpd.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{httpd.server_port}"
        httpd.shutdown()


@pytest.fixture
def publish(monkeypatch):
    """Make FILES the published MNIST, at these mirrors."""

    def at(*mirrors):
        hashes = {name: hashlib.sha256(content).hexdigest() for name, content in FILES.items()}
        monkeypatch.setitem(DATASETS, "mnist", (Source(mirrors, hashes), mnist.read))

    return at


@pytest.fixture
def filled(tmp_path):
    (tmp_path / "mnist").mkdir()
    for name, content in FILES.items():
        (tmp_path / "mnist" / name).write_bytes(content)
    return DataFolder(tmp_path)


@pytest.mark.parametrize("fault", ["gone", "wrong", "cut"])
def test_second_mirror_covers_for_the_first(server, publish, tmp_path, fault):
    publish(f"{server}/{fault}/", f"{server}/good/")
    dataset = load_dataset("mnist", DataFolder(tmp_path))
    assert dataset.name == "mnist"
    np.testing.assert_allclose(dataset.train.X * 255, IMAGES.reshape(12, -1), atol=1e-4)


@pytest.mark.parametrize(("fault", "cause"), [("gone", "404"), ("wrong", "SHA-256"), ("cut", "broke off")])
def test_failed_download_leaves_no_file(server, publish, tmp_path, fault, cause):
    publish(f"{server}/{fault}/")
    with pytest.raises(UserError, match=cause):
        load_dataset("mnist", DataFolder(tmp_path))
    assert not list((tmp_path / "mnist").iterdir())


def test_busy_server_is_asked_again(server, publish, tmp_path, monkeypatch):
    monkeypatch.setattr(download, "_BACKOFF", 0)
    publish(f"{server}/down/")
    with pytest.raises(UserError, match="503"):
        load_dataset("mnist", DataFolder(tmp_path))
    publish(f"{server}/busy/")
    assert load_dataset("mnist", DataFolder(tmp_path)).name == "mnist"
    (tmp_path / "ordinary").touch()
    assert {path.stat().st_mode for path in tmp_path.glob("mnist/*")} == {
        (tmp_path / "ordinary").stat().st_mode
    }


def test_silent_server_gives_the_files_and_their_place(publish, isbl, tmp_path, monkeypatch):
    monkeypatch.setattr(download, "_TIMEOUTS", (0.2, 0.2))
    with socket.create_server(("127.0.0.1", 0)) as silent:
        publish(f"http://127.0.0.1:{silent.getsockname()[1]}/")
        message = isbl("run", "mnist", fails=True).err
    assert all(part in message for part in [*FILES, str(tmp_path / "data" / "mnist")])


def test_own_mirror_replaces_the_public_ones(server, publish, isbl, monkeypatch):
    publish(f"{server}/wrong/")
    monkeypatch.setenv("ISBL_MIRROR", f"{server}/good")
    fetched = isbl("fetch", "mnist")
    assert "mnist: 12 training rows" in fetched.out
    assert "100%" in fetched.err


def test_present_files_are_only_read(publish, filled):
    publish()
    before = {path: path.stat().st_mtime_ns for path in filled.path.rglob("*")}
    assert load_dataset("mnist", filled).name == "mnist"
    assert {path: path.stat().st_mtime_ns for path in filled.path.rglob("*")} == before


def test_other_files_never_pass_for_the_published_ones(filled):
    assert load_dataset("mnist", filled).name == "mnist-modified"


@pytest.mark.parametrize("content", [b"", b"<html>", idx(IMAGES)[:100], idx(IMAGES[:, :5])])
def test_damaged_file_is_named(filled, content):
    (filled.path / "mnist" / "t10k-images-idx3-ubyte.gz").write_bytes(content)
    with pytest.raises(UserError, match=r"t10k-images.*cannot be read"):
        load_dataset("mnist", filled)


def test_real_mnist(public_data):
    dataset = load_dataset("mnist", DataFolder(public_data))
    assert dataset.name == "mnist"
    assert (dataset.train.X.shape, dataset.tests["test"].X.shape) == ((60_000, 784), (10_000, 784))
    assert dataset.train.y[:5].tolist() == [5, 0, 4, 1, 9]


def test_real_nsl_kdd(public_data):
    dataset = load_dataset("nsl-kdd", DataFolder(public_data))
    assert (dataset.name, dataset.train.X.shape[1]) == ("nsl-kdd", 121)
    training_file = np.r_[dataset.train.y, dataset.tests["held-out"].y]
    assert np.bincount(training_file).tolist() == [67_343, 45_927, 11_656, 995, 52]
    assert np.bincount(dataset.tests["KDDTest+"].y).tolist() == [9_711, 7_458, 2_421, 2_754, 200]
