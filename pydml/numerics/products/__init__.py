"""Matrix products. Each is cut into pieces by its operands alone, so that no result depends on the thread count."""
