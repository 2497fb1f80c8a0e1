"""Keeps the start and the end of a stream of any length."""

from __future__ import annotations

from collections import deque

_KEPT_BYTES = 1 << 19


class Clipped:
    def __init__(self) -> None:
        self.head = bytearray()
        self.tail: deque[bytes] = deque()
        self.tail_size = 0
        self.gap = b""

    def add(self, data: bytes) -> None:
        if len(self.head) < _KEPT_BYTES:
            self.head += data
            return
        self.tail.append(data)
        self.tail_size += len(data)
        while self.tail_size > _KEPT_BYTES:
            self.tail_size -= len(self.tail.popleft())
            self.gap = b"\n[...]\n"

    def text(self) -> str:
        return (self.head + self.gap + b"".join(self.tail.copy())).decode(errors="replace")
