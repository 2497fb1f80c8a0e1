"""Where the user's command runs, and where it finds its file."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Site:
    folder: Path
    """The working folder, as a real path."""
    file: Path
    """As the command names it: absolute, or relative to the folder."""

    @property
    def real_file(self) -> Path:
        return (self.folder / self.file).resolve()

    @property
    def folders(self) -> tuple[Path, ...]:
        """Those in which a job's own files are put."""
        return tuple(dict.fromkeys([self.folder, self.real_file.parent, (self.folder / self.file.parent).resolve()]))

    def for_name(self, name: str) -> Site:
        """A capture's file has a name of its own, and stands beside the input."""
        return Site(self.folder, self.file.with_name(name))

    def below(self, root: Path) -> Site:
        """The same site in a copy of the file system."""
        return Site(below(root, self.folder), below(root, self.file) if self.file.is_absolute() else self.file)


def below(root: Path, path: Path) -> Path:
    return root / path.relative_to("/")
