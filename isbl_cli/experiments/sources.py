"""How a config names its data: a built-in data set, a table on disk, or a table at an address."""

from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal, Self
from urllib.parse import unquote, urlsplit

from pydantic import (
    Field,
    SerializerFunctionWrapHandler,
    StringConstraints,
    model_serializer,
    model_validator,
)

from isbl_cli.datasets import DATASETS, DataFolder, Dataset, fetch_file, load_dataset
from isbl_cli.errors import nearest
from isbl_cli.experiments.schema import Count, Name, Section


class UserTable(Section):
    """How to read a table. The keys are the options of `isbl fit`."""

    model_config = Section.model_config | {"coerce_numbers_to_str": True}

    label: str | None = None
    test_share: float = Field(default=0.25, gt=0, lt=1)
    unlabeled: list[str] | None = None
    keep_case: bool = False
    header: bool | None = None
    delimiter: str | None = Field(default=None, min_length=1, max_length=1)
    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None
    encoding: str = "utf-8"
    sheet: str | None = None
    ignore: list[str] = Field(default_factory=list)
    numeric: list[str] = Field(default_factory=list)
    categorical: list[str] = Field(default_factory=list)
    date: list[str] = Field(default_factory=list)
    image_shape: tuple[Count, ...] | None = Field(default=None, min_length=2, max_length=3)


class DataSource(UserTable):
    """One entry of a `dataset` list. Its reading options go before those of the config's `table`."""

    name: Name | None = None
    path: str | None = None
    url: str | None = None
    sha256: Annotated[str, StringConstraints(to_lower=True, pattern=r"^[0-9a-fA-F]{64}$")] | None = None
    folder: Name | None = None  # of the download, inside the data folder

    @model_validator(mode="before")
    @classmethod
    def _plain_text_is_a_name_or_path(cls, given: Any) -> Any:
        if not isinstance(given, str):
            return given
        return {"name" if given in DATASETS else "url" if "://" in given else "path": given}

    @model_validator(mode="after")
    def _says_where_it_is(self) -> Self:
        if self.path and self.url:
            raise ValueError("give a `path` or a `url`, not both")
        if self.url and urlsplit(self.url).scheme not in ("http", "https"):
            raise ValueError("`url` must start with http:// or https://")
        if bool(self.url) != bool(self.sha256):
            raise ValueError("an address goes with its hash: write {url: ..., sha256: ...}")
        if self.built_in and self.name not in DATASETS:
            raise ValueError(
                f"give a `path`, a `url`, or a built-in `name`. {nearest(self.name or '', DATASETS)}"
            )
        if not self.built_in and self.name in DATASETS:
            raise ValueError(f"the name {self.name!r} is kept for the built-in data set")
        return self

    @model_serializer(mode="wrap")
    def _only_what_was_given(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """A default, once written down, would go before the config's `table`."""
        return {key: value for key, value in dump(self).items() if key in self.model_fields_set}

    @property
    def built_in(self) -> bool:
        return not (self.path or self.url)

    @property
    def title(self) -> str:
        return self.name or PurePosixPath(self.path or unquote(urlsplit(self.url or "").path)).name

    def options(self, shared: UserTable | None) -> dict[str, Any]:
        own = self.model_dump(include=set(UserTable.model_fields), exclude_unset=True)
        return (shared or UserTable()).model_dump() | own


def load_source(source: DataSource, shared: UserTable | None, start: Path, downloads: DataFolder) -> Dataset:
    """`start` is where a relative path starts."""
    if source.built_in:
        return load_dataset(source.title, downloads)
    from isbl_cli.datasets import user_table  # Arrow is slow to import

    if source.url and source.sha256:
        path = fetch_file(source.url, source.sha256, downloads, source.folder, source.name)
    else:
        path = start / str(source.path)
    return replace(user_table.read(path, source.options(shared)), name=source.title)
