"""The memory in which a session's tables may keep what they have parsed."""

import threading
from dataclasses import dataclass


class Allowance:
    def __init__(self, size: int) -> None:
        self.left = size
        # Reentrant, since a collection can end a lease at any moment.
        self.lock = threading.RLock()

    def lease(self, size: int) -> "Lease | None":
        """None if so many bytes are not left."""
        with self.lock:
            if size > self.left:
                return None
            self.left -= size
        return Lease(self, size)


@dataclass(frozen=True, slots=True)
class Lease:
    """Some bytes of an allowance, for as long as this lives."""

    allowance: Allowance
    size: int

    def __del__(self) -> None:
        with self.allowance.lock:
            self.allowance.left += self.size
