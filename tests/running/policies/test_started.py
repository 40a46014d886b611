"""Studies with `start` and `servers_at_once`, on a stand-in for a model server."""

import zipfile
from collections import Counter
from itertools import pairwise

import pytest

from robotrial.api.conduct import conduct
from robotrial.audit.audit import audit_run
from robotrial.core.errors import InputError
from robotrial.running.part import RunRequest
from tests.commands import robotrial
from tests.fakes import turners
from tests.invocations import Scripted, ends, invoke
from tests.running.policies.started_studies import (
    SERVER,
    is_alive,
    journal,
    most_at_once,
    outcomes,
    started,
    study,
)
from tests.stand_ins import lerobot_python


def test_a_command_stays_private_and_runs_only_when_given_again(tmp_path):
    policies = started(a=1)
    path, out, here = study(tmp_path, policies), tmp_path / "run", {"cwd": tmp_path}
    assert ends(invoke(path, out)) == ["success"] * 2
    (start, end) = journal(tmp_path)
    assert end == ["end", *start[1:]] and not is_alive(start[2])
    assert "loading the weights of a" in (out / "servers/a.log").read_text()

    robotrial("bundle", "run", "--out", "run.zip", **here)
    with zipfile.ZipFile(tmp_path / "run.zip") as bundle:
        held = b"".join(map(bundle.read, bundle.namelist())) + (out / "manifest.json").read_bytes()
    assert b"model_server" not in held and b"loading the weights" not in held
    with pytest.raises(InputError, match=r"a\.start: its value differs"):
        invoke(study(tmp_path, started(a=0.5)), out)

    journal(tmp_path)
    local = tmp_path / "local.yaml"
    rerun = RunRequest(tmp_path / "run.zip", tmp_path / "again", local)
    local.write_text("host: {type: 'tests.fakes:Dial'}\n")
    with pytest.raises(InputError, match="or 'start'"):
        conduct(rerun)
    assert not journal(tmp_path)
    local.write_text(local.read_text() + f'policies: {{a: {{start: "{policies["a"]["start"]}"}}}}')
    assert ends(conduct(rerun)) == ["success"] * 2


@pytest.mark.parametrize(("fault", "workers"), [("crash", 1), ("hang", 1), ("hang", 2)])
def test_a_server_that_crashes_or_hangs_is_started_again(tmp_path, fault, workers):
    (tmp_path / f"a.{fault}").write_text("4")
    # A second worker's warm-up may be what meets the hung server, and then waits twice this long.
    policies = {"a": started(a=1)["a"] | {"timeout_s": 3, "warmup_s": 20}}
    run = conduct(
        RunRequest(study(tmp_path, policies, scenes=6), tmp_path / "run", workers=workers)
    )
    assert run.complete and 1 <= ends(run).count("outage") <= workers
    starts = journal(tmp_path, "start")
    assert len(starts) == 2 and not any(is_alive(pid) for *_, pid in starts)


def test_a_server_that_cannot_come_back_leaves_only_its_own_trials_pending(tmp_path):
    (tmp_path / "a.broken").write_text("2")
    operator = Scripted(stop_at=None)
    run = invoke(study(tmp_path, started(a=1, b=1), scenes=4), tmp_path / "run", operator)
    assert {each.trial.policy for each in run.outcomes() if not each.counted} == {"a"}
    assert any("CUDA out of memory" in note for note in operator.notes)
    assert (tmp_path / "run/servers/a.log").read_text().count("--- started") == 4


@pytest.mark.parametrize("limit", [{}, {"servers_at_once": 1}])
@pytest.mark.parametrize(
    ("start", "message"),
    [
        ("no-such-server {port}", "no-such-server"),
        (f"{SERVER} b fast {{port}}", r"(?s)exit status 1.*could not convert string to float"),
        ("sleep {port}", "did not listen"),
        (f"{SERVER} b 1 8000", "must hold {port}"),
        (f"cd .. && {SERVER} b 1 {{port}}", "no shell"),
    ],
)
def test_a_bad_command_stops_the_run_before_any_trial(tmp_path, start, message, limit):
    patience = {"warmup_s": 0.2} if start.startswith("sleep") else {}
    policies = started(a=1) | {"b": {"preset": "turning.yaml", "start": start, **patience}}
    with pytest.raises(InputError, match=message):
        invoke(study(tmp_path, policies, **limit), tmp_path / "run")
    assert not list(tmp_path.glob("run/attempts/*"))
    assert not any(is_alive(pid) for *_, pid in journal(tmp_path))
    assert invoke(study(tmp_path, turners(a=1)), tmp_path / "run").complete


