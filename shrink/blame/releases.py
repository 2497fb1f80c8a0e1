"""Runs a result on published releases of its compiler, and with other programs that the user has."""

from __future__ import annotations

import os
import re
import shutil
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version
from tqdm import tqdm

from shrink.blame import cache, release_verdict
from shrink.blame.environments import CONDA_PACKAGES, Release, environment_of, names_of, releases_of
from shrink.blame.installers import Micromamba, Unavailable, Uv, interpreter
from shrink.blame.release_commands import TOOLS, lacks_assertions, tool_version, with_release
from shrink.blame.release_search import bounds, next_release
from shrink.core.blame import Effect, ReleaseRow, Releases
from shrink.core.command import plain_name
from shrink.core.errors import InputError
from shrink.core.options import Options
from shrink.engine.ablation import Ablation
from shrink.interesting.against import Program, programs, with_program
from shrink.interesting.failures import Kind
from shrink.runners import gpus
from shrink.runners.executor import OutOfTime

# This many series on each side of the user's are tried one by one. A release of torch is gigabytes.
_NEARBY, _NEARBY_TORCH = 6, 2
# PyTorch's nightly builds bring Triton under these names.
_INSTALLED_AS = {"triton": ("pytorch-triton", "pytorch-triton-rocm", "triton-rocm")}
_PUBLISHED_BUILD = re.compile(r"cpu|cu\d+|rocm[\d.]+|xpu")
_Task = Callable[[], object]


def check_options(options: Options) -> None:
    """Before the reduction, so that a slip is not found out only after it."""
    for text in options.releases:
        (Micromamba if _requirement(text).name in CONDA_PACKAGES else Uv).find()
    if options.releases and options.ray:
        raise InputError("--releases does not go with --ray, whose machines do not have the environments")
    for program in options.against:
        _path_of(program)
    if options.releases:
        # Now, since an overlay in which a run has once missed this folder would never see it.
        try:
            cache.environments_folder().mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot make {cache.folder()}: {error.strerror}. Set XDG_CACHE_HOME.") from error


def on_releases(ablation: Ablation, python: str) -> tuple[Releases, ...]:
    """For `--releases` and `--against`. `python` is what that word means in the case's command."""
    session = ablation.session
    options, executor = session.options, session.executor
    if not (options.releases or options.against):
        return ()
    trials = _Trials(ablation, python)
    # For a pair of runs, --against names the second one.
    against = _Against(trials, () if executor.pair else options.against)
    searches = [_Search(trials, _requirement(text)) for text in dict.fromkeys(options.releases)]
    executor.start_budget()
    try:
        with cache.in_use() if searches else nullcontext():
            trials.side_by_side([*against.tasks(), *(it.begin for it in searches)])
            trials.side_by_side([task for it in searches for task in it.tasks()])
    except OutOfTime:
        session.note("The budget ended before all releases were tried, so their bounds may be wider than need be.")
    finally:
        executor.lift_budget()
    found = [*(it.result() for it in searches), against.result()]
    return tuple(it for it in found if it.rows)


class _Trials:
    """Runs of the result under other commands."""

    def __init__(self, ablation: Ablation, python: str) -> None:
        self.ablation, self.session, self.case, self.python = ablation, ablation.session, ablation.case, python
        # The stand-in GPU runs only in a fork, whose imports were not observed.
        self.profile = None if self.case.target else self.case.profile
        self.programs = self.programs_of(self.case.command)
        self.interpreter = next((it.python for it in self.programs if it.python), python)

    def programs_of(self, command: str) -> list[Program]:
        return [it for some in programs(command, self.python) for it in some]

    def judge(self, command: str | None) -> tuple[Effect, str]:
        if command is None:
            return Effect.UNKNOWN, "it has none of the command's programs"
        effect, detail = release_verdict.judge(self.ablation, replace(self.case, command=command))
        if effect is Effect.PASSES and self.session.failure.kind is Kind.ASSERTION:
            own = {it.path for it in self.programs}
            if any(lacks_assertions(it.path) for it in self.programs_of(command) if it.path not in own):
                return Effect.UNKNOWN, "it passes, but it was built without assertions"
        return effect, detail

    def side_by_side(self, tasks: Sequence[_Task]) -> None:
        executor = self.session.executor
        on_gpu = executor.on_gpu(self.case) or gpus.may_run_on_gpu(self.case)
        with ThreadPoolExecutor(1 if on_gpu else executor.slots) as pool:
            try:
                list(pool.map(lambda task: task(), tasks))
            except BaseException:
                executor.stop()
                raise

    def installed(self, package: str, python: str) -> Release | None:
        packages = interpreter(python).packages
        for name in (*reversed(names_of(package)), *_INSTALLED_AS.get(package, ())):
            if version := _comparable(packages.get(name)):
                return Release(name if name in names_of(package) else package, version)
        return None


