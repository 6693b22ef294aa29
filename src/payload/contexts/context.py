"""Keeps Python's variables between commands. live/context_protocol.h has the format of what it reads and writes."""

from __future__ import annotations

import ast
import base64
import io
import json
import linecache
import os
import runpy
import signal
import sys
import traceback
import warnings
from collections.abc import Iterator
from typing import Any

FOLDER = os.path.dirname(__file__)
INTERRUPTED = 130


def fields_from(descriptor: int) -> Iterator[bytes]:
    os.set_inheritable(descriptor, False)
    rest = b""
    for piece in iter(lambda: os.read(descriptor, 1 << 20), b""):
        *whole, rest = (rest + piece).split(b"\0")
        yield from whole


def new_namespace() -> dict[str, Any]:
    guard = os.path.join(FOLDER, "guard.py")
    module = runpy.run_path(guard)["guarded_module"](True) if os.path.exists(guard) else type(sys)("__main__")
    sys.modules["__main__"] = module
    names: dict[str, Any] = vars(module)
    return names


def picture_of(png: bytes) -> dict[str, str]:
    return {"png": base64.b64encode(png).decode()}


def take_figures() -> Iterator[dict[str, str]]:
    pyplot = sys.modules.get("matplotlib.pyplot")
    for number in pyplot.get_fignums() if pyplot else []:
        png = io.BytesIO()
        figure = sys.modules["matplotlib.pyplot"].figure(number)
        sys.modules["matplotlib.pyplot"].close(figure)
        figure.savefig(png, format="png", bbox_inches="tight")
        yield picture_of(png.getvalue())


def evaluate(code: bytes, name: str, names: dict[str, Any], values: list[dict[str, str]]) -> None:
    linecache.cache[name] = (len(code), None, code.decode(errors="replace").splitlines(True), name)
    tree = compile(code, name, "exec", ast.PyCF_ONLY_AST, dont_inherit=True)
    assert isinstance(tree, ast.Module)
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    exec(compile(tree, name, "exec", dont_inherit=True), names)
    if isinstance(last, ast.Expr):
        value = eval(compile(ast.Expression(last.value), name, "eval", dont_inherit=True), names)
        if value is not None:
            names["_"] = value
            text = repr(value)
            values.append({"text": text.encode(errors="backslashreplace").decode()})
            print(text)
            if hasattr(type(value), "_repr_png_") and isinstance(png := value._repr_png_(), bytes):
                values.append(picture_of(png))
    values.extend(take_figures())


def status_of(error: BaseException) -> int:
    """Also tells of the error, as Python would at the end of a script."""
    if isinstance(error, SystemExit):
        if error.code is None or isinstance(error.code, int):
            return (error.code or 0) % 256
        print(error.code, file=sys.stderr)
        return 1
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(FOLDER)]
    sys.stderr.writelines(report.format())
    return INTERRUPTED if isinstance(error, KeyboardInterrupt) else 1


def write_all(descriptor: int, text: bytes) -> None:
    with open(descriptor, "wb", closefd=False) as stream:
        stream.write(text)


def main() -> None:
    fields = fields_from(int(sys.argv.pop()))
    output, errors, own_process = os.dup(1), os.dup(2), os.getpid()
    sys.argv[0] = sys.path[0] = ""
    os.environ.setdefault("MPLBACKEND", "Agg")
    warnings.filterwarnings("ignore", ".*(non-interactive|non-GUI backend)")  # What plt.show() says.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)
    names = new_namespace()
    signal.signal(signal.SIGINT, lambda *_: None)
    for count, token in enumerate(fields, 1):
        code, folder, joins, variables = next(fields), next(fields), next(fields), list(iter(fields.__next__, b""))
        if joins:
            os.dup2(1, 2)
        status = 0
        values: list[dict[str, str]] = []
        try:
            try:
                signal.signal(signal.SIGINT, signal.default_int_handler)
                os.environb.update((name, value) for name, _, value in (each.partition(b"=") for each in variables))
                if folder:
                    os.chdir(folder)
                evaluate(code, f"<command {count}>", names, values)
            finally:
                signal.signal(signal.SIGINT, lambda *_: None)
        except BaseException as error:
            status = status_of(error)
        sys.stdout.flush()
        sys.stderr.flush()
        if joins:
            os.dup2(errors, 2)
        if os.getpid() != own_process:  # The code has forked.
            os._exit(status)
        write_all(output, b"\0%s%d %s\n" % (token, status, json.dumps(values).encode()))
        write_all(errors, b"\0%s\n" % token)


main()
