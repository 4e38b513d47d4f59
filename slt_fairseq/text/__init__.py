"""Tokenisers, vocabularies and scripts."""
