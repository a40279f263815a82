"""The methods of `Tree` that score streams and files."""

from __future__ import annotations

from id3rs._base import TreeBase


class Streaming(TreeBase):
    """Streaming."""

    __slots__ = ()
