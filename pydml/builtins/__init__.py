"""The native builtins: one declaration each, and a file per family."""
