"""The JavaScript module's methods and their TypeScript types, generated from the table of operations."""

import inspect
import json
from typing import Any

import msgspec

from likemind.operations import IN_A_BROWSER
from likemind.operations.operation import MessagePart, Operation

Schema = dict[str, Any]
_SIMPLE = {"string": "string", "integer": "number", "number": "number", "boolean": "boolean", "null": "null"}
_MODULE = """
/** `kind` is one of the errors of `likemind.errors`, or says why the node cannot run in this browser. */
export class LikemindError extends Error {
  kind: string;
  parts: MessagePart[];
}

export interface Options {
  /** Seconds between syncs. With 0, call `sync` yourself, but never because of a rating. */
  every?: number;
  onSync?(report: SyncReport): void;
  /** The node has stopped, as it does when another tab opens it. */
  onClose?(reason: LikemindError): void;
}

/** The one node of this origin in this browser. */
export function open(options?: Options): Promise<Node>;
"""


def operations_module() -> str:
    listed = {_method(each): [name, bool(each.takes)] for name, each in IN_A_BROWSER.items()}
    return f"export const OPERATIONS = {json.dumps(listed)};\n"


def declarations() -> str:
    operations = IN_A_BROWSER.values()
    shapes = [shape for each in operations for shape in (each.arguments, None if each.gives else each.result)]
    (*schemas, _), named = msgspec.json.schema_components([*shapes, MessagePart], ref_template="{name}")
    # A result has all of its fields, even those with a default.
    results = msgspec.json.schema_components(shapes[1::2], ref_template="{name}")[1]
    whole = results.keys() - msgspec.json.schema_components(shapes[::2], ref_template="{name}")[1].keys()
    methods = [
        _signature(each, asked, result, bool(named[asked["$ref"]].get("required")))
        for each, asked, result in zip(operations, schemas[::2], schemas[1::2], strict=True)
    ]
    types = [
        f"{_comment(schema.get('description'))}export type {name} = {_type(schema, name in whole)};\n"
        for name, schema in named.items()
    ]
    return f"{_MODULE}\nexport interface Node {{\n  close(): void;\n{''.join(methods)}}}\n\n" + "\n".join(
        types
    )


def _method(operation: Operation) -> str:
    first, *others = operation.name.split("-")
    return first + "".join(map(str.title, others))


def _signature(operation: Operation, asked: Schema, result: Schema, is_required: bool) -> str:
    parameters = f"{'file: File, ' * bool(operation.takes)}values{'?' * (not is_required)}: {_type(asked)}"
    given = "Blob" if operation.gives else _type(result)
    comment = _comment(inspect.getdoc(operation.function), "  ")
    return f"{comment}  {_method(operation)}({parameters}): Promise<{given}>;\n"


def _comment(text: str | None, indent: str = "") -> str:
    return f"{indent}/** {' '.join(text.split())} */\n" if text else ""


def _type(schema: Schema, is_whole: bool = False) -> str:
    match schema:
        case {"$ref": name}:
            return str(name)
        case {"anyOf": choices}:
            return " | ".join(sorted({_type(choice) for choice in choices}))
        case {"enum": values}:
            return " | ".join(sorted(map(json.dumps, values)))
        case {"prefixItems": items}:
            return f"[{', '.join(map(_type, items))}]"
        case {"type": "array"}:
            return f"Array<{_type(schema.get('items', {}))}>"
        case {"properties": fields}:
            needed = fields if is_whole else schema.get("required", ())
            lines = (
                f"  {name}{'?' * (name not in needed)}: {_type(kind)};\n" for name, kind in fields.items()
            )
            return f"{{\n{''.join(lines)}}}"
        case {"type": "object"}:
            return f"Record<string, {_type(schema.get('additionalProperties', {}))}>"
    return _SIMPLE.get(schema.get("type", ""), "unknown")
