"""The legend option: what a map's own symbols mean."""

from tabq_engine.errors import InvalidInput
from tabq_engine.wording import quoted
from tabq_proto.v1.worlds_pb2 import Symbol, WorldSpec

_ENDS_EPISODE = {"ending": True, "continuing": False}


def legend_of(spec: WorldSpec) -> dict[str, Symbol]:
    """The meaning of each symbol in the spec's `legend` and `legend_text`."""
    legend = dict(spec.legend)
    for character in legend:
        if len(character) != 1:
            raise InvalidInput(f"legend: a symbol is one character, not {quoted(character)}")
    for entry in spec.legend_text:
        character, symbol = _parse_entry(entry)
        legend[character] = symbol
    return legend


def _parse_entry(entry: str) -> tuple[str, Symbol]:
    """An entry is SYMBOL=KIND[:REWARD[:ending|continuing]], and the symbol may itself be "="."""
    character = entry[:1]
    padding, equals, meaning = entry[1:].partition("=")
    kind, _, rest = meaning.partition(":")
    reward, _, ending = (part.strip() for part in rest.partition(":"))
    if padding.strip() or not equals:
        raise _malformed(entry)
    try:
        return character, Symbol(
            kind=kind,
            reward=float(reward) if reward else None,
            ending=_ENDS_EPISODE[ending] if ending else None,
        )
    except (ValueError, KeyError):
        raise _malformed(entry) from None


def _malformed(entry: str) -> InvalidInput:
    return InvalidInput(
        "legend: an entry is one character, then =KIND[:REWARD[:ending|continuing]], such as "
        f"~=open:-5, not {quoted(entry)}"
    )
