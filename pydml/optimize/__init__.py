"""The optimizer: one pass to a file, in the order that pipeline.py gives."""
