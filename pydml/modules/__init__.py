"""Finding DML files, and the functions in them."""
