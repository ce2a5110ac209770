"""The one place for checks of parameters, shapes and models, and for their messages."""

import lazy_loader

__getattr__, __dir__, _ = lazy_loader.attach_stub(__name__, __file__)
