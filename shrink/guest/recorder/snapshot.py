"""A snapshot: the live values that a call needs, and the code behind them, as numbered nodes in JSON.

Code in a node refers to node 7 as `$7`. Each node has one of these keys:

- `code`: an expression. `steps` are statements that complete the value, and `name` asks for a variable.
- `variable`: the node that a global or a closure's cell holds. `rebound` says that some function assigns to it.
- `source`: statements that define `name`, with the nodes of their `globals`, and the `locals` that they bind.
  A whole script has an `opening` too, which goes before all else.
- `module`: with `members`, a module whose code is taken. Otherwise an import of it, or of its `attribute`.
- `text`, `tensor` or `array`: data, for which a script may use made-up values.

An attribute, a method or a module's member is taken only once some code that was taken has its name as a word.
"""

from __future__ import annotations

import contextlib
import functools
import types
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from . import sources

Node = dict[str, Any]
OWN_NAME = "_this_node"
"""What a `source` defines. Its real name may mean something else inside it, as a method's does."""
# Values are taken nearest first, so what these limits leave out is least likely to be needed.
_MOST_NODES = 20_000


class Snapshot:
    def __init__(
        self, describe: Callable[[Snapshot, Any, Node], None], ran: set[types.CodeType], room: int | None
    ) -> None:
        """`room` is for a library's functions besides those that `ran`. With None, libraries are imported."""
        self.describe, self.ran = describe, ran
        self.origins = ("project",) if room is None else ("project", "library")
        self.nodes: list[Node] = []
        self.files: set[str] = set()
        """Those that code was taken from."""
        self.imports_libraries = False
        """Whether it has met a library whose code it does not take."""
        self.variants: list[list[str]] = []
        """Other statements that make the call from the same nodes, and are likelier to fail."""
        self._room = room or 0
        self.with_constructor: set[type] = set()
        """Only a class that code may call needs one. An instance that is there already is given its state."""
        self.messages: dict[tuple[str, int], str] = {}
        """For the `assert` at a file's line, the message that a test runner has made up for it."""
        self.left_out: set[types.CodeType] = set()
        """Methods that a class does without, since the call is of a part of them."""
        self.at_end: list[Callable[[], object]] = []
        self._known: dict[object, tuple[int, object]] = {}
        self._queue: deque[Callable[[], object]] = deque()
        self._words: set[object] = {""}
        self._waiting: dict[object, list[Callable[[], object]]] = defaultdict(list)

    @property
    def lacks_room(self) -> bool:
        return self._room < 0

    def takes(self, namespace: Mapping[str, Any]) -> bool:
        """Whether the module with these globals gives its code, rather than being imported."""
        origin = sources.origin(namespace)
        self.imports_libraries |= origin == "library" and origin not in self.origins
        return origin in self.origins

    def new(self, node: Node) -> int:
        self.nodes.append(node)
        return len(self.nodes) - 1

    def once(self, key: object, owner: object, fill: Callable[[Node], object], name: str = "") -> int:
        """The node for a key, filled in later. The `owner` is kept alive, so that its `id` can be in the key."""
        if key not in self._known:
            node: Node = {"hint": name}
            self._known[key] = (self.new(node), owner)
            self.later(functools.partial(fill, node))
        return self._known[key][0]

    def add(self, value: Any, name: str = "") -> int:
        """`name` is that of the variable, attribute or key which holds it."""
        if isinstance(value, type):
            self.saw(value.__mro__)
        return self.mention(value, name)

    def mention(self, value: Any, name: str = "") -> int:
        """Like `add`, but a class is only a base or the type of an instance."""
        # Equal constants are often one object, which must not tie their variables together.
        key = object() if value is None or type(value) in (bool, int, float, str, bytes, tuple) else id(value)
        return self.once(key, value, functools.partial(self.describe, self, value), name)

    def ref(self, value: Any, name: str = "") -> str:
        return f"${self.add(value, name)}"

    def arguments(self, arguments: Iterable[Any], keywords: Mapping[str, Any]) -> str:
        named = [
            f"{key}={self.ref(value, key)}" if key.isidentifier() else f"**{self.ref({key: value})}"
            for key, value in keywords.items()
        ]
        return ", ".join([*map(self.ref, arguments), *named])

    def saw(self, words: Iterable[object]) -> None:
        """A class counts as a word once code may call it."""
        for word in sorted(set(words) - self._words, key=str):
            self._words.add(word)
            self._queue.extend(self._waiting.pop(word, ()))

    def on_word(self, words: Iterable[object], action: Callable[[], object]) -> None:
        """Acts once, when the first of the words is seen."""
        action = functools.lru_cache(maxsize=None)(action)
        for word in words:
            (self._queue if word in self._words else self._waiting[word]).append(action)

    def later(self, action: Callable[[], object]) -> None:
        self._queue.append(action)

    def finish(self, statements: list[str]) -> dict[str, Any]:
        """A value that cannot be described is left as an empty node. A replay shows whether it was needed."""
        while self._queue and len(self.nodes) < _MOST_NODES:
            with contextlib.suppress(Exception):
                self._queue.popleft()()
        for action in self.at_end:
            action()
        return {
            "nodes": self.nodes,
            "statements": statements,
            "variants": self.variants,
            "files": sorted(self.files),
            "imports_libraries": self.imports_libraries,
        }

    def _has_run(self, code: types.CodeType) -> bool:
        """A decorator has, if its wrapper has."""
        return code in self.ran or any(self._has_run(it) for it in code.co_consts if isinstance(it, types.CodeType))

    def make_room(self, function: Any) -> None:
        """For a function, which may be decorated. Raises when there is none left."""
        layers = [it for it in sources.layers(function) if isinstance(it, types.FunctionType)]
        origins = {it.__code__: sources.origin(it.__globals__) for it in layers}
        if "library" in origins.values() and not any(origins[it] and self._has_run(it) for it in origins):
            self._room -= 1
            if self.lacks_room:
                raise OverflowError
