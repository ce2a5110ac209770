"""How the shipped models are fitted. `benchmarks/fit_models.py` runs it."""
