"""Before Python 3.13, a node of a syntax tree lacks any field that it was not given."""

import ast
from pathlib import Path

import mlp_lib

OPTIONAL_FIELDS = {"kind", "type_comment"}


def test_every_node_is_built_with_all_its_fields():
    incomplete = []
    for path in Path(mlp_lib.__file__).parent.rglob("*.py"):
        for call in ast.walk(ast.parse(path.read_bytes())):
            match call:
                case ast.Call(ast.Attribute(ast.Name("ast"), name)) if name[0].isupper():
                    given = {keyword.arg for keyword in call.keywords} | OPTIONAL_FIELDS
                    fields = getattr(getattr(ast, name), "_fields", ())
                    if set(fields[len(call.args) :]) - given:
                        incomplete.append(f"{path.name}:{call.lineno} {name}")
    assert not incomplete
