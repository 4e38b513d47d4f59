"""The front end for key points: which to read, what to measure, and how to vary them."""
