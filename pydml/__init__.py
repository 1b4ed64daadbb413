"""A compiler and runtime for DML, the language of Apache SystemDS."""

__version__ = "0.1.0"
