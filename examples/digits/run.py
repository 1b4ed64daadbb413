"""Trains a small network with dropout on handwritten digits, and prints its test accuracy.

    python examples/digits/run.py [NAME=VALUE ...]     for example: keep=1 epochs=10

The data is the test set of "Optical Recognition of Handwritten Digits" by E. Alpaydin and C. Kaynak (UCI Machine
Learning Repository, 1998), which comes with scikit-learn: 1,797 images of 8 x 8 pixels.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits


def main(settings: list[str]) -> int:
    pixels, digits = load_digits(return_X_y=True)
    script = Path(__file__).with_name("train.dml")
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "digits.csv")
        np.savetxt(data, np.column_stack([digits, pixels]), fmt="%d", delimiter=",")
        return subprocess.call([sys.executable, "-m", "pydml", "run", script, "-nvargs", f"data={data}", *settings])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
