"""Runs under Pyodide when the app is built: see compile.mjs. The first archive is the standard library."""

import ast
import importlib
import importlib.util
import io
import marshal
import sys
import zipfile
from contextlib import suppress
from pathlib import Path

_LIBRARIES = "/tmp/libraries"
_FOR_DEVELOPERS = {"tests", "testing", "f2py", "include", "_examples", "_pyrepl", "pydoc_data"}
# A header that says there is no source to compare with.
_HEADER = importlib.util.MAGIC_NUMBER + (1).to_bytes(4, "little") + bytes(8)


def main(count: int) -> None:
    archives = [Path(f"/tmp/{number}.zip") for number in range(count)]
    for path in archives[1:]:
        with zipfile.ZipFile(path) as archive:
            archive.extractall(_LIBRARIES)
    sys.path.append(_LIBRARIES)
    for file in sorted(Path(_LIBRARIES, "likemind").rglob("*.py")):
        with suppress(ImportError):  # it needs a computer
            importlib.import_module(".".join(file.relative_to(_LIBRARIES).with_suffix("").parts))
    for name in ("likemind.web.worker", "numpy.random", "numpy.ma", "encodings.idna", "encodings.cp437"):
        importlib.import_module(name)
    for path in archives:
        path.write_bytes(_compiled(path))


def _compiled(path: Path) -> bytes:
    output = io.BytesIO()
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(output, "w") as target:
        for name in sorted(name for name in source.namelist() if not name.endswith("/")):
            data, module = source.read(name), name.removesuffix(".py").removesuffix("/__init__")
            if name.endswith(".py") and module.replace("/", ".") in sys.modules:
                name, data = f"{name}c", _bytecode(name, data)
            if not _is_unused(name):
                target.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, 9)
    return output.getvalue()


def _bytecode(name: str, source: bytes) -> bytes:
    tree = ast.parse(source)
    if name.startswith(("likemind/maths/", "likemind/methods/model/")):
        tree = _WithProducts().visit(tree)
        tree.body[1:1] = ast.parse("from likemind.web.products import product as _product").body
    # Without NumPy's docstrings, which are long.
    level = 2 if name.startswith("numpy/") else 0
    code = compile(ast.fix_missing_locations(tree), name, "exec", dont_inherit=True, optimize=level)
    return _HEADER + marshal.dumps(code)


class _WithProducts(ast.NodeTransformer):
    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        if not isinstance(node.op, ast.MatMult):
            return node
        return ast.copy_location(ast.Call(ast.Name("_product"), [node.left, node.right]), node)


def _is_unused(name: str) -> bool:
    is_for_developers = not _FOR_DEVELOPERS.isdisjoint(name.split("/"))
    return "/licenses/" not in name and (is_for_developers or name.endswith((".pyi", ".pxd", ".a")))
