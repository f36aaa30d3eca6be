"""A CSV file, written in pieces and no larger than tabq would read back."""

import io

from tabq_engine.turns import give_way
from tabq_proto.spreadsheets import Csv
from tabq_server import limits

_CHARACTERS_IN_A_PART = 2**19  # which fit a stock gRPC client, at four bytes each


def csv_parts(csv: Csv) -> list[str]:
    """The file's text, in order."""
    file = _PartedFile()
    csv.write_csv(file)
    file.end_part()
    return file.parts


class _PartedFile(io.StringIO):
    """Holds only the part that is being written."""

    def __init__(self) -> None:
        super().__init__(newline="")
        self.parts: list[str] = []
        self._size = 0

    def write(self, text: str) -> int:
        give_way()
        if self.tell() + len(text) > _CHARACTERS_IN_A_PART:
            self.end_part()
        return super().write(text)

    def end_part(self) -> None:
        self._size += self.tell()
        limits.CSV_CHARACTERS.check(self._size, "list it a page at a time instead")
        self.seek(0)
        self.parts += iter(lambda: self.read(_CHARACTERS_IN_A_PART), "")
        self.seek(0)
        self.truncate()
