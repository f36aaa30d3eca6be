"""Bytes as a file that a library can read without keeping the core."""

import io

from tabq_engine.turns import give_way


class SharingFile(io.BytesIO):
    """Gives way at each read, which is the only place where a library's long parse can."""

    def read(self, size: int | None = -1, /) -> bytes:
        give_way()
        return super().read(size)
