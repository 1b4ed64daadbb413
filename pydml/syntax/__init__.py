"""Text to syntax tree. Lark stays inside this package."""