class _Search:
    """Over the published releases of one package."""

    def __init__(self, trials: _Trials, wanted: Requirement) -> None:
        self.trials, self.session, self.wanted, self.package = trials, trials.session, wanted, wanted.name
        self.own: Release | None = None
        self.own_is_published = False
        self.earlier: list[Release] = []
        self.later: list[Release] = []
        self.effects: dict[Release, Effect] = {}
        self.details: dict[Release, str] = {}

    def begin(self) -> None:
        try:
            own, published = self._own_release(), self._published()
        except (Unavailable, OSError) as error:
            self.session.note(f"No release of {self.package} was tried: {error}")
            return
        same = next((it for it in published if it.order == own.order), None)
        # conda-forge's build is not the user's. If only one of them fails, versions do not explain the failure.
        if same and self.package in CONDA_PACKAGES and self._try(same) is Effect.PASSES:
            self.session.note(f"conda-forge's {same} passes and yours fails, so other releases would tell nothing.")
            return
        if self.package == "triton" and self.trials.case.suffix != ".py":
            self.session.note("Triton's IR changes between releases. A Python reproducer tells more of them apart.")
        self.own, self.own_is_published = own, same is not None
        self.earlier = [it for it in reversed(published) if it.order < own.order]
        self.later = [it for it in published if it.order > own.order]

    def tasks(self) -> list[_Task]:
        return [self._look_ahead, partial(self._walk, self.earlier)]

    def result(self) -> Releases:
        rows = {it: ReleaseRow(it.version, effect, self.details[it]) for it, effect in self.effects.items()}
        found: tuple[str | None, ...] = (None, None, None)
        if self.own and self.effects:
            found = bounds(self.own.version, self.earlier, self.later, self.effects)
            if set(self.effects.values()) - {Effect.UNKNOWN} == {Effect.PASSES} and not self.own_is_published:
                self.session.note(f"No published {self.package} that was tried fails. Your build may be the cause.")
            rows[self.own] = ReleaseRow(self.own.version, Effect.FAILS, "yours")
        ordered = tuple(rows[it] for it in sorted(rows, key=lambda it: it.order))
        return Releases(self.package, found[0], found[1], found[2], ordered)

    def _own_release(self) -> Release:
        package, trials, profile = self.package, self.trials, self.trials.profile
        if package in TOOLS:
            tool = next((it.path for it in trials.programs if TOOLS[package].fullmatch(it.name)), None)
            if tool and (version := tool_version(tool)):
                return Release(package, version)
            raise Unavailable(f"{tool} does not say its version" if tool else "the command runs none of its tools")
        if not (own := trials.installed(package, trials.interpreter)):
            raise Unavailable(f"it is not installed for {trials.interpreter}")
        if profile and package in ("torch", "triton") and profile.python_processes and package not in profile.libraries:
            raise Unavailable("the reproducer does not import it")
        if profile and not profile.python_processes and not any(it.python for it in trials.programs):
            raise Unavailable("the command runs no Python, and so none of its programs")
        return own

    def _published(self) -> list[Release]:
        found = releases_of(self.package, self.trials.interpreter, self.session.executor.check_time)
        if self.wanted.specifier:
            found = [it for it in found if it.package == self.package and it.version in self.wanted.specifier]
        if not found:
            raise Unavailable(f"the index has no build of {self.wanted} for this machine and interpreter")
        return found

    def _walk(self, side: Sequence[Release]) -> None:
        while release := next_release(side, self.effects, _NEARBY_TORCH if self.package == "torch" else _NEARBY):
            self._try(release)

    def _look_ahead(self) -> None:
        """The newest is always tried, since that is the one to upgrade to."""
        self._walk(self.later)
        if not self.later or (newest := self.later[-1]) in self.effects:
            return
        was_fixed = any(self.effects.get(it) is Effect.PASSES for it in self.later)
        if self._try(newest) is Effect.FAILS and was_fixed:
            self.session.note(f"The failure is back in {newest}.")
        self._walk(self.later)

    def _try(self, release: Release) -> Effect:
        trials = self.trials
        self.session.working_on(f"trying {release}")
        try:
            environment = environment_of(release, trials.interpreter, self._say, self.session.executor.check_time)
        except (Unavailable, OSError) as error:
            effect, detail = Effect.UNKNOWN, self.session.executor.secrets.mask(f"it does not install: {error}")
        else:
            # A pair's second command gets the first's variables, and its own interpreter must not load the release.
            on_path = self.session.executor.pair is None
            command = with_release(trials.case.command, trials.python, self.package, environment, on_path=on_path)
            effect, detail = trials.judge(command)
        self.effects[release], self.details[release] = effect, detail
        self._say(f"{release}: {effect.value}")
        return effect

    def _say(self, text: str) -> None:
        """To the terminal only: a note would go into the report too."""
        if self.session.options.progress:
            tqdm.write(text, file=sys.stderr)


