"""Whole jobs, from files to results: what the command runs."""

import lazy_loader

__getattr__, __dir__, _ = lazy_loader.attach_stub(__name__, __file__)
__all__ = [
    "assess_files",
    "cluster_file",
    "describe_files",
    "hrv_files",
    "review_beats_file",
    "run_demo",
]
