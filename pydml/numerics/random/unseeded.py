"""NumPy's generator, for draws that need not repeat SystemDS's."""

import threading

import numpy as np

_ODD_INCREMENT = 0x9E3779B97F4A7C15F39CC0605CEDC835

_local = threading.local()


def generator_from(seed: int) -> np.random.Generator:
    """This thread's generator, restarted from a well-mixed seed. Making a new one costs ten times as much."""
    try:
        generator: np.random.Generator = _local.generator
    except AttributeError:
        generator = _local.generator = np.random.Generator(np.random.PCG64(0))
    generator.bit_generator.state = {
        "bit_generator": "PCG64",
        "state": {"state": seed * _ODD_INCREMENT % 2**128, "inc": _ODD_INCREMENT},
        "has_uint32": 0,
        "uinteger": 0,
    }
    return generator
