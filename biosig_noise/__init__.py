"""Find and name the noise in ECG and PPG recordings, in scikit-learn pipelines.

Each name is imported at its first use. They are listed in `__init__.pyi`.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
