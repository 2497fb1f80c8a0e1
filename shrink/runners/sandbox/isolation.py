"""What a stranger's code can see: the system and the interpreters, read-only, the GPUs, and one folder."""

from __future__ import annotations

import copy
import glob
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from shrink.core.errors import InputError
from shrink.runners import gpus, resources
from shrink.runners.sandbox.limits import Ended, Limits, Watcher, run_limited, with_init
from shrink.runners.sandbox.policy import Policy

FOLDER = "/item"
"""Where an item's folder appears."""

_PACKAGE = Path(__file__).parents[2]
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/opt", "/sys", "/nix/store")
# Not all of /etc, where a machine keeps its secrets.
_SETTINGS = ("ld.so.*", "alternatives", "passwd", "group", "nsswitch.conf", "localtime", "os-release", "python3*")
_DEVICES = ("/dev/nvidia*", "/dev/kfd", "/dev/dri", "/dev/dxg")
_INHERITED = (
    *("LANG", "LC_ALL", "LD_LIBRARY_PATH", "LIBRARY_PATH", "CPATH", "CC", "CXX", "OMP_NUM_THREADS"),
    *("CUDA_HOME", "CUDA_PATH", "CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "ROCM_PATH", "HIP_VISIBLE_DEVICES"),
    *("TRITON_PTXAS_PATH", "TRITON_LIBCUDA_PATH", "TORCHINDUCTOR_VEC_ISA_OK"),
)
# Development builds are often installed in place, outside every prefix.
_WHERE = """
import importlib.util, json, site, sys
specs = filter(None, map(importlib.util.find_spec, ["torch", "torchgen", "functorch", "triton", "iree", "shrink"]))
packages = {spec.name: list(spec.submodule_search_locations or ()) for spec in specs}
prefixes = [sys.prefix, sys.base_prefix, sys.exec_prefix]
print(json.dumps([prefixes, sys.executable, sys.path, packages, site.getuserbase()]))
"""


@dataclass(frozen=True)
class _Interpreter:
    folders: tuple[str, ...]
    user_base: str
    finds_shrink: bool


@cache
def _interpreter(python: str) -> _Interpreter:
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(_python_path())}
    try:
        answer = subprocess.run([python, "-c", _WHERE], cwd="/", env=environment, capture_output=True, timeout=120)
        prefixes, executable, path, packages, user_base = json.loads(answer.stdout.splitlines()[-1])
    except (OSError, ValueError, IndexError, subprocess.SubprocessError) as error:
        raise InputError(f"{python} does not run as a Python interpreter") from error
    # A checkout that an in-place install put on the path may hold anything. Only its packages are needed.
    checkout = str(_PACKAGE.parent) if (_PACKAGE.parent / "pyproject.toml").exists() else None
    folders = [*prefixes, *(entry for entry in path if entry and entry != checkout)]
    folders += [folder for name, found in packages.items() for folder in found]
    folders += [*_links(python), *_links(executable)]
    return _Interpreter(tuple(folders), user_base, str(_PACKAGE) in packages.get("shrink", ()))


def folders_of(program: str) -> list[str]:
    """What an interpreter or a tool needs to run: for a tool in a `bin`, the programs and libraries of its prefix."""
    if os.path.basename(program).startswith("python"):
        return list(_without_home(_interpreter(program).folders))
    prefixes = [Path(it).parents[1] for it in _links(program) if Path(it).parent.name == "bin"]
    return [*_links(program), *(str(it / name) for it in prefixes for name in ("bin", "lib", "lib64", "pyvenv.cfg"))]


def _python_path() -> list[str]:
    return [os.path.abspath(entry) for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry]


def _links(path: str) -> Iterator[str]:
    """Each step from a link to its file."""
    yield path
    while os.path.islink(path):
        path = os.path.normpath(os.path.join(os.path.realpath(os.path.dirname(path)), os.readlink(path)))
        yield path


def _within(path: str, folders: Iterable[str]) -> bool:
    return any(Path(path).is_relative_to(folder) for folder in folders)


def _home() -> str:
    return os.path.realpath(os.path.expanduser("~"))


def _without_home(folders: Iterable[str]) -> Iterator[str]:
    """An interpreter installed straight into the home folder must not bring all of it along."""
    for folder in folders:
        if _within(_home(), [os.path.realpath(folder)]) or folder == "/tmp":
            yield from (os.path.join(folder, name) for name in ("bin", "lib", "lib64", "include", "pyvenv.cfg"))
        else:
            yield folder


@cache
def _bubblewrap() -> tuple[str, str]:
    """The program, and the options that its version knows."""
    program = shutil.which("bwrap")
    if program is None:
        raise InputError(
            "reports hold strangers' code, and there is no sandbox to run it in. "
            "Install bubblewrap (apt install bubblewrap), or give --no-sandbox if you trust the code"
        )
    return os.path.abspath(program), subprocess.run([program, "--help"], capture_output=True, text=True).stdout


@cache
def _devices() -> list[str]:
    if os.path.exists("/dev/nvidiactl") and not os.path.exists("/dev/nvidia-uvm"):
        # The driver makes this device when CUDA first starts, which it cannot do from inside.
        subprocess.run(resources.START_CUDA, capture_output=True)
    return _matches(_DEVICES)


