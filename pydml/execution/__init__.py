"""What compiled programs need as they run: linking, fused kernels, parallel loops and locating errors."""
