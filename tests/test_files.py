"""Writing loses nothing, and leaves nothing behind."""

import os
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from isbl_cli.errors import UserError
from isbl_cli.files import atomic_write, locked, write_text

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="these are POSIX's permissions and pipes")


def python(code, *arguments, **options):
    prelude = "import os, sys; from pathlib import Path; from isbl_cli.files import *\n"
    return subprocess.run([sys.executable, "-c", prelude + code, *arguments], check=False, **options)


def access(status):
    return status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode)


def test_owner_and_permissions_hold_from_the_first_byte(tmp_path):
    (model := tmp_path / "model").touch(0o640)
    if os.geteuid() == 0:
        os.chown(model, 1234, 5678)
    (open_to_all := tmp_path / "open").touch(0o644)
    before = access(model.stat())
    for path, like in ((model, None), (tmp_path / "new", model), (open_to_all, model)):
        with atomic_write(path, like) as file:
            assert access(os.fstat(file.fileno())) == before
        assert access(path.stat()) == before


def test_read_only_file_stays(tmp_path):
    (path := tmp_path / "model").touch(0o444)
    with pytest.raises(PermissionError, match="read-only"):
        write_text(path, "new")
    assert not path.read_text()


def test_pipe_is_written_to(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with ThreadPoolExecutor() as pool, locked(pipe):
        read = pool.submit(pipe.read_text)
        write_text(pipe, "rows")
        assert read.result() == "rows"
    assert [path.is_fifo() for path in tmp_path.iterdir()] == [True]


def test_standard_output_by_name(tmp_path):
    code = "write_text(Path('/dev/fd/1'), 'rows')"
    assert python(code, capture_output=True).stdout == b"rows"
    (log := tmp_path / "log").write_text("earlier ")
    with log.open("a") as appended:
        python(code, stdout=appended)
    assert log.read_text() == "earlier rows"


def test_what_a_killed_writer_left_is_removed_but_not_a_live_one(tmp_path):
    path = tmp_path / "out[1].csv"
    killed = python("with atomic_write(Path(sys.argv[1])): os.kill(os.getpid(), 9)", path)
    assert (killed.returncode, len(list(tmp_path.iterdir()))) == (-signal.SIGKILL, 1)
    with atomic_write(path) as slow:
        write_text(path, "quick")
        slow.write(b"slow")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["slow"]


def test_lock_is_exclusive_and_open_to_all_users(tmp_path):
    with locked(tmp_path):
        assert stat.S_IMODE((tmp_path / ".lock").stat().st_mode) == 0o666
        with pytest.raises(UserError, match="Another run"), locked(tmp_path, wait=False):
            pass


def test_escape_codes_in_a_class_name_reach_no_report(isbl, config):
    rows = "".join(f"{n % 2 + n / 1000},{('ok', chr(27) + '[2Jbad')[n % 2]}\n" for n in range(60))
    Path("t.csv").write_text(f"x,y\n{rows}")
    ran = isbl(
        "run", config(dataset="t.csv", table={"label": "y"}, n_rows=None, n_labeled=[20], per_class=True)
    )
    written = [
        p.read_text() for p in Path("results").rglob("*") if p.suffix in (".svg", ".tex", ".md", ".csv")
    ]
    assert "[2Jbad" in ran.out
    assert "\x1b" not in "".join([ran.out, ran.err, *written])


def test_redirected_output_is_utf_8():
    code = "from isbl_cli.cli import main; main()"
    ran = python(code, "run", "żółć", capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "Error: żółć is neither" in ran.stderr.decode()
