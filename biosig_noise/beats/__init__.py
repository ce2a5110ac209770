"""Heartbeats: find them, group them by shape, and classify them."""

from ._detect import detect_beats
from ._peaks import check_peaks as check_peaks
from ._review import BeatReview, review_beats
from ._segmenter import BeatSegmenter
from ._times import time_peaks as time_peaks
from .classes import (
    BeatClassifier,
    ClassMeanClassifier,
    UpsampledClassifier,
    beat_classes,
    beat_features,
    classify_beats,
    load_beat_classifier,
)
from .classes import classes_and_p_steadiness as classes_and_p_steadiness
from .classes import write_classifier as write_classifier
from .groups import BeatClusterer, Success, cluster_beats, success_score

__all__ = [
    "BeatClassifier",
    "BeatClusterer",
    "BeatReview",
    "BeatSegmenter",
    "ClassMeanClassifier",
    "Success",
    "UpsampledClassifier",
    "beat_classes",
    "beat_features",
    "classify_beats",
    "cluster_beats",
    "detect_beats",
    "load_beat_classifier",
    "review_beats",
    "success_score",
]
