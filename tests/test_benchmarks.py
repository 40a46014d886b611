"""The benchmarks are not run here, so they must not be left behind when a name moves."""

import subprocess
import sys

from tests.outside import ROOT

IN_ANOTHER_PYTHON = {"overhead_peer", "untrained_smolvla"}


def test_every_benchmark_loads():
    names = sorted({path.stem for path in (ROOT / "benchmarks").glob("*.py")} - IN_ANOTHER_PYTHON)
    # Apart, as some change the path or the environment. As scripts, they find their neighbours.
    lines = [
        "import sys; sys.path.append('benchmarks')",
        *(f"import benchmarks.{n}" for n in names),
    ]
    subprocess.run([sys.executable, "-c", "\n".join(lines)], cwd=ROOT, check=True)
