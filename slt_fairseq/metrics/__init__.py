"""Quality scores, significance, and the analyses of attention and sentence embeddings."""
