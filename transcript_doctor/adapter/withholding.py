"""The ability of a `Driver` whose client keeps some messages out of its requests on purpose."""

from __future__ import annotations

from abc import ABC, abstractmethod

from ..values import Record


class WithholdsMessages(ABC):
    @abstractmethod
    def withholds(self, record: Record) -> bool:
        """Whether the client loads this message and then, by design, leaves it out of every request."""
