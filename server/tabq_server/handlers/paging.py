"""Pages that resume after the last row's key, so that a deep page costs no more than the first."""

import base64
import struct
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from tabq_engine.errors import InvalidInput

Item = TypeVar("Item")
_DEFAULT_SIZE, _LARGEST_SIZE = 100, 2_000


def page_of(
    request: Any,
    layout: str,
    fetch: Callable[[list[Any] | None, int], Sequence[Item]],
    key: Callable[[Item], tuple[Any, ...]],
) -> tuple[Sequence[Item], str]:
    """`fetch(after, limit)`'s rows and the next page's token. `layout` is the key's, for struct."""
    if request.page_size < 0:
        raise InvalidInput(f"page_size can't be negative, as {request.page_size} is")
    size, after = min(request.page_size or _DEFAULT_SIZE, _LARGEST_SIZE), None
    if request.page_token:
        try:
            after = list(struct.unpack(f">{layout}", base64.urlsafe_b64decode(request.page_token)))
        except (ValueError, struct.error):
            raise InvalidInput("page_token must be the previous page's next_page_token") from None
    rows = fetch(after, size + 1)
    if len(rows) <= size:
        return rows, ""
    token = base64.urlsafe_b64encode(struct.pack(f">{layout}", *key(rows[size - 1])))
    return rows[:size], token.decode()
