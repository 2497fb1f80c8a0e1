"""The `shrink` command."""

from __future__ import annotations

import gc
import json
import logging
import os
import pkgutil
import shlex
import signal
import sys
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import Any, NoReturn

import click

import shrink
from shrink.core.case import LEVELS
from shrink.core.traces import traces_at
from shrink.intake import is_report

_INTERRUPTED = 130
_LOG_LINES = 15
_LONGEST_SHOWN = 2500
_FOR_REPORTS = ("allow_read", "no_sandbox", "download")
# By name, so that each loads only what it needs.
_COMMANDS = {
    "run": "shrink.cli:run_command",
    "blame": "shrink.cli:blame_command",
    "passes": "shrink.cli:passes_command",
    "batch": "shrink.batch.command:main",
    "cache": "shrink.blame.cache:cache_command",
}


@click.command(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.argument("file")
@click.argument("args", nargs=-1, metavar="[-- ARGS...]")
@click.option("-s", "--signature", multiple=True, metavar="TEXT", help="Text that the failure shows. Repeatable.")
@click.option("--regex", is_flag=True, help="Signatures are regular expressions.")
@click.option("--run", metavar="'CMD {}'", help="The command that fails, with {} for the file. Default: python {}")
@click.option("--test", metavar="SCRIPT", help="A C-Reduce style script: exit status 0 means interesting.")
@click.option("--control", metavar="'CMD {}'", help="A command that every result must pass.")
@click.option("--hang", type=float, metavar="SECONDS", help="The failure is a run that takes longer than this.")
@click.option("--wrong", is_flag=True, help="The failure is a result that differs from eager mode's, or --control's.")
@click.option(
    "--tolerance", type=float, metavar="T", help="With --wrong and --control: the relative difference allowed."
)
@click.option("--slower", type=float, metavar="FACTOR", help="The failure is being that much slower than the baseline.")
@click.option("--recompiles", is_flag=True, help="The failure is a recompilation.")
@click.option("--graph-break", is_flag=True, help="The failure is a graph break.")
@click.option("--blame/--no-blame", default=True, help="Look for the guilty pass and a workaround. Default: on.")
@click.option("--releases", multiple=True, metavar="PACKAGE", help="Download its releases, and run the result on them.")
@click.option("--against", multiple=True, metavar="EXE", help="Run the result with this interpreter or tool too.")
@click.option("--python", metavar="EXE", help="The interpreter that runs the file.")
@click.option("--target", metavar="GPU", help="Compile for a GPU that is not here, such as sm_90 or gfx942.")
@click.option("--level", type=click.Choice(LEVELS), help="Go no lower than this.")
@click.option("-j", "--jobs", type=int, metavar="N", help="Runs side by side. Default: what cores and memory allow.")
@click.option("--gpus", type=int, default=1, metavar="N", help="Spread the runs over this many GPUs. Default: 1.")
@click.option("--timeout", type=float, metavar="S", help="The limit for one run. Default: follows the input's time.")
@click.option("--budget", type=float, metavar="S", help="Stop after this long, with the best so far.")
@click.option("-o", "--output", metavar="FILE", help="Default: repro.min.py for repro.py.")
@click.option("--allow-write", multiple=True, metavar="DIR", help="Another folder that candidates may write in.")
@click.option(
    "--allow-read",
    multiple=True,
    type=click.Path(exists=True),
    metavar="DIR",
    help="A folder of tools that a report's sandbox may read.",
)
@click.option("--no-sandbox", is_flag=True, help="Run a report's code with your own rights.")
@click.option("--download", is_flag=True, help="Try a report that passes here on the versions that it names.")
@click.option("--ray", metavar="ADDRESS", help="Run the jobs on this Ray cluster.")
@click.option("--pass", "passes", multiple=True, metavar="NAME", help="Run only this pass. Repeatable.")
@click.option("--skip-pass", "skip_passes", multiple=True, metavar="NAME", help="Leave this pass out. Repeatable.")
@click.option("--resume", is_flag=True, help="Go on from where an earlier run stopped.")
@click.option("--check", is_flag=True, help="Show the verdict and the signature, and reduce nothing.")
@click.option("--json", "as_json", is_flag=True, help="Print the result as one JSON object.")
@click.version_option(package_name="shrink-reducer")
def reduce_command(
    file: str, as_json: bool, allow_read: tuple[str, ...], no_sandbox: bool, download: bool, **options: Any
) -> None:
    """Reduce FILE to a few lines that fail in the same way.

    \b
      shrink repro.py --signature "misaligned address"
      shrink crash.mlir --run 'mlir-opt --canonicalize {}'
      shrink run -- python train.py       (see shrink run --help)
      shrink blame repro.py               (the guilty pass, with no reduction)
      shrink batch reports/ -o out        (see shrink batch --help)
      shrink cache                        (the environments of --releases)
      shrink passes                       (the names for --pass and --skip-pass)
    """
    if options["args"] and "--" not in sys.argv:
        raise shrink.InputError(
            f"one file at a time, but {options['args'][0]!r} follows it. Use shrink batch for "
            "several, quotes for a signature with spaces, and -- before a script's arguments."
        )
    # With a command of the user's own, a text file is the thing to reduce.
    is_own_text = (options["run"] or options["test"]) and file.endswith((".txt", ".log", ".json")) and "://" not in file
    if not is_own_text and is_report(file) and not traces_at(Path(file)):
        from shrink.batch.single import reduce_report

        result = reduce_report(file, options, allow_read, sandbox=not no_sandbox, download=download)
    else:
        result = shrink.reduce(file, progress=True, **options)
    _answer(result, as_json)


@click.command(
    context_settings={**reduce_command.context_settings, "allow_interspersed_args": False},
    params=[it for it in reduce_command.params if it.name not in ("file", "args", "run", "test", *_FOR_REPORTS)],
)
@click.argument("command", nargs=-1, metavar="-- COMMAND...")
def run_command(command: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Run COMMAND once, and reduce its failure to one file that stands alone: repro.min.py, unless -o names another.

    \b
      shrink run -- python -m pkg.train --config cfg.yaml
      shrink run -o bug.py -- pytest tests/test_model.py -k mixup
    """
    is_line = len(command) == 1 and not os.path.exists(command[0])
    with redirect_stdout(sys.stderr if as_json else sys.stdout):
        result = shrink.run(command[0] if is_line else command, progress=True, **options)
    _answer(result, as_json)


@click.command(
    context_settings=reduce_command.context_settings,
    params=[it for it in reduce_command.params if it.name not in ("test", "resume", "blame", *_FOR_REPORTS)],
)
def blame_command(file: str, as_json: bool, **options: Any) -> None:
    """Find the guilty pass and a workaround for FILE as it is. The report is NAME.blame.md, unless -o names another.

    \b
      shrink blame repro.py
      shrink blame repro.py --releases triton
    """
    if is_report(file):
        raise shrink.InputError(f"{file} is a bug report. Give it to shrink itself, which reduces and then blames.")
    _answer(shrink.find_culprit(file, progress=True, **options), as_json)


def _answer(result: shrink.Result, as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps(result.as_json()))
    else:
        _show(result)


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("languages", nargs=-1, metavar="[LANGUAGE]...")
def passes_command(languages: tuple[str, ...]) -> None:
    """List the passes by language. --pass and --skip-pass take NAME, or LANGUAGE:NAME."""
    from shrink.passes.catalog import listing

    click.echo(listing(languages))


def _show(result: shrink.Result) -> None:
    from shrink.core.terminal import printable
    from shrink.driver.findings import terminal_lines

    hits, runs = result.failed_runs
    if result.report is None:
        click.echo(printable(f"It fails ({hits} of {runs} runs).\nSignature: {result.signature}"))
        return
    lines = terminal_lines(result, with_ablation=result.output is None)
    if result.output is None:
        lines = lines or ["Culprit: not found. The failure involves no compiler whose switches shrink knows."]
    else:
        if result.output.stat().st_size <= _LONGEST_SHOWN:
            click.echo(printable(f"\n{result.output.read_text(errors='replace')}"))
        cost = f"{result.runs:,} runs, {result.seconds:.0f} s"
        lines += [
            f"{result.tokens_before:,} -> {result.tokens_after:,} tokens in {cost}",
            f"Result: {result.output}",
            f"Run it: {_by_hand(result, result.output)}",
        ]
    lines += [
        f"Report: {result.report}",
        *(f"Also:   {extra.path} ({extra.what})" for extra in result.extras),
        *([] if result.finished else ["The search did not finish. Add --resume to go on."]),
    ]
    click.echo(printable("\n".join(lines)))


def _by_hand(result: shrink.Result, output: Path) -> str:
    from shrink.core.command import fill

    if result.folder.resolve() == Path.cwd():
        return fill(result.command, str(output))
    command = fill(result.command, os.path.relpath(output.resolve(), result.folder))
    return f"(cd {shlex.quote(os.path.relpath(result.folder))} && {command})"


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Each candidate is thousands of short-lived nodes. At Python's default, collecting takes longer than parsing.
    gc.set_threshold(50_000)
    # A thread that runs a job waits for the interpreter after each system call, by default for 5 ms.
    sys.setswitchinterval(0.0005)
    arguments = sys.argv[1:]
    try:
        _log_to(os.environ.pop("SHRINK_LOG", ""))
        if arguments and (place := _COMMANDS.get(arguments[0])):
            sys.exit(pkgutil.resolve_name(place).main(arguments[1:], f"shrink {arguments[0]}", standalone_mode=False))
        reduce_command.main(arguments or ["--help"], "shrink", standalone_mode=False)
        sys.exit(0 if arguments else 2)
    except click.ClickException as error:
        _fail(f"{error.format_message()} See shrink --help.", shrink.InputError.exit_status)
    except shrink.NotReproduced as error:
        _fail(str(error), error.exit_status, error.cause, error.observed, error.output)
    except shrink.ShrinkError as error:
        _fail(str(error), error.exit_status, error.cause)
    except (KeyboardInterrupt, click.Abort) as error:
        usual = "interrupted. If a search had begun, its best so far is saved: add --resume to go on."
        _fail(str(error.__cause__ or error) or usual, _INTERRUPTED)
    except OSError as error:
        # Or Python tries to write the rest again when it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        _fail(f"cannot write {error.filename or 'to standard output'}: {error.strerror}", shrink.Unverified.exit_status)


def _log_to(file: str) -> None:
    if not file:
        return
    try:
        logging.basicConfig(filename=file, filemode="w", format="%(relativeCreated)7d ms  %(message)s")
    except OSError as error:
        raise shrink.InputError(f"SHRINK_LOG={file}: {error.strerror}") from error
    logging.getLogger("shrink").setLevel(logging.DEBUG)


def _fail(message: str, status: int, cause: str | None = None, observed: str | None = None, log: str = "") -> NoReturn:
    from shrink.core.terminal import printable

    tail = "\n".join(f"  | {line[:300]}" for line in log.strip().splitlines()[-_LOG_LINES:])
    click.echo(printable(f"{tail}\nshrink: {message}" if tail else f"shrink: {message}"), err=True)
    if "--json" in sys.argv:
        said = {"error": message, "exit_status": status, "cause": cause, "observed": observed, "log": log[-20_000:]}
        # Ctrl-C has ended the reader of the pipe too.
        with suppress(OSError):
            click.echo(json.dumps(said))
    sys.exit(status)
