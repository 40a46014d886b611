"""An error from a server that is still up is its policy's failure, on every protocol."""

import threading
import time

import numpy as np
import pytest
import yaml

import robotrial
from robotrial.analysis.results import analyse
from robotrial.protocols import client as client_module
from robotrial.protocols import probe
from robotrial.reporting.prose.cautions import cautions
from robotrial.reporting.prose.methods import methods
from robotrial.store.run import read_run
from tests import commands
from tests.fakes import HOME, Turner, dial_study, goal_rad
from tests.invocations import Scripted, ends, invoke
from tests.protocols import fakes
from tests.running.workers.troubled import audited, share

TURN = np.tile([1.0, 0, 0, 0, 0, 0, 0, 0], (8, 1))


class Sore(Turner):
    """Raises at once on the left dial, and on the right if four steps have not done it."""

    def act(self, query):
        if "left" in query.instruction or query.state["joint_position"][0] > 0.7:
            raise RuntimeError("this is going badly")
        return TURN


def one_server(preset, url, **keys):
    return dial_study(video=False, policies={"a": {"preset": preset, "url": url}}, **keys)


@pytest.mark.parametrize(
    ("protocol", "workers"),
    [("openpi", 2), ("groot", 1), ("molmoact2", 1), ("openvla", 1), ("vla_eval", 1)],
)
def test_raising_when_it_goes_badly_fails_as_it_does_in_process(protocol, workers, tmp_path):
    preset = tmp_path / "preset.yaml"
    keys = {"protocol": protocol, "action": "droid_joint_velocity", "rows": 1, "text": "words"}
    keys |= {"images": {"image": "scene"}, "state": {"joints": "joint_position"}}
    preset.write_text(yaml.safe_dump(keys))
    with commands.serving(f"{__name__}:Sore", "--protocol", protocol, "--preset", preset) as url:
        study = one_server(str(preset), url, tasks="dial", scenes=4)
        run = share(study, tmp_path / "run", workers=workers)
    seeds = {(scene.task, scene.index): scene.seed for scene in run.plan.scenes}
    by_hand = [
        t.task == "dial/right" and goal_rad(seeds[t.task, t.scene]) < 0.8 for t in run.plan.trials
    ]
    assert [each.marks.success for each in run.outcomes()] == by_hand and 0 < sum(by_hand) < 4
    assert sorted(ends(run)) == sorted("success" if s else "policy_fault" for s in by_hand)
    results, errors = analyse([run]), f"a ({by_hand.count(False)} trials)"
    assert results.policies["a"].control.server_errors == by_hand.count(False)
    assert errors in methods(results) and any(errors in each for each in cautions(results))


@pytest.mark.parametrize(
    ("statuses", "end"),
    [
        ([500], "policy_fault"),
        ([400], "policy_fault"),
        ([500, 500], "outage"),
        ([500, 503], "outage"),
        ([429], "outage"),
        ([502], "outage"),
        ([503], "outage"),
    ],
)
def test_a_server_that_is_busy_or_errs_on_its_warm_up_too_is_away(statuses, end, tmp_path):
    replies = [None, *statuses]

    def script(_):
        status = replies.pop(0) if replies else None
        return (
            (status, b"no") if status else fakes.reply_of("molmoact2", np.tile([*HOME, 0], (8, 1)))
        )

    with fakes.molmoact2(script) as port:
        run = audited(
            invoke(one_server("molmoact2_droid", f"127.0.0.1:{port}", scenes=1), tmp_path)
        )
    assert ends(run) == [end, *["step_limit"] * (end == "outage")]


def test_a_handler_that_raises_past_its_websocket_library_has_erred(tmp_path):
    queries = []

    def script(request):
        queries.append(request)
        if len(queries) == 2:
            raise RuntimeError("this is going badly")
        return fakes.reply_of("openpi", TURN)

    with fakes.openpi(script) as port:
        run = invoke(one_server("pi05_droid", f"127.0.0.1:{port}"), tmp_path)
    assert ends(run) == ["policy_fault", "success"]


def test_dropping_every_first_try_stops_no_study_early_and_passes_its_audit(tmp_path):
    def drops(query, chunk):
        raise robotrial.Outage("gone")

    flaky = Turner(replies=dict.fromkeys(range(1, 99, 2), drops), rows=8)
    study = dial_study(scenes=12, max_steps=8, video=False, analysis={"stop_early": True})
    run = audited(invoke(study, tmp_path / "flaky", a=flaky, b=Turner(0.0)))
    assert not run.stopped_early and not analyse([run]).comparisons[0].separated
    assert audited(invoke(study, tmp_path / "steady", a=Turner(), b=Turner(0.0))).stopped_early


@pytest.mark.parametrize(
    ("preset", "row", "words"),
    [
        ("pi05_droid_jointpos", TURN[0] / 10, "looks like a velocity"),
        ("pi05_droid", [*HOME, 0], "look like the arm's own positions"),
    ],
)
def test_a_simulator_refuses_actions_of_another_meaning_before_any_trial(
    preset, row, words, tmp_path
):
    with (
        fakes.openpi(lambda _: fakes.reply_of("openpi", np.tile(row, (8, 1)))) as port,
        pytest.raises(robotrial.InputError, match=words),
    ):
        invoke(one_server(preset, f"127.0.0.1:{port}"), tmp_path)
    assert not (tmp_path / "manifest.json").exists()


def test_a_busy_port_is_awaited_and_the_user_is_told(tmp_path, monkeypatch):
    monkeypatch.setattr(client_module, "GREETING_S", 0.1)
    monkeypatch.setattr(probe, "_PROBE_S", 0.5)
    operator, free = Scripted(stop_at=None), threading.Event()
    operator.notify = lambda note: (operator.notes.append(note), free.set())

    def busy(connection, request):
        free.wait(60)
        time.sleep(0.2)

    with fakes.openpi(lambda _: fakes.reply_of("openpi", TURN), process_request=busy) as port:
        run = invoke(one_server("pi05_droid", f"127.0.0.1:{port}", scenes=1), tmp_path, operator)
    assert ends(run) == ["success"]
    (note,) = operator.notes
    assert f"{port} accepts the connection" in note and "warmup_s (300 s)" in note


def test_the_share_of_frozen_chunks_is_counted_and_noted(tmp_path):
    varied = np.linspace(0, 0.01, 8)[:, None] * np.eye(8)[1]
    replies = [varied, varied, 0 * varied, varied, varied]
    with fakes.openpi(lambda _: fakes.reply_of("openpi", replies.pop(0))) as port:
        invoke(one_server("pi05_droid", f"127.0.0.1:{port}", max_steps=16), tmp_path)
    results = analyse([read_run(tmp_path)])
    control = results.policies["a"].control
    assert (control.frozen_chunks, control.frozen_share) == (1, 0.25)
    assert any("all equal" in each and "a (25.0% of chunks)" in each for each in cautions(results))
