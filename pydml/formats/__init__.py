"""Reading and writing data: a file per format."""
