"""Fetch a data set's files, checked against their published hashes."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, urlsplit

from isbl_cli.errors import UserError
from isbl_cli.files import atomic_write

_TIMEOUTS = (5.0, 30.0)  # seconds to connect, and of silence
_BUSY = (429, 500, 502, 503, 504)
_RETRIES, _BACKOFF = 3, 1.0  # at once, then after 2 and 4 seconds


@dataclass(frozen=True)
class Source:
    mirrors: tuple[str, ...]
    sha256: dict[str, str]  # by file name
    whole_addresses: bool = False  # the mirrors are the addresses of its one file, not of folders


@dataclass(frozen=True)
class DataFolder:
    """Holds a folder per data set. With the user's own `mirror`, no other host is asked."""

    path: Path
    mirror: str | None = None

    def fetch(self, name: str, source: Source) -> Path:
        home = self.path / name
        mirrors = source.mirrors
        if self.mirror:
            mirrors = (f"{self.mirror.rstrip('/')}/{name}/", f"{self.mirror.rstrip('/')}/")
        missing = [file for file in source.sha256 if not (home / file).is_file()]
        for position, file in enumerate(missing):
            whole = source.whole_addresses and not self.mirror
            addresses = [mirror if whole else mirror + quote(file) for mirror in mirrors]
            if failures := _download(home / file, source.sha256[file], addresses):
                raise UserError(
                    f"Could not download {name}:\n  " + "\n  ".join(dict.fromkeys(failures)) + "\n"
                    f"Put these files in {home.resolve()}:\n  " + "\n  ".join(missing[position:]) + "\n"
                    f"They are at {source.mirrors[0]}\n"
                    "Or name another folder with --data-dir, or your own mirror with --mirror."
                )
        return home


def _download(path: Path, sha256: str, addresses: list[str]) -> list[str]:
    """Try each mirror in turn. Returns why each failed, or nothing once one has worked."""
    import requests  # slow to import, and most runs download nothing

    failures = []
    for address in addresses:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            _retrieve(address, path, sha256)
        except requests.HTTPError as error:
            reason = f"answered {getattr(error.response, 'status_code', 'with an error')}"
        except requests.RequestException as error:
            reason = "no connection, or it broke off"
            if isinstance(error, ValueError):
                reason = "not an http:// or https:// address"
        except UserError as error:
            reason = str(error)
        except OSError as error:
            return [f"cannot write to {path.parent}: {error.strerror or 'permission denied'}"]
        else:
            return []
        failures.append(f"{urlsplit(address).hostname or 'the mirror'}: {reason}")
    return failures


def _retrieve(url: str, path: Path, sha256: str) -> None:
    import requests
    from tqdm import tqdm
    from urllib3 import Retry

    # Only a server that says it is busy is asked again: without a network, the error should come at once.
    retry = Retry(
        connect=0,
        read=0,
        other=0,
        status=_RETRIES,
        status_forcelist=_BUSY,
        backoff_factor=_BACKOFF,
        respect_retry_after_header=False,  # it may name hours, and the next mirror is quicker
        raise_on_status=False,
    )
    with requests.Session() as session, atomic_write(path) as file:
        for scheme in ("http://", "https://"):
            session.mount(scheme, requests.adapters.HTTPAdapter(max_retries=retry))
        reply, digest = session.get(url, stream=True, timeout=_TIMEOUTS), hashlib.sha256()
        reply.raise_for_status()
        size = reply.headers.get("Content-Length", "")
        with tqdm(
            desc=path.name, total=int(size) if size.isdigit() else None, unit="B", unit_scale=True
        ) as bar:
            for block in reply.iter_content(2**16):
                digest.update(block)
                bar.update(file.write(block))
        if digest.hexdigest() != sha256:
            raise UserError(f"its {path.name} has the wrong SHA-256")


def file_hashes(home: Path, source: Source) -> dict[str, str]:
    return {file: hashlib.sha256((home / file).read_bytes()).hexdigest() for file in source.sha256}


def damaged(path: Path, cause: object) -> UserError:
    return UserError(f"{path} cannot be read ({cause}). Delete it to download it again.")
