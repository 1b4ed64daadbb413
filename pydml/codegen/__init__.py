"""IR to Python bytecode."""
