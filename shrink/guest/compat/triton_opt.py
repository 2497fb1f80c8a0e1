"""Stands in for `triton-opt`, which Triton's wheel lacks, with the passes that the wheel's bindings have.

python triton_opt.py [--PASS[=OPTIONS] ... | --pass-pipeline=PIPELINE] [FILE] [-o FILE]
"""

from __future__ import annotations

import importlib
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from typing import Any

# A binding needs a value for each of its options. These are the defaults of triton-opt that are not 0, false or empty.
DEFAULTS = {
    **{"num-warps": "4", "threads-per-warp": "32", "num-ctas": "1", "num-stages": "3"},
    **{"compute-capability": "80", "ptx-version": "80", "kPack": "1", "ftz": "true", "hoist-layout-conversion": "true"},
}
WITHOUT_EFFECT = r"mlir-disable-threading|mlir-print-.*|verify-each|allow-unregistered-dialect"
PASS = re.compile(r"([\w-]+)(?:\{([^{}]*)\})?\s*(?=[,)]|$)")

libtriton: Any = importlib.import_module("triton._C.libtriton")
backends = [getattr(libtriton, name) for name in ("nvidia", "amd") if hasattr(libtriton, name)]
context = libtriton.ir.context()
for dialects in (libtriton.ir, *backends):
    dialects.load_dialects(context)


def passes_in(pipeline: str) -> list[tuple[str, dict[str, str]]]:
    return [(name, options_in(options)) for name, options in PASS.findall(pipeline)]


def options_in(text: str) -> dict[str, str]:
    return {name: value or "true" * (not sign) for name, sign, value in re.findall(r"([\w-]+)(=?)(\S*)", text)}


def added_by(binding: Any, arguments: list[Any]) -> tuple[str, dict[str, str]]:
    manager = libtriton.ir.pass_manager(context)
    binding(manager, *arguments)
    (added,) = passes_in(manager.get_pipeline_str())
    return added


def bindings() -> Iterator[tuple[str, Any, list[Any]]]:
    """The flag of each, as it names itself in a pipeline, and blank arguments for it."""
    for top in (libtriton.passes, *(it.passes for it in backends)):
        for group in (getattr(top, name) for name in dir(top) if not name.startswith("_")):
            for binding in (getattr(group, name) for name in dir(group) if name.startswith("add_")):
                kinds = re.findall(r"arg\d+: ([^,)]+)", binding.__doc__)[1:]
                blanks = [{"bool": False, "str": ""}.get(kind, 0) for kind in kinds]
                try:
                    yield added_by(binding, blanks)[0], binding, blanks
                except (AttributeError, TypeError, ValueError):
                    continue


def arguments_for(binding: Any, blanks: list[Any], wanted: dict[str, str]) -> list[Any] | None:
    """Changing an argument shows which option it is. None when the binding cannot give the wanted options."""
    plain, arguments = added_by(binding, blanks)[1], []
    # Another release may have a longer name for an option, as `gfx-arch` is for `arch`.
    renamed = {name: it for name in wanted.keys() - plain.keys() for it in plain if name.endswith(f"-{it}")}
    wanted = {renamed.get(name, name): value for name, value in wanted.items()}
    for index, blank in enumerate(blanks):
        changed = added_by(binding, [*blanks[:index], type(blank)(1), *blanks[index + 1 :]])[1]
        option = next((name for name in changed if changed[name] != plain.get(name)), "")
        value = wanted.get(option, DEFAULTS.get(option, ""))
        arguments.append(value in ("true", "1") if blank is False else type(blank)(value or blank))
    given = added_by(binding, arguments)[1]
    spelled = {"1": ("1", "true"), "0": ("0", "false")}
    return arguments if all(given.get(name) in spelled.get(it, (it,)) for name, it in wanted.items()) else None


def manager_for(passes: list[tuple[str, dict[str, str]]]) -> Any:
    manager, known = libtriton.ir.pass_manager(context), list(bindings())
    for name, options in passes:
        fitting = ((it, arguments_for(it, blanks, options)) for flag, it, blanks in known if flag == name)
        binding, arguments = next((it for it in fitting if it[1] is not None), (None, None))
        if binding is None or arguments is None:
            sys.exit(f"error: this Triton has no binding for --{name}{' with these options' * bool(options)}")
        binding(manager, *arguments)
    return manager


def main(words: list[str]) -> None:
    file, output, passes, marker = "-", "-", [], None
    while words:
        word = words.pop(0)
        flag, _, value = word.lstrip("-").partition("=")
        if word == "-" or not word.startswith("-"):
            file = word
        elif flag == "o":
            output = value or words.pop(0)
        elif flag == "pass-pipeline":
            passes += passes_in(value or words.pop(0))
        elif flag == "split-input-file":
            marker = "// -----"
        elif not re.fullmatch(WITHOUT_EFFECT, flag):
            passes.append((flag, options_in(value)))
    with open(0 if file == "-" else file) as source, open(1 if output == "-" else output, "w") as printed:
        for text in source.read().split(marker or "\0"):
            with tempfile.TemporaryDirectory() as folder:
                with open(os.path.join(folder, "input.mlir"), "w") as part:
                    part.write(text)
                module = libtriton.ir.parse_mlir_module(part.name, context)
            manager = manager_for(passes)
            manager.run(module, *["triton-opt"] * ("arg1" in manager.run.__doc__))
            print(getattr(module, "str_nodebug", module.str)(), file=printed)


if __name__ == "__main__":
    main(sys.argv[1:])
