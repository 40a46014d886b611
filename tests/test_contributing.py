"""The design that CONTRIBUTING.md shows, pasted in as it stands."""

import json
import re
import subprocess
import sys

from tests.outside import ROOT

# In a process of its own, since the features are read once.
PROGRAM = """
import json, sys
from pathlib import Path

import robotrial.designs
from robotrial.core import registry

folder = Path(sys.argv[1])
robotrial.designs.__path__.append(str(folder))
registry.FEATURES += ("robotrial.designs.politeness",)

from robotrial.analysis.results import analyse
from robotrial.audit.audit import audit_run
from robotrial.designs.politeness.report import PoliteReport
from tests.designs.factors.lit import Looker, reported, study
from tests.invocations import invoke


class Proud(Looker):
    def act(self, query):
        return super().act(query) * query.instruction.startswith("please")


factors = {"weight_kg": [0, 1], "light": [1, 0]}
others = {"command_hold": [1, 2], "factors": factors, "cross": list(factors)}
found = []
for at, keys in enumerate(({}, others)):
    run = invoke(study(politeness=True, **keys), folder / str(at), a=Proud())
    assert not audit_run(run.folder).failures
    found.append(reported(run)[0])
part = analyse([run]).of(PoliteReport)
assert list(part.tables()) and list(part.figures())
print(json.dumps(found))
"""


def test_the_example_runs_alone_and_crossed_with_other_designs(tmp_path):
    page = (ROOT / "CONTRIBUTING.md").read_text(encoding="utf-8")
    (package := tmp_path / "politeness").mkdir()
    for name, text in [
        ("__init__.py", ""),
        *re.findall(r"```python\n# (\S+)\n(.*?)```", page, re.S),
    ]:
        (package / name).write_text(text)
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM, tmp_path], cwd=ROOT, capture_output=True, text=True
    )
    assert not done.returncode, done.stderr
    alone, crossed = json.loads(done.stdout.splitlines()[-1])
    for found, trials in ((alone, 2), (crossed, 4)):
        cells = [each["a"] for each in found["politeness"]["levels"].values()]
        assert [(c["successes"], c["trials"]) for c in cells] == [(0, trials), (trials, trials)]
        assert [each["difference"] for each in found["politeness"]["comparisons"]] == [1]
    assert [each["rollouts"] for each in crossed["command_hold"]["comparisons"]] == [[4, 4]]
    assert crossed["factors"]["light"]["comparisons"][0]["difference"] == -0.5
    assert list(crossed["factor_combinations"]["levels"]) == ["weight_kg=1 + light=0"]