class _Against:
    """Programs that the user has. Those that say their versions bound the failure as releases do."""

    def __init__(self, trials: _Trials, named: Sequence[str]) -> None:
        self.trials, self.named = trials, list(dict.fromkeys(named))
        self.rows: dict[str, ReleaseRow] = {}
        self.effects: dict[Release, Effect] = {}
        self.tool = next(
            (it for it in trials.programs if it.name != "python" and it.name in map(plain_name, named)), None
        )
        profile = trials.profile
        is_triton = trials.case.target or (profile and not profile.graphs and "triton" in profile.libraries)
        library = "triton" if is_triton else "torch" if profile and "torch" in profile.libraries else "programs"
        self.package = self.tool.name if self.tool else library

    def tasks(self) -> list[_Task]:
        return [partial(self._try, it) for it in self.named]

    def result(self) -> Releases:
        rows = tuple(self.rows[it] for it in self.named if it in self.rows)
        own = self._release(self.tool.path if self.tool else self.trials.interpreter) if self.effects else None
        if not own:
            return Releases(self.package, rows=rows)
        known = sorted(self.effects, key=lambda it: it.order)
        earlier = [it for it in reversed(known) if it.order < own.order]
        later = [it for it in known if it.order > own.order]
        return Releases(self.package, *bounds(own.version, earlier, later, self.effects), rows)

    def _try(self, program: str) -> None:
        trials, path = self.trials, _path_of(program)
        trials.session.working_on(f"trying {program}")
        command = with_program(trials.case.command, trials.python, path)
        effect, detail = trials.judge(command) if command else (Effect.UNKNOWN, "the command runs no program like it")
        if command and (release := self._release(path)):
            # Two builds of one version that disagree bound nothing.
            self.effects[release] = effect if self.effects.get(release, effect) is effect else Effect.UNKNOWN
            detail = "; ".join(filter(None, [str(release), detail]))
        self.rows[program] = ReleaseRow(program, effect, detail)

    def _release(self, path: str) -> Release | None:
        if self.tool:
            version = tool_version(path) if plain_name(path) == self.package else None
            return Release(self.package, version) if version else None
        with suppress(Unavailable):
            return self.trials.installed(self.package, path) if plain_name(path) == "python" else None
        return None


def _requirement(text: str) -> Requirement:
    with suppress(InvalidRequirement):
        wanted = Requirement(text)
        if not (wanted.url or wanted.marker or wanted.extras):
            wanted.name = canonicalize_name(wanted.name)
            return wanted
    raise InputError(f"--releases {text!r} is not a package, or one with a range such as 'torch>=2.9'")


def _path_of(program: str) -> str:
    if not (found := shutil.which(program)):
        raise InputError(f"--against {program}: no such program")
    return os.path.abspath(found)


def _comparable(version: str | None) -> str | None:
    """`2.13.0+cpu` is the release 2.13.0, but `3.6.0+git1a2b3c` is a build from after it."""
    try:
        parsed = Version(version or "")
    except InvalidVersion:
        return None
    return parsed.public if _PUBLISHED_BUILD.fullmatch(parsed.local or "") else str(parsed)
