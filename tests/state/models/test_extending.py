"""A model and a signal are each one new file. That takes a compilation of its own, so the same run
also puts the property tests through numba's bounds checks."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import antrail

HERE = Path(__file__).parent


def test_a_copy_with_one_more_model_and_signal_conforms_within_bounds(tmp_path):
    package = shutil.copytree(Path(antrail.__file__).parent, tmp_path / "antrail")
    shutil.copy(HERE / "examples/weighted.py", package / "state/models")
    shutil.copy(HERE / "examples/passes.py", package / "state/models/blend/signals")
    files = ["examples/checks.py", "test_conformance.py", "../test_properties.py"]
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-v", "--tb=short", *(HERE / name for name in files)],
        env=os.environ | {"PYTHONPATH": str(tmp_path), "NUMBA_BOUNDSCHECK": "1"},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout[-5000:] + run.stderr
    assert "test_filters_hold[weighted] PASSED" in run.stdout
