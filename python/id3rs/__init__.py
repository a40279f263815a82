"""Exact, fast decision trees on raw tables: ID3, C4.5, CART and a self-tuning default."""

from id3rs._attribution import Importances, ShapValues
from id3rs._core import DataWarning, Error, OptionError, UnseenCategoryWarning, __version__
from id3rs._estimate import Estimate
from id3rs._evaluation import Evaluation, RegressionEvaluation
from id3rs._explanation import Explanation, Step
from id3rs._file import File, FileWarning
from id3rs._fit import fit
from id3rs._gains import ColumnGain, GainTable, conditional_entropy, gain_ratio, gain_table, information_gain
from id3rs._labels import entropy, gini, most_common_class, posteriors, priors
from id3rs._node import Node
from id3rs._picture import Picture
from id3rs._rules import Condition, Rule, Rules
from id3rs._tree import Tree, load
from id3rs._validation import CrossValidation, Fold, LearningCurve, cross_validate, learning_curve
from id3rs._work import NodeWork, Work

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
