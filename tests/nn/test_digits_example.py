import re
import subprocess
import sys
from pathlib import Path


def test_the_network_learns_to_read_digits(tmp_path):
    example = Path(__file__).parents[2] / "examples" / "digits" / "run.py"
    run = subprocess.run([sys.executable, example], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stderr
    losses = [float(loss) for loss in re.findall(r"training loss (\S+)", run.stdout)]
    assert losses[-1] < losses[0] / 2
    assert float(re.search(r"test accuracy: (\S+)% of 359 images", run.stdout)[1]) > 96
