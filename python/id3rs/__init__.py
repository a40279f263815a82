"""Exact, fast decision trees on raw tables: ID3, C4.5, CART and a self-tuning default."""

from id3rs._core import DataWarning, Error, OptionError, UnseenCategoryWarning, __version__
from id3rs._files.file import File, FileWarning
from id3rs._results.attribution import Importances, ShapValues
from id3rs._results.evaluation import Estimate, Evaluation, RegressionEvaluation
from id3rs._results.explanation import Explanation, Step
from id3rs._results.gains import ColumnGain, GainTable, NodeWork, Work
from id3rs._results.node import Node
from id3rs._results.picture import Picture
from id3rs._results.rules import Condition, Rule, Rules
from id3rs._results.validation import CrossValidation, Fold, LearningCurve
from id3rs._training.fit import fit
from id3rs._training.measures import (
    conditional_entropy,
    entropy,
    gain_ratio,
    gain_table,
    gini,
    information_gain,
    most_common_class,
    posteriors,
    priors,
)
from id3rs._training.validation import cross_validate, learning_curve
from id3rs._tree.tree import Tree, load

__all__ = [
    "ColumnGain",
    "Condition",
    "CrossValidation",
    "DataWarning",
    "Error",
    "Estimate",
    "Evaluation",
    "Explanation",
    "File",
    "FileWarning",
    "Fold",
    "GainTable",
    "Importances",
    "LearningCurve",
    "Node",
    "NodeWork",
    "OptionError",
    "Picture",
    "RegressionEvaluation",
    "Rule",
    "Rules",
    "ShapValues",
    "Step",
    "Tree",
    "UnseenCategoryWarning",
    "Work",
    "__version__",
    "conditional_entropy",
    "cross_validate",
    "entropy",
    "fit",
    "gain_ratio",
    "gain_table",
    "gini",
    "information_gain",
    "learning_curve",
    "load",
    "most_common_class",
    "posteriors",
    "priors",
]
