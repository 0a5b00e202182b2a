"""One sheet of an Excel or OpenDocument workbook."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd
from python_calamine import SheetVisibleEnum

from isbl_cli.errors import UserError, nearest
from isbl_cli.tables.formats.arrays import open_frame
from isbl_cli.tables.formats.contents import Contents, ReadOptions, check_width
from isbl_cli.tables.header import HEAD_ROWS, find_layout


def open_workbook(path: Path, options: ReadOptions, expected: Collection[str]) -> Contents:
    with pd.ExcelFile(path, engine="calamine") as book:
        sheets = [str(name) for name in book.sheet_names]
        if options.sheet is not None and options.sheet not in sheets:
            raise UserError(f"it has no sheet {options.sheet!r}. {nearest(options.sheet, sheets)}")
        visible = {s.name for s in book.book.sheets_metadata if s.visible == SheetVisibleEnum.Visible}
        chosen = [options.sheet] if options.sheet else [name for name in sheets if name in visible]
        read = pd.read_excel(book, chosen or sheets, header=None, dtype=str, na_filter=False)
    filled = {name: cells for name, cells in read.items() if not cells.empty}
    if len(filled) > 1:
        raise UserError(f"it has several sheets ({', '.join(filled)}). Choose one with --sheet.")
    cells = next(iter(filled.values()), pd.DataFrame())
    check_width(cells.shape[1])
    layout = find_layout(cells.head(HEAD_ROWS).to_numpy().tolist(), options.header, expected)
    batches = open_frame(cells.iloc[layout.first_row :]).batches
    return Contents(layout.names, batches, layout.has_header, layout=layout)
