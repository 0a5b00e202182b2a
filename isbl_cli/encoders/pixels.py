"""The encoder of columns that together are an image."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from isbl_cli.encoders.block import Block
from isbl_cli.encoders.patches import PatchEncoder
from isbl_cli.learners.core.copies import row_hashes


@dataclass(frozen=True)
class Pixels(Block):
    patches: PatchEncoder

    @property
    def width(self) -> int:
        return len(self.patches.components_)

    def transform(self, values: pa.RecordBatch) -> np.ndarray:
        return self.patches.transform(images_in(values, self.columns))

    def content(self) -> str:
        return "Pixels"


def images_in(values: pa.RecordBatch, columns: list[str]) -> np.ndarray:
    images = np.stack([values[name].to_numpy(zero_copy_only=False) for name in columns], dtype=np.float32)
    return np.ascontiguousarray(np.nan_to_num(images, copy=False, posinf=0, neginf=0).T)


def fit_pixels(
    columns: list[str], values: pa.RecordBatch, shape: tuple[int, ...], deskew: bool, seed: int
) -> Pixels:
    images = images_in(values, columns)
    images = images[np.argsort(row_hashes(images))]  # so that sorting the file changes nothing
    return Pixels(columns, PatchEncoder(shape, deskew, random_state=seed).fit(images))
