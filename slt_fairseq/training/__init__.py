"""`slt train`: from a prepared folder to a finished model, with no settings."""

from slt_fairseq.training.pipeline import train

__all__ = ["train"]
