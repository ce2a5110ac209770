"""Find and name the noise in ECG and PPG recordings, in scikit-learn pipelines.

Each name is imported at its first use. They are listed in `__init__.pyi`.
"""

import pkgutil

import lazy_loader

__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
# `import *` must not hide the standard `io`, or load matplotlib.
_modules = {module.name for module in pkgutil.iter_modules(__path__)} - {"datasets"}
__all__ = [name for name in _names if name not in {*_modules, "__version__"}]
