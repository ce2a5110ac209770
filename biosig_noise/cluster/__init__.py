"""Clustering windows, and naming the clusters."""

from ._clusterer import NoiseClusterer
from ._extent import Extent as Extent
from ._kmeans import kmeans as kmeans
from ._neighbours import NeighbourTree as NeighbourTree
from ._partition import METHODS as METHODS
from ._partition import Partition as Partition
from ._partition import group_means as group_means
from ._partition import with_members as with_members
from ._sketch import Sketch as Sketch
from ._ward import ward_groups as ward_groups

__all__ = ["NoiseClusterer"]
