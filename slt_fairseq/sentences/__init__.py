"""Finding the sentences of an uncut recording."""
