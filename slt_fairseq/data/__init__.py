"""Prepared folders, tokenisers and the readers of other formats."""
