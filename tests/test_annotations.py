"""Annotations are evaluated when msgspec first decodes a class, which may be long after the import."""

import ast
from pathlib import Path

import likemind


def shadowed(source):
    """By then, a field or a method hides the module's name that is spelt like it."""
    for kind in (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.ClassDef)):
        fields = [node for node in kind.body if isinstance(node, ast.AnnAssign)]
        own = {field.target.id for field in fields} | {getattr(node, "name", None) for node in kind.body}
        used = {name.id for f in fields for name in ast.walk(f.annotation) if isinstance(name, ast.Name)}
        yield from (f"{kind.name}.{name}" for name in own & used)


def test_no_class_hides_a_name_that_its_fields_annotations_use():
    assert list(shadowed("class State:\n    rounds: rounds.Part")) == ["State.rounds"]
    files = Path(likemind.__file__).parent.rglob("*.py")
    assert [name for file in files for name in shadowed(file.read_text(encoding="utf-8"))] == []
