"""Scores of predictions against labels."""

from ._evaluation import Evaluation, evaluate, evaluate_labels
from ._scorer import label_scorer

__all__ = ["Evaluation", "evaluate", "evaluate_labels", "label_scorer"]
