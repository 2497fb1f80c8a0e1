"""What the first run of the input was seen to do. Decisions read this, since text does not show what imports do."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Profile:
    seconds: float = 0.0
    peak_bytes: int = 0
    """Of all its processes together."""
    python_processes: int = 0
    """When there is none, nothing is known of what follows, except for `gpu_processes` and `reads_stdin`."""
    libraries: frozenset[str] = frozenset()
    """Those of torch, triton and numpy that it imported."""
    sets_up_libraries: bool = False
    """Whether it changed its environment before it imported torch or Triton."""
    graphs: int = 0
    """Frames that Dynamo began to trace, and graphs that Inductor began to lower."""
    kernels: int = 0
    """Triton kernels that it began to compile."""
    launches: int = 0
    """Of Triton kernels, by `kernel[grid]`. Counts end at a thousand for each process."""
    gpu_processes: int = 0
    devices: frozenset[int] = frozenset()
    """The GPUs that torch used, by their numbers among the visible ones."""
    files_read: frozenset[str] = frozenset()
    """Absolute paths, without those of the Python installation and the system."""
    reads_stdin: bool = False

    @property
    def uses_a_compiler(self) -> bool:
        return self.graphs + self.kernels + self.launches > 0

    @property
    def uses_several_gpus(self) -> bool:
        """Or picks one by itself."""
        return self.gpu_processes > 1 or bool(self.devices - {0})
