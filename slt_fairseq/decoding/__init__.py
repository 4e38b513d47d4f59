"""Searching for translations, offline and while frames arrive."""
