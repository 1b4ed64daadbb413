"""Operations on frames. PyArrow is imported with them, so builtins import them only when called."""
