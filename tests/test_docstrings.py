"""help() is useful on everything that `tabq` offers."""

import inspect
from dataclasses import is_dataclass
from functools import cached_property

import pytest

import tabq

PUBLIC = {name: getattr(tabq, name) for name in tabq.__all__}
RESULTS = [
    name
    for name, value in PUBLIC.items()
    if is_dataclass(value) and value.__module__.startswith("tabq.results")
]


def public_methods(cls):
    ours = [one for one in cls.__mro__ if one is cls or one.__module__.startswith("tabq.calls")]
    for name, member in (item for one in ours for item in vars(one).items()):
        is_method = inspect.isfunction(member)
        is_wrapped = isinstance(member, classmethod | staticmethod | property | cached_property)
        if (is_method or is_wrapped) and not name.startswith("_"):
            yield name, member


@pytest.mark.parametrize("name", PUBLIC)
def test_everything_public_has_a_docstring(name):
    value = PUBLIC[name]
    # A dataclass without a docstring is given its signature as one.
    assert value.__doc__ and not value.__doc__.startswith(f"{name}(")
    if inspect.isclass(value):
        assert [method for method, member in public_methods(value) if not member.__doc__] == []


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_explains_each_of_its_fields(name):
    result = PUBLIC[name]
    fields = [field for field in inspect.get_annotations(result) if not field.startswith("_")]
    lines = [line.strip() for line in result.__doc__.splitlines()]
    explained = {line.partition(":")[0] for line in lines}
    assert [field for field in fields if field not in explained] == []
