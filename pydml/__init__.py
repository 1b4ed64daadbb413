"""A compiler and runtime for DML, the language of Apache SystemDS.

out, mask = pydml.call("dropout::forward", X, 0.5, 42)
affine = pydml.load("nn/layers/affine.dml")
result = pydml.run(text="s = sum(X)", inputs={"X": X}, outputs=["s"])
"""

from typing import TYPE_CHECKING, Any

from pydml.runtime.errors import DMLError

if TYPE_CHECKING:
    from pydml.api import call, capture, load, run

__all__ = ["DMLError", "call", "capture", "load", "run"]
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    # The command line sets up BLAS before NumPy is imported, so importing this package must not import that.
    if name not in __all__:
        raise AttributeError(f"module 'pydml' has no attribute {name!r}")
    from pydml import api

    globals()[name] = getattr(api, name)
    return globals()[name]


def load_ipython_extension(shell: Any) -> None:
    """What `%load_ext pydml` calls."""
    from pydml.interactive.notebook import DMLMagics

    shell.register_magics(DMLMagics)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
