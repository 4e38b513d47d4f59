"""The papers' optimiser and schedule."""
