"""The methods of `Tree` that hand it over to other languages."""

from __future__ import annotations

from id3rs._base import TreeBase


class Exporting(TreeBase):
    """Exporting."""

    __slots__ = ()
