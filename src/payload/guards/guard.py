"""Runs a script as `python3 SCRIPT ARG...` would, checking the script's own imports.

This is a guard rail with a clear message. What a script can reach is bounded by the kernel.
The file "modules" beside this one has lines of "block NAME", "allow NAME" and "listed-only".
The file "workspace", if there is one, names a folder to import from when a module is nowhere else.
"""

from __future__ import annotations

import builtins
import os
import sys

TYPE_CHECKING = False  # Importing typing would add milliseconds to every run.
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence
    from types import ModuleType, TracebackType

FOLDER = os.path.dirname(__file__)
with open(os.path.join(FOLDER, "modules"), encoding="utf-8") as rules_file:
    RULES = [line.split() for line in rules_file]
BLOCKED = [rule[1] for rule in RULES if rule[0] == "block"]
ALLOWED = [rule[1] for rule in RULES if rule[0] == "allow"] + ["__future__"]
LISTED_ONLY = ["listed-only"] in RULES


def refusal(name: str) -> str:
    """Tells the supervisor, and returns the message for the script."""
    pipe = os.path.join(FOLDER, "report")
    if os.path.exists(pipe):  # An exported sandbox has no supervisor.
        with open(pipe, "w", encoding="utf-8") as report:
            report.write(name + "\n")
    return f"agtsbx blocks '{name}'; allow it with --allow-module {name}"


def check(name: str) -> None:
    def is_part_of(package: str) -> bool:
        return name == package or name.startswith(package + ".")

    blocked = next(filter(is_part_of, BLOCKED), None)
    if blocked is None and LISTED_ONLY and not any(map(is_part_of, ALLOWED)):
        blocked = name
    if blocked is not None:
        raise ImportError(refusal(blocked), name=name)


def guarded_import(
    name: str,
    global_names: Mapping[str, object] | None = None,
    local_names: Mapping[str, object] | None = None,
    fromlist: Sequence[str] | None = (),
    level: int = 0,
    **keywords: Mapping[str, object],
) -> ModuleType:
    # C code imports what it needs through the current frame's builtins too. It passes an empty
    # list, which an import statement never does.
    if level == 0 and not (fromlist == [] and global_names is not None):
        check(name)
        for member in fromlist or ():
            if f"{name}.{member}" in BLOCKED:
                check(f"{name}.{member}")
    return __import__(name, keywords.get("globals", global_names), local_names, fromlist or (), level)


def guard_import_module(script_names: dict[str, object]) -> None:
    import importlib

    original = importlib.import_module

    def import_module(name: str, package: str | None = None) -> ModuleType:
        if sys._getframe(1).f_globals is script_names:
            check(name)
        return original(name, package)

    importlib.import_module = import_module


def blocked_builtin(name: str) -> Callable[..., None]:
    def refuse(*_arguments: object, **_keywords: object) -> None:
        raise RuntimeError(refusal(name))

    return refuse


def without_own_frames(traceback: TracebackType | None) -> TracebackType | None:
    kept = []
    while traceback is not None:
        if traceback.tb_frame.f_code.co_filename != __file__:
            kept.append(traceback)
        traceback = traceback.tb_next
    for frame in reversed(kept):
        frame.tb_next, traceback = traceback, frame
    return traceback


def search_workspace() -> None:
    """It comes last, so that a file there cannot take the place of an installed module."""
    path = os.path.join(FOLDER, "workspace")
    if os.path.exists(path):
        with open(path, "rb") as workspace_file:
            sys.path.append(os.fsdecode(workspace_file.read()))


def guarded_module(may_use_import_module: bool) -> ModuleType:
    """An empty main module whose imports are checked. A context uses this too."""
    script = type(sys)("__main__")
    script_builtins = builtins
    if RULES:
        script_builtins = type(sys)("builtins")
        vars(script_builtins).update(vars(builtins), __import__=guarded_import)
    for name in {"eval", "exec", "compile"}.intersection(BLOCKED):
        setattr(script_builtins, name, blocked_builtin(name))
    vars(script).update(__builtins__=script_builtins)
    if "__import__" in BLOCKED:
        vars(script)["__import__"] = blocked_builtin("__import__")
    if RULES and may_use_import_module:
        guard_import_module(vars(script))
    return script


def main() -> None:
    del sys.argv[0]
    path = sys.argv[0]
    sys.path[0] = os.path.dirname(path)
    search_workspace()
    with open(path, "rb") as script_file:
        source = script_file.read()
    script = sys.modules["__main__"] = guarded_module(b"import_module" in source)
    script.__file__ = path
    try:
        exec(compile(source, path, "exec", dont_inherit=True), vars(script))
    except Exception as error:
        traceback = without_own_frames(error.__traceback__)
        sys.excepthook(type(error), error.with_traceback(traceback), traceback)
        sys.exit(1)


if __name__ == "__main__":
    main()
