"""The methods of `Tree` that explain and draw it."""

from __future__ import annotations

from id3rs._base import TreeBase


class Explaining(TreeBase):
    """Explaining."""

    __slots__ = ()
