"""The numerical methods behind the builtins: kernels, and the choice of a method from shapes and sparsity."""
