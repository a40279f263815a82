"""A progress bar for long work."""

import sys
import time
from typing import Self

_DELAY_SECONDS = 1.0
_WIDTH = 30


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or (hasattr(sys.stderr, "isatty") and sys.stderr.isatty())


class Progress:
    """One line on standard error, which is cleared at the end.

    With `show=None` it appears in a terminal or a notebook, once the work has taken a second.
    """

    def __init__(self, title: str, show: bool | None) -> None:
        self._title, self._show = title, show
        self._started = time.monotonic()
        self._line = ""

    def __call__(self, share: float | None, detail: str = "") -> None:
        """Draw the share that is done, or only the time if that is unknown."""
        seconds = time.monotonic() - self._started
        if not (self._show or (self._show is None and seconds >= _DELAY_SECONDS and _is_watched())):
            return
        bar = "" if share is None else f"[{'#' * round(share * _WIDTH):<{_WIDTH}}] {share:4.0%} "
        self._draw(f"{self._title} {bar}{seconds:.0f}s {detail}".rstrip())

    def _draw(self, line: str) -> None:
        if line != self._line:
            print(f"\r{line:<{len(self._line)}}", end="" if line else "\r", file=sys.stderr, flush=True)
            self._line = line

    def __enter__(self) -> Self:
        if self._show:
            self(0.0)
        return self

    def __exit__(self, *_: object) -> None:
        self._draw("")
