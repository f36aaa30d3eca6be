"""How bytes and JSON are kept in a column."""

import json
from typing import Any

import sqlalchemy as sa
import zstandard
from sqlalchemy import LargeBinary, Text


class Packed(sa.TypeDecorator[bytes]):
    """Bytes behind a tag that says whether they are compressed, as the larger ones are."""

    impl = LargeBinary
    cache_ok = True

    def process_bind_param(self, value: bytes | None, dialect: sa.Dialect) -> bytes | None:
        return None if value is None else _packed(value)

    def process_result_value(self, value: bytes | None, dialect: sa.Dialect) -> bytes | None:
        if value is None:
            return None
        return value[1:] if value[:1] == b"r" else zstandard.decompress(memoryview(value)[1:])


def packed_now(value: bytes | memoryview) -> sa.BindParameter[bytes]:
    """A value for a Packed column, compressed here and not while a transaction waits for it."""
    return sa.literal(_packed(value), LargeBinary)


def _packed(value: bytes | memoryview) -> bytes:
    return b"r" + value if len(value) < 4096 else b"z" + zstandard.compress(value, level=-1)


class JsonText(sa.TypeDecorator[Any]):
    """JSON in one canonical spelling, so that a member can be looked for as text."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: sa.Dialect) -> str:
        return json.dumps(value, sort_keys=True)

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> Any:
        return None if value is None else json.loads(value)
