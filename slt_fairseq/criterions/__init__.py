"""The losses that `--criterion` names."""
