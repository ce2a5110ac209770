"""Find and name the noise in ECG and PPG recordings, in scikit-learn pipelines."""

__version__ = "0.1.0"
