"""Random matrices and samples that repeat SystemDS's seeded streams."""