class Isolation:
    """Made with bubblewrap. Unless the policy is `isolated`, only the limits and the short list of variables hold."""

    def __init__(self, policy: Policy, python: str | None = None) -> None:
        """`python` is the interpreter of the code under test, whose packages it must see."""
        if not (found := shutil.which(python or sys.executable)):
            raise InputError(f"the interpreter {python} does not exist")
        self.python = python = os.path.abspath(found)
        self.policy, allow_read = policy, policy.allow_read
        own, theirs = _interpreter(sys.executable), _interpreter(python)
        folders = [*_SYSTEM, *_without_home([str(_PACKAGE), *own.folders, *theirs.folders]), *allow_read]
        # Inside, shrink must learn of the same cards, or it would not take their locks.
        card_lister = list(filter(None, [shutil.which("nvidia-smi")]))
        folders += card_lister
        # Some sites keep their users' homes under /usr or /opt.
        home, asked_for = _home(), list(map(os.path.realpath, allow_read))
        is_exposed = os.path.isdir(home) and _within(os.path.dirname(home), _SYSTEM) and not _within(home, asked_for)
        self.covered = [home] if is_exposed else []
        self.readable: list[str] = []
        self._show(folders)
        search = [os.path.dirname(python), *(it for top in allow_read for it in (f"{top}/bin", top))]
        search += os.environ.get("PATH", os.defpath).split(os.pathsep)
        search = [it for it in search if os.path.isabs(it) and self.shows(it)]
        self.path = os.pathsep.join(dict.fromkeys([*search, *map(os.path.dirname, card_lister)]))
        python_path = _python_path() if own.finds_shrink else [str(_PACKAGE.parent), *_python_path()]
        self.environment = {
            "LANG": "C.UTF-8",
            **{name: os.environ[name] for name in _INHERITED if name in os.environ},
            **({"PYTHONPATH": os.pathsep.join(python_path)} if python_path else {}),
            "PYTHONUSERBASE": own.user_base,
            "PATH": self.path,
            "USER": "shrink",
            "HOME": "/tmp/home" if policy.isolated else os.path.expanduser("~"),
        }

    def showing(self, folders: Iterable[str]) -> Isolation:
        """The same, with more to read. Nothing is added to the PATH."""
        wider = copy.copy(self)
        wider.readable = list(self.readable)
        wider._show(folders)
        return wider

    def _show(self, folders: Iterable[str]) -> None:
        forms = {form for it in folders if os.path.exists(it) for form in (os.path.abspath(it), os.path.realpath(it))}
        for folder in sorted(forms, key=lambda it: (len(it), it)):
            if not self._is_readable(folder):
                self.readable.append(folder)

    def shows(self, path: str) -> bool:
        return not self.policy.isolated or (self._is_readable(path) and self._is_readable(os.path.realpath(path)))

    def _is_readable(self, path: str) -> bool:
        return _within(path, (it for it in self.readable if _within(it, self.covered) == _within(path, self.covered)))

    def run(
        self, command: Sequence[str], folder: Path, limits: Limits, watcher: Watcher, variables: Mapping[str, str] = {}
    ) -> Ended:
        wrapped = self._wrap(with_init(command, limits), folder, limits.disk)
        environment = {**self.environment, **variables}
        return run_limited(wrapped, folder, environment, limits, watcher, isolated=self.policy.isolated)

    def _wrap(self, command: Sequence[str], folder: Path, disk_bytes: int) -> list[str]:
        """The arguments that run `command` in `folder`."""
        if not self.policy.isolated:
            return list(command)
        program, known = _bubblewrap()
        size = ["--size", str(disk_bytes)] if "--size" in known else []
        arguments = [program, "--unshare-all", "--die-with-parent", "--new-session", "--as-pid-1", "--cap-drop", "ALL"]
        arguments += ["--hostname", "sandbox", "--proc", "/proc", "--dev", "/dev", *size, "--tmpfs", "/dev/shm"]
        arguments += [*size, "--tmpfs", "/tmp", "--dir", "/tmp/home"]
        for path in sorted([*self.readable, *self.covered], key=len):
            if path in self.covered:
                arguments += ["--tmpfs", path]
            elif os.path.islink(path) and os.path.isfile(path):  # Python finds its prefix through such links.
                arguments += ["--symlink", os.path.realpath(path), path]
            else:
                arguments += ["--ro-bind", path, path]
        for path in _matches(f"/etc/{name}" for name in _SETTINGS):
            arguments += [] if _within(path, self.readable) else ["--ro-bind-try", path, path]
        for path in _devices():
            arguments += ["--dev-bind", path, path]
        for lock in gpus.lock_files([*resources.installed_gpus(), *resources.visible_gpus()]):
            os.close(gpus.open_lock(lock))
            arguments += ["--ro-bind", str(lock), str(lock)]
        for path in map(str, self.policy.allow_write):
            arguments += ["--bind-try", path, path]
        arguments += ["--bind", str(folder.absolute()), FOLDER, "--chdir", FOLDER]
        for path in (*self.covered, "/dev", "/"):
            arguments += ["--remount-ro", path]
        return [*arguments, "--", *command]

    def check(self) -> None:
        """Refuse at the start, not item by item, where the kernel does not let bubblewrap work."""
        with tempfile.TemporaryDirectory(prefix="shrink-") as folder:
            command = self._wrap([sys.executable, "-S", "-c", ""], Path(folder), 1 << 20)
            trial = subprocess.run(command, env=self.environment, capture_output=True, text=True)
        if trial.returncode:
            raise InputError(
                f"the sandbox does not start here ({' '.join(trial.stderr.split())[:300]}). "
                "Allow user namespaces for bubblewrap, or give --no-sandbox if you trust the code"
            )


def _matches(patterns: Iterable[str]) -> list[str]:
    return [path for pattern in patterns for path in sorted(glob.glob(pattern))]
