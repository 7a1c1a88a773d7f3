"""A screen with its styles, in the form that a dashboard or a page draws."""

import zlib
from itertools import groupby

from termdrive.recognizers.screen import Row, Screen
from termdrive.values import Frame, Json


def frame_of(screen: Screen) -> Frame:
    rows = [_runs(row) for row in screen.rows]
    while rows and not rows[-1]:
        rows.pop()
    return Frame(zlib.crc32(ascii(rows).encode()), screen.columns, rows)


def _runs(row: Row) -> list[tuple[str, Json]]:
    return [
        (
            "".join([cell.data for cell in cells]),
            {key: v for key, v in style._asdict().items() if v is not None and v is not False},
        )
        for style, cells in groupby(row.cells, key=lambda cell: cell.style)
    ]
