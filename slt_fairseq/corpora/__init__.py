"""One reader a label format; splits and leak checks."""
