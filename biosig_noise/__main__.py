"""Run the command as ``python -m biosig_noise``."""

from .cli import main

raise SystemExit(main())
