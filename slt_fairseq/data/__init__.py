"""The prepared folder, read and written, and its batches."""
