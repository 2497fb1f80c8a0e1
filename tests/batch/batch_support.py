"""What the batch tests share."""

import json
import os
import subprocess
import sys
import time
from functools import cache
from pathlib import Path

import pytest

from shrink.core.errors import InputError
from shrink.runners.sandbox.isolation import Isolation
from shrink.runners.sandbox.policy import Policy


@cache
def why_no_sandbox():
    try:
        Isolation(Policy(isolated=True)).check()
    except InputError as error:
        return str(error)
    return ""


needs_sandbox = pytest.mark.skipif(bool(why_no_sandbox()), reason=f"bubblewrap: {why_no_sandbox()}")


def report(code, error=None):
    log = f"\nIt fails with\n```\nTraceback (most recent call last):\n{error}\n```\n" if error else ""
    return f"To reproduce:\n```python\n{code}\n```\n{log}"


def write(folder, files):
    folder.mkdir(exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder


def command(*arguments):
    return [sys.executable, "-m", "shrink", "batch", *map(str, arguments), "--json"]


def batch(*arguments, **options):
    """The items by the name of their source."""
    done = subprocess.run(command(*arguments), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return {Path(item["source"]).name: item for item in json.loads(done.stdout)["items"]}


def processes_naming(text):
    found = []
    for name in filter(str.isdigit, os.listdir("/proc")):
        try:
            if text.encode() in Path(f"/proc/{name}/cmdline").read_bytes():
                found.append(int(name))
        except OSError:
            continue
    return found


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
