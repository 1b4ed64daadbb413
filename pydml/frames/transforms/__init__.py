"""Feature transforms: from a frame and a spec to a matrix, and back."""
