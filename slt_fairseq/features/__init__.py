"""From recordings to frames of features. Libraries that are extras are imported when needed."""
