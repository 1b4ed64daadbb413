"""Values, threads, kernels and errors. Nothing here knows of the compiler."""
