"""What LAPACK leaves to do for the decompositions: exact elimination, and SystemDS's choice of signs."""
