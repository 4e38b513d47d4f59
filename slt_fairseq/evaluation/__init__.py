"""Measuring a checkpoint on labelled clips."""
