"""The options of settings and of worlds, which are made from the proto.

click knows each as GROUP_NAME, since a world and an experiment both have a name.
"""

import re
from functools import partial

import click
from google.protobuf.descriptor import FieldDescriptor

from tabq_proto.comments import comments
from tabq_proto.dicts import Scalar, is_list
from tabq_proto.v1.settings_pb2 import Settings
from tabq_proto.v1.worlds_pb2 import WorldSpec

# For the options whose field in WorldSpec is missing, or is written another way there.
_HELP = {
    "wind": "In a grid, how many cells each column pushes up, as 0,0,1.",
    "legend": "In a grid, what a symbol means, as SYMBOL=KIND[:REWARD[:ending]].",
    "bounds": "In a simulator, the low and the high of each real dimension, as -1,1,0,5.",
    "columns": "In a table or a log, a role and its title, as episode=customer or state=age+plan.",
    "samples": "For Gymnasium, make a log of this many random steps, and learn from that.",
    "sample_seed": "The seed for that sampling.",
}
_DECIMAL_COMMA = re.compile(r"-?\d+,\d+")
# Of three or more numbers, such as 50,100,200, only one that starts with 0 shows a mistake.
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(,\d{3}|(?=.*,0)(,\d{3})+)")
_NUMBER_TYPES = {FieldDescriptor.TYPE_INT32: int, FieldDescriptor.TYPE_DOUBLE: float}


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _setting_value(field: FieldDescriptor, word: str) -> Scalar:
    is_text = (field.name, word) == ("initial_q", "random") or (
        field.name == "bins" and "x" in word
    )
    if field.type == field.TYPE_STRING or is_text:
        return word
    if field.type == field.TYPE_BOOL:
        return bool(click.BOOL(word))
    try:
        return float(word)
    except ValueError:
        raise click.BadParameter(f"{word!r} isn't a number") from None


def _refuse_if_ambiguous(field: FieldDescriptor, given: str) -> None:
    """A comma makes a sweep, but people also write one within a number."""
    is_whole = field.type == field.TYPE_INT64 or field.name == "bins"
    one_number = _THOUSANDS if is_whole else _DECIMAL_COMMA
    if field.type != field.TYPE_BOOL and one_number.fullmatch(given):
        number = given.replace(",", "" if is_whole else ".")
        raise click.BadParameter(
            f'{given} is ambiguous; write {number} for one number, or "{given}," with a comma at '
            "the end for a sweep"
        )


def _setting_option(field: FieldDescriptor) -> click.Option:
    """An option that takes one value, or several between commas for a sweep."""

    def parse(_: object, __: object, given: str | None) -> Scalar | list[Scalar] | None:
        if given is None:
            return None
        _refuse_if_ambiguous(field, given)
        words = given.removesuffix(",").split(",")
        values = [_setting_value(field, word.strip()) for word in words]
        return values if len(values) > 1 else values[0]

    names = _flag(field.name), f"settings_{field.name}"
    description = comments()[f"Settings.{field.name}"]
    option = partial(click.Option, names, help=description, callback=parse)
    if field.type == field.TYPE_BOOL:  # given alone, it means yes
        return option(metavar="[yes|no]", is_flag=False, flag_value="true")
    return option(metavar="A[,B...]")


def _world_option(name: str, kind: type, multiple: bool = False) -> click.Option:
    return click.Option(
        [_flag("world_name" if name == "name" else name), f"options_{name}"],
        type=kind,
        multiple=multiple,
        help=_HELP.get(name) or comments()[f"WorldSpec.{name}"],
    )


def of_worlds() -> list[click.Option]:
    """One for each option in WorldSpec, and the two for sampling, which the client does itself."""
    sources = WorldSpec.DESCRIPTOR.oneofs_by_name["source"].fields
    options = []
    for field in WorldSpec.DESCRIPTOR.fields:
        if field in sources or field.name in ("file_name", "legend_text"):
            continue
        if field.has_presence and field.type in _NUMBER_TYPES:
            options.append(_world_option(field.name, _NUMBER_TYPES[field.type]))
        else:
            is_list_of_text = is_list(field) and field.type == field.TYPE_STRING
            may_repeat = is_list_of_text or field.name in ("legend", "columns")
            options.append(_world_option(field.name, str, may_repeat))
    return [*options, _world_option("samples", int), _world_option("sample_seed", int)]


def of_settings() -> list[click.Option]:
    """One for each field of Settings."""
    return [_setting_option(field) for field in Settings.DESCRIPTOR.fields]
