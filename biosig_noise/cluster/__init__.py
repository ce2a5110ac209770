"""Clustering windows, and naming the clusters."""

from ._clusterer import NoiseClusterer

__all__ = ["NoiseClusterer"]
