"""A bundle's record with any value in any place is read, or is refused in our own words."""

import json
import random
from contextlib import suppress

import pytest

from robotrial.analysis.pooling.runs import pool_runs
from robotrial.audit.audit import audit_run
from robotrial.core.errors import InputError
from robotrial.store.run import read_run
from tests.fakes import dial_study, turners
from tests.forgery import edit
from tests.invocations import invoke
from tests.mutation import mutants


@pytest.fixture
def run(tmp_path):
    return invoke(dial_study(scenes=1, video=False, policies=turners(a=1)), tmp_path).folder


@pytest.mark.parametrize("name", ["manifest.json", "attempt.json", "result.json", "verdicts.jsonl"])
def test_any_value_anywhere_in_a_record(run, name):
    (path,) = run.rglob(name)
    for mutant in random.Random(1).sample(list(mutants(json.loads(path.read_text()))), 40):
        path.write_text(json.dumps(mutant) + "\n")
        with suppress(InputError):
            assert audit_run(run).failures
        with suppress(InputError):
            pool_runs([read_run(run)])


@pytest.mark.parametrize("key", ["policy", "task"])
def test_a_trial_of_something_that_the_plan_lacks_is_damage(run, key):
    edit(run / "manifest.json", lambda manifest: manifest["plan"]["trials"][0].update({key: "x"}))
    with pytest.raises(InputError, match=r"manifest\.json is damaged .* does not hold: 'x'"):
        read_run(run)
