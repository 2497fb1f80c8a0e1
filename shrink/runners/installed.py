"""Finds a program under the names that Debian gives its versions, such as `mlir-opt-19`."""

from __future__ import annotations

import glob
import os
import shutil


def versions_of(name: str, path: str) -> list[int]:
    """Newest first."""
    found = (it for folder in path.split(os.pathsep) for it in glob.glob(glob.escape(f"{folder}/{name}-") + "*"))
    return sorted({int(end) for it in found if (end := it.rpartition(f"{name}-")[2]).isdecimal()}, reverse=True)


def installed(name: str) -> list[str]:
    """The program itself if it is on the path, then its versions."""
    versions = versions_of(name, os.environ.get("PATH", os.defpath))
    return [name] * bool(shutil.which(name)) + [f"{name}-{version}" for version in versions]
