"""Data sets: files in, arrays out."""

import logging
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

from isbl_cli.datasets import digits, mnist, nsl_kdd
from isbl_cli.datasets.dataset import Dataset
from isbl_cli.datasets.download import DataFolder, Source, file_hashes
from isbl_cli.errors import UserError, nearest

__all__ = ["DATASETS", "DataFolder", "Dataset", "fetch_dataset", "fetch_file", "load_dataset"]

DATASETS: dict[str, tuple[Source, Callable[[Path], Dataset]]] = {
    "mnist": (mnist.SOURCE, mnist.read),
    "nsl-kdd": (nsl_kdd.SOURCE, nsl_kdd.read),
    "digits": (digits.SOURCE, digits.read),
}

log = logging.getLogger(__name__)


def fetch_dataset(name: str, folder: DataFolder) -> Path:
    """Download whichever of a data set's files are missing. Returns the folder that holds them."""
    if name not in DATASETS:
        raise UserError(f"There is no data set {name!r}. {nearest(name, DATASETS)}")
    return folder.fetch(name, DATASETS[name][0])


def fetch_file(url: str, sha256: str, data: DataFolder, folder: str | None, name: str | None) -> Path:
    """Download a table once, as `folder/name` with the address's ending."""
    endings = re.findall(r"\.[A-Za-z0-9]+", PurePosixPath(urlsplit(url).path).name)
    file = (name or sha256[:16]) + "".join(endings[-2:] if endings[-1:] == [".gz"] else endings[-1:])
    source = Source((url,), {file: sha256}, whole_addresses=True)
    home = data.fetch(folder or f"downloads/{sha256[:16]}", source)
    if file_hashes(home, source) != source.sha256:
        raise UserError(f"{home / file} does not have the config's SHA-256. Move it away to download {url}")
    return home / file


def load_dataset(name: str, folder: DataFolder) -> Dataset:
    """Read a data set, downloading it on first use.

    Files that are not the published ones are read all the same, but under another name,
    so that their results never pass for the real data set's.
    """
    home = fetch_dataset(name, folder)
    source, read = DATASETS[name]
    dataset = replace(read(home), hashes=file_hashes(home, source))
    if changed := [file for file, digest in source.sha256.items() if dataset.hashes[file] != digest]:
        log.warning(
            f"{home}: {', '.join(changed)}: not as published, so the results say {name}-modified "
            "and no claim is tested. Delete the file to download the published one."
        )
        return replace(dataset, name=f"{name}-modified")
    return dataset
