"""For a script whose handlers say `except shrink_caught(TYPE)`: writes down the errors that they catch."""

from __future__ import annotations

import builtins
import json
import sys
import traceback
from typing import Any

from ..recorder import rewording

FILE, FUNCTION = "caught", "shrink_caught"


def install() -> None:
    log = open(FILE, "w", buffering=1)  # noqa: SIM115
    seen: set[object] = set()

    def caught(types: Any) -> Any:
        error, handler = sys.exc_info()[1], sys._getframe(1)
        if isinstance(error, Exception) and isinstance(error, types) and handler.f_lineno not in seen:
            seen.add(handler.f_lineno)
            file = handler.f_code.co_filename
            record = {
                "lines": [line for frame, line in traceback.walk_stack(handler) if frame.f_code.co_filename == file],
                "is_compilers": rewording.is_from_compiler(error),
                "words": rewording.words_of(error),
                "traceback": "".join(traceback.format_exception(*sys.exc_info())),
            }
            print(json.dumps(record), file=log)
        return types

    vars(builtins)[FUNCTION] = caught
