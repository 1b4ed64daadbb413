"""Working in DML a piece at a time: the REPL, Jupyter cells and help."""
