"""Errors, safe files, option helpers and the registry."""
