"""Pages that resume after the last row's key, so that a deep page costs no more than the first."""

import base64
import struct
from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeVar

from tabq_engine.errors import InvalidInput

Item = TypeVar("Item")
Key = Sequence[Any]  # the values that a list is sorted by
DEFAULT_PAGE_SIZE, LARGEST_PAGE_SIZE = 100, 2_000


class ListRequest(Protocol):
    """What the requests of all List calls have in common."""

    page_size: int
    page_token: str


class Page:
    """The page that a request asks for. Fetch `limit` rows that follow `after`, and `cut` them.

    A token is a row's key, packed in `key_format`, which is in the notation of `struct`.
    """

    def __init__(self, request: ListRequest, key_format: str) -> None:
        if request.page_size < 0:
            raise InvalidInput(f"page_size can't be negative, as {request.page_size} is")
        self._size = min(request.page_size or DEFAULT_PAGE_SIZE, LARGEST_PAGE_SIZE)
        self._packing = struct.Struct(f">{key_format}")
        self.after = self._key_in(request.page_token) if request.page_token else None
        self.limit = self._size + 1  # the extra row shows whether another page follows

    def cut(
        self, rows: Sequence[Item], key_of: Callable[[Item], Key]
    ) -> tuple[Sequence[Item], str]:
        """This page's rows, and the next page's token, which is empty on the last page."""
        if len(rows) <= self._size:
            return rows, ""
        kept = rows[: self._size]
        token = base64.urlsafe_b64encode(self._packing.pack(*key_of(kept[-1])))
        return kept, token.decode()

    def _key_in(self, token: str) -> list[Any]:
        try:
            return list(self._packing.unpack(base64.urlsafe_b64decode(token)))
        except (ValueError, struct.error):
            raise InvalidInput("page_token must be the previous page's next_page_token") from None
