"""Sorting heartbeats into classes."""

from ._baselines import ClassMeanClassifier, UpsampledClassifier
from ._classifier import BeatClassifier
from ._features import beat_features
from ._shipped import classify_beats, load_beat_classifier
from ._symbols import beat_classes

__all__ = [
    "BeatClassifier",
    "ClassMeanClassifier",
    "UpsampledClassifier",
    "beat_classes",
    "beat_features",
    "classify_beats",
    "load_beat_classifier",
]
