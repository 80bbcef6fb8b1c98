"""The stored form of the records."""

import dataclasses

import pytest

from mlp_lib.classroom.database import schema

LAYOUTS = {name: one for name, one in vars(schema).items() if isinstance(one, schema.Layout)}


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_field_of_a_record_is_stored(name):
    layout = LAYOUTS[name]
    if dataclasses.is_dataclass(layout.kind):
        fields = {field.name for field in dataclasses.fields(layout.kind)}
    else:
        fields = set(layout.kind._fields)
    assert set(layout.names.values()) == fields
