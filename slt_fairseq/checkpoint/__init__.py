"""Reading and writing checkpoints, without fairseq."""
