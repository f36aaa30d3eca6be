"""An Excel workbook's sheet as CSV text."""

import csv
import io
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence

from tabq_engine.errors import Error, InvalidInput
from tabq_engine.turns import give_way
from tabq_engine.wording import listed, quoted
from tabq_server import limits
from tabq_server.worlds.sharing_file import SharingFile

_SMALL_WORKBOOK = 2**24  # bytes, unzipped


def read_workbook(data: bytes, name: str, suits: Callable[[str], bool]) -> str:
    """Its only sheet or, of several, the one whose text `suits`."""
    return _only_sheet(_sheets(data, name), name, suits)


def as_csv(rows: Iterable[Sequence[object]]) -> str:
    """Rows as the text that a spreadsheet would save."""
    text = io.StringIO()
    writer = csv.writer(text)
    for row in rows:
        give_way()
        writer.writerow(row)
        limits.UNZIPPED_BYTES.check(text.tell())
    return text.getvalue()


def _sheets(data: bytes, name: str) -> dict[str, str]:
    """Each visible sheet as CSV, by its title."""
    from openpyxl import load_workbook  # slow to import

    try:
        _check_growth(data)
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # about styles
            workbook = load_workbook(SharingFile(data), read_only=True, data_only=True)
        fields, texts = _FieldCount(), {}
        for sheet in workbook.worksheets:
            if sheet.sheet_state == "visible":
                sheet.reset_dimensions()  # some programs state too few rows, which would be lost
                texts[sheet.title] = as_csv(fields.counted(sheet.values))
                limits.UNZIPPED_BYTES.check(sum(map(len, texts.values())))
        return texts
    except (Error, MemoryError):
        raise
    except Exception:  # the library has no error class of its own
        raise InvalidInput(
            f"{name} is not text, nor a whole Excel workbook; save it as .xlsx or CSV, "
            "or an array as .npy"
        ) from None


def _check_growth(data: bytes) -> None:
    """Parsed XML takes many times its size, and real workbooks grow only ten or twenty times."""
    with zipfile.ZipFile(SharingFile(data)) as archive:
        size = sum(member.file_size for member in archive.infolist())
    limits.UNZIPPED_BYTES.check(size)
    if size > _SMALL_WORKBOOK:
        limits.WORKBOOK_GROWTH.check(size / len(data), "save it as CSV")


class _FieldCount:
    """Of a workbook. Blank fields count too, since one far field stands for any number of them."""

    def __init__(self) -> None:
        self._count = 0

    def counted(self, rows: Iterable[Sequence[object]]) -> Iterator[Sequence[object]]:
        for number, row in enumerate(rows, 1):
            self._count += len(row)
            limits.SHEET_ROWS.check(number)
            limits.WORKBOOK_FIELDS.check(self._count, "save it as CSV")
            yield row


def _only_sheet(sheets: dict[str, str], name: str, suits: Callable[[str], bool]) -> str:
    filled = [title for title, text in sheets.items() if text.strip(',"\r\n ')]
    titles = [title for title in filled if suits(sheets[title])] or filled
    if len(titles) > 1:
        raise InvalidInput(
            f"{name} has several sheets that could be meant: {listed(list(map(quoted, titles)))}; "
            "hide the others, or save one as CSV"
        )
    return sheets[titles[0]] if titles else ""
