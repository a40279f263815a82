"""What `Tree.rules` returns."""

import sys
from collections.abc import Iterator, Sequence
from typing import Any, Self, overload

from id3rs import _core
from id3rs._results.report import Report, as_frame, format_table

_RULES_PER_PART = 20_000
_MAX_PRINTED = 500
FACTS = ("node", "conditions", "prediction", "support", "confidence", "lift")


def _rules_of(model: _core.Model) -> _core.explain.Rules:
    """Work out the rules of a model. Pickles name this function."""
    return _core.explain.Rules(model)


class Condition(str):
    """All that a rule asks of one column: text such as "3 < x <= 7", with its parts as attributes.

    The attributes are exact for any row. The text is silent on unseen categories, and on missing
    values in a column where no test of the tree met one.

    Attributes
    ----------
    feature
        The column's name.
    low, high
        A number or a time passes if `low < x <= high`. None is no bound.
    categories
        Unless None, the only known values that pass.
    excluded
        Unless None, the only categories that fail. Those never seen in training pass.
    missing
        Whether a missing value passes. One that is blended does not.
    """

    feature: str
    low: Any
    high: Any
    categories: list[Any] | None
    excluded: list[Any] | None
    missing: bool

    @classmethod
    def _of(cls, facts: tuple[str, str, Any, Any, list[Any] | None, list[Any] | None, bool]) -> Self:
        self = cls(facts[0])
        _, self.feature, self.low, self.high, self.categories, self.excluded, self.missing = facts
        return self


class Rule(Report):
    """The rows that reach one leaf, and what the tree says of them.

    Attributes
    ----------
    node
        The leaf's id, as `Tree.apply` gives it.
    premise
        The conditions, joined by "and".
    prediction
        The label or value.
    support
        The training rows that reached the leaf, without class weights.
    confidence
        The share of those rows that have the predicted label; None in regression.
    lift
        The confidence over that label's share of all training rows; None in regression.
    """

    def __init__(self, rules: _core.explain.Rules, index: int) -> None:
        self._rules, self._index = rules, index
        self.node, self.premise, self.prediction, self.support, self.confidence, self.lift = rules.facts(index)

    @property
    def conditions(self) -> list[Condition]:
        """One condition for each column on the path, in the order of their first tests."""
        return [Condition._of(facts) for facts in self._rules.conditions(self._index)]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Rule) and self._rules.facts(self._index) == other._rules.facts(other._index)

    def __hash__(self) -> int:
        return hash(self.premise)

    def __str__(self) -> str:
        return self._rules.line(self._index)


class Rules(Report, Sequence[Rule]):
    """One rule for each leaf, in the order in which the tree prints them."""

    def __init__(self, model: _core.Model) -> None:
        self._rules = _rules_of(model)
        self._indexes = range(model.n_leaves)
        self._columns = FACTS[:4] if model.classes is None else FACTS

    def __len__(self) -> int:
        return len(self._indexes)

    def __iter__(self) -> Iterator[Rule]:
        return (Rule(self._rules, index) for index in self._indexes)

    @overload
    def __getitem__(self, key: int) -> Rule: ...
    @overload
    def __getitem__(self, key: slice) -> list[Rule]: ...
    def __getitem__(self, key: int | slice) -> Rule | list[Rule]:
        if isinstance(key, slice):
            return [Rule(self._rules, index) for index in self._indexes[key]]
        return Rule(self._rules, self._indexes[key])

    def to_text(self) -> str:
        """Return every rule on a line of its own. Printing shows only the first 500."""
        return self._rules.to_text()

    def to_frame(self) -> Any:
        """Return a pandas frame with a row for each rule, whose `node` joins it to `Tree.apply`."""
        # pandas cannot be interrupted while it builds a frame, so a long one is made in parts.
        parts = []
        for start in self._indexes[::_RULES_PER_PART]:
            columns = zip(*map(self._rules.facts, self._indexes[start : start + _RULES_PER_PART]), strict=True)
            parts.append(as_frame(dict(zip(self._columns, columns, strict=False))))
        return sys.modules["pandas"].concat(parts, ignore_index=True)

    def __str__(self) -> str:
        header, rules = self._columns[2:], self[:_MAX_PRINTED]
        are_whole = all(rule.support.is_integer() for rule in rules)
        rows = [(r.prediction, int(r.support) if are_whole else r.support, r.confidence, r.lift) for r in rules]
        lines = [(*row[: len(header)], rule.premise) for row, rule in zip(rows, rules, strict=True)]
        table = format_table([*header, "conditions"], lines)
        if len(self) > _MAX_PRINTED:
            table += f"\n... showing {_MAX_PRINTED} of {len(self)} rules; to_text() and to_frame() give all"
        return table
