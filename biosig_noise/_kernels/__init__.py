"""Compiled loops on plain arrays. Callers validate; nothing here does."""
