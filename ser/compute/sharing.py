"""Where long work lets others at the cores, when a server runs several jobs at once."""

from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from typing import Any, Protocol


class Share(Protocol):
    """One job's part of the cores. Either call raises once nobody waits for the job."""

    def give_way(self) -> None: ...

    def map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]: ...


current_share: ContextVar[Share | None] = ContextVar("share", default=None)


def give_way() -> None:
    """Call it every so often in a long loop. Outside a server it does nothing."""
    if share := current_share.get():
        share.give_way()