@pytest.mark.parametrize(
    ("policies", "keys", "message"),
    [
        ({"a": started(a=1)["a"] | {"url": "localhost:1"}}, {}, "leave 'url' out"),
        ({"a": {"builtin": "idle", "start": "x {port}"}}, {}, "does not go with"),
        (turners(a=1), {"servers_at_once": 1}, "take 'servers_at_once' out"),
    ],
)
def test_keys_that_would_do_nothing_are_refused(tmp_path, policies, keys, message):
    with pytest.raises(InputError, match=message):
        invoke(study(tmp_path, policies, **keys), tmp_path / "run")


@pytest.mark.parametrize(("at_once", "workers"), [(1, 1), (1, 3), (2, 2)])
def test_a_limit_is_kept_with_few_starts_and_the_same_outcomes(tmp_path, at_once, workers):
    policies, keys = started(a=1, b=0.2, c=0.1), {"tasks": ["dial/left", "dial/right"], "scenes": 3}
    free = invoke(study(tmp_path, policies, **keys), tmp_path / "free")
    assert most_at_once(journal(tmp_path)) == 3
    path = study(tmp_path, policies, servers_at_once=at_once, **keys)
    run = conduct(RunRequest(path, tmp_path / "run", workers=workers))
    lines = journal(tmp_path)
    assert run.plan == free.plan and outcomes(run) == outcomes(free)
    # Each is started once to check it, and once for its trials unless it is still up.
    assert most_at_once(lines) == at_once and len(lines) <= 2 * 5


def test_blocks_stop_early_at_the_same_trial_on_any_workers(tmp_path):
    policies = started(a=1, b=0.15)
    keys = {"scenes": 100, "max_steps": 12, "analysis": {"stop_early": True}}
    free = invoke(study(tmp_path, policies, **keys), tmp_path / "free")
    journal(tmp_path)
    path = study(tmp_path, policies, servers_at_once=1, **keys)
    one, two = (conduct(RunRequest(path, tmp_path / f"{n}", workers=n)) for n in (1, 2))
    assert one.stopped_early and outcomes(one) == outcomes(two)
    assert outcomes(free).items() <= outcomes(one).items()
    assert len(one.attempts) < len(free.attempts) + 10 < 60
    assert len(journal(tmp_path, "start")) <= 2 * 5
    assert not audit_run(two.folder).failures


@pytest.mark.parametrize("keys", [{"servers_at_once": 1}, {}])
def test_checkpoints_that_do_not_fit_are_loaded_for_blocks_in_one_process(
    tmp_path, monkeypatch, keys
):
    monkeypatch.setenv("ROOM_BYTES", "1000" if keys else "15")
    python = {"python": lerobot_python.install(tmp_path)}
    policies = {x: lerobot_python.save(tmp_path / x, speed=1, name=x) | python for x in "abc"}
    run = invoke(study(tmp_path, policies, scenes=5, **keys), tmp_path / "run")
    loads = journal(tmp_path, "load")
    assert ends(run) == ["success"] * 15 and len({pid for *_, pid in loads}) == 1
    assert max(Counter(name for _, name, _ in loads).values()) <= 3
    if not keys:
        with pytest.raises(InputError, match="'servers_at_once: 1'"):
            invoke(tmp_path / "study.yaml", tmp_path / "watched", console="terminal")


def test_a_checkpoint_and_a_command_take_turns(tmp_path):
    python = {"python": lerobot_python.install(tmp_path)}
    policies = started(a=1) | {x: lerobot_python.save(tmp_path / x, speed=1) | python for x in "bc"}
    run = invoke(study(tmp_path, policies, servers_at_once=1), tmp_path / "run")
    assert ends(run) == ["success"] * 6
    lines = journal(tmp_path, "start", "end", "load")
    assert all(b[0] == "end" for a, b in pairwise(lines) if a[0] == "start")
    assert len({pid for what, _, pid in lines if what == "load"}) >= 3
