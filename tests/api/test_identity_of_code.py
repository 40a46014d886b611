"""What identifies a policy or a host besides its settings, and what says nothing of it."""

import linecache
import sys
from pathlib import Path

import numpy as np
import pytest

from robotrial import InputError
from robotrial.api import evidence
from robotrial.store.bundle.reading import read_anywhere
from robotrial.store.greetings import Greeting
from tests.api.test_identity import cautions, pooled, study, weights
from tests.commands import ROOT
from tests.fakes import Turner, dial_study
from tests.invocations import invoke


class Counting(Turner):
    def __init__(self, gains, left=5, seen=None, device="cpu"):
        super().__init__()
        self._gains, self.left, self.seen, self.device = gains, left, seen or [], device

    def act(self, query):
        self.left -= 1
        self.seen.append(1)
        return super().act(query)


@pytest.mark.parametrize(
    ("first", "second"),
    [(1, 2), (None, "x"), ({"k": [1]}, {"k": [2]}), (np.zeros(3), np.ones(3))],
)
def test_an_object_is_known_by_its_arguments_and_not_by_its_state(tmp_path, first, second):
    used = Counting(first)
    for scenes, policy in enumerate((used, used, Counting(first, device="cuda")), start=1):
        run = invoke(dial_study(video=False, scenes=scenes), tmp_path / "a", mine=policy)
    with pytest.raises(InputError, match="_gains: its value differs"):
        invoke(dial_study(video=False, scenes=4), run.folder, mine=Counting(second))
    other = invoke(dial_study(video=False), tmp_path / "b", mine=Counting(second))
    assert list(pooled(run, other)[0]) == ["mine", "mine (run 2)"]


HOST = """
from tests.fakes import Dial

SHADES = ({shade},)

class Mine(Dial):
    def hold(self):
        return SHADES, {word}
"""


@pytest.mark.parametrize("python", [{}, {"python": sys.executable}])
def test_a_host_of_your_own_may_not_change_unremarked(tmp_path, monkeypatch, python):
    def run(shade=1, word=1, **keys):
        text = f"import sys\nsys.path.append({str(ROOT)!r})" + HOST.format(shade=shade, word=word)
        (tmp_path / "own_host.py").write_text(text)
        monkeypatch.delitem(sys.modules, "own_host", raising=False)
        linecache.clearcache()
        host = {"type": "own_host:Mine", **python}
        return invoke(dial_study(host=host, video=False, **keys), tmp_path / "run", mine=Turner())

    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    assert run().complete
    for change in ({"shade": 22}, {"word": 333}):
        with pytest.raises(InputError, match=r"host\.code\.\w+: its value differs"):
            run(**change)
    assert "may change: code" in cautions(run(word=333, scenes=3, may_change="host.code"))


@pytest.mark.parametrize("study_inside", [False, True])
def test_weights_are_known_in_a_folder_that_holds_the_run(tmp_path, monkeypatch, study_inside):
    path = weights(tmp_path / "step7/model.pt", 1)
    monkeypatch.chdir(tmp_path / "step7" if study_inside else tmp_path)
    keys = study(weights=str(tmp_path / "step7"))
    outside, inside = (invoke(keys, tmp_path / out) for out in ("run", "step7/run"))
    assert invoke(keys | {"scenes": 3}, outside.folder).complete
    (tmp_path / "step7/notes.txt").write_text("it went well")
    assert invoke(keys | {"scenes": 3}, inside.folder).complete
    weights(Path(path), 0)
    with pytest.raises(InputError, match="weights: its files differ"):
        invoke(keys | {"scenes": 4}, inside.folder)


def test_weights_are_known_under_a_name_that_sounds_like_an_output(tmp_path):
    invoke(study(save_path=weights(tmp_path / "w.pt", 1)), tmp_path / "run")
    with pytest.raises(InputError, match="save_path: its files differ"):
        invoke(study(save_path=weights(tmp_path / "w.pt", 0)), tmp_path / "run")


@pytest.mark.parametrize(
    ("keys", "telling"),
    [
        ("pid process_id processId uptimeSeconds gpu-name gpus ip url server_id start_time", False),
        ("started_at loaded_at requests_served model_load_time_s model_device timestamp", False),
        ("checkpoint_timestamp model_url trained_at time_horizon num_time_steps model_id", True),
    ],
)
def test_a_restart_changes_no_model_and_what_is_said_of_the_model_does(keys, telling):
    for key in keys.split():
        assert bool(Greeting(policy="a", said={key: "1"}).change({key: "2"})) == telling, key


def test_a_policy_may_greet_with_numbers(tmp_path):
    policy = Turner()
    policy.connect = lambda: {"step": 30000}
    for scenes in (1, 2):
        assert invoke(dial_study(video=False, scenes=scenes), tmp_path, mine=policy).complete


def test_bundles_of_two_authors_pool_if_nothing_is_withheld(tmp_path, monkeypatch):
    def bundled(seed):
        monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / f"author{seed}"))
        run = invoke(dial_study(video=False, seed=seed), tmp_path / str(seed), mine=Turner())
        evidence.bundle(run.folder, tmp_path / f"{seed}.zip")
        return read_anywhere(tmp_path / f"{seed}.zip")

    assert pooled(bundled(1), bundled(2))[0] == {"mine": (4, 4)}


@pytest.mark.parametrize("home", ["relative", "{}/file"])
def test_a_bundle_needs_no_home_and_leaves_no_key_beside_it(tmp_path, monkeypatch, home):
    run = invoke(study(token="A"), tmp_path / "run")
    (tmp_path / "file").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", "")
    monkeypatch.setenv("HOME", home.format(tmp_path))
    evidence.bundle(run.folder, archive := tmp_path / "run.zip")
    held = read_anywhere(archive).manifest.fingerprints["policies.mine.options.token"]
    assert held.startswith("sealed:") and not list(tmp_path.rglob("bundle.key"))
    assert not evidence.audit(archive).failures
