"""One name stands for one model: on resuming, between policies, and when runs are pooled."""

import linecache
import shutil
import sys

import pytest

from robotrial import InputError
from robotrial.analysis.pooling.runs import pool_runs
from robotrial.analysis.pooling.vouching import Vouched
from robotrial.api import evidence
from robotrial.importers.build import import_run
from robotrial.recording.endings import Endings
from robotrial.recording.recorded_run import start_recording
from robotrial.store.bundle.reading import read_anywhere
from robotrial.store.publishing import published
from robotrial.store.run import read_run
from robotrial_hosts.record.link import FINISHED
from tests.fakes import Turner, dial_study
from tests.invocations import Scripted, invoke
from tests.recording.test_endings import closed, end, play
from tests.running.workers.test_addresses import Server, study_on


class Loaded(Turner):
    """Reads its speed from its weights, and appends to its log."""

    def __init__(self, weights=None, log=None, **options):
        if log:
            with open(log, "a") as file:
                file.write("built\n")
        if weights:
            with open(weights if weights.endswith(".pt") else f"{weights}/model.pt") as file:
                options["speed"] = float(file.read())
        super().__init__(options.get("speed", 1.0))


class Opaque(Turner):
    """Nothing that it holds shows which model it is."""

    def __init__(self, speed):
        super().__init__()
        self.ask = lambda: speed

    def act(self, query):
        return self.ask() * super().act(query)


def study(checkpoint=None, keys=(), **options):
    policy = {"builtin": f"{__name__}:Loaded", "options": options}
    policy |= {"checkpoint": checkpoint} if checkpoint else {}
    return dial_study(policies={"mine": policy}, video=False) | dict(keys)


def weights(path, speed):
    path.parent.mkdir(exist_ok=True)
    path.write_text(str(speed))
    return str(path)


def pooled(*runs, **vouched):
    """Each policy's successes and trials, and the notes."""
    pool = pool_runs([published(Vouched(**vouched).of(run)) for run in runs])
    rates = {n: (sum(r.success for r in rows), len(rows)) for n, rows in pool.by_policy.items()}
    return rates, " ".join(note for source in pool.sources for note in source.notes)


def cautions(run):
    return " ".join(event.details.text for event in run.events if event.kind == "caution")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"action_token": "AAA"}, {"action_token": "BBB"}),
        ({"passwd": 1234}, {"passwd": 1235}),
        ({"odd": {"deep": "AAA"}}, {"odd": {"deep": "BBB"}}),
        ({"url": "http://gpu:9000/act?id=AAA"}, {"url": "http://gpu:9000/act?id=BBB"}),
        ({"source": "https://one.example/w"}, {"source": "https://two.example/w"}),
        ({"source": "/data/a/final"}, {"source": "/data/b/final"}),
        (
            {"checkpoint": "https://hub.example/c?id=AAA"},
            {"checkpoint": "https://hub.example/c?id=BBB"},
        ),
    ],
)
def test_a_withheld_value_may_not_change_in_a_run_or_a_pool(tmp_path, first, second):
    run = invoke(study(**first), tmp_path / "a")
    with pytest.raises(InputError, match=r"policies\.mine\.\S+: its value differs"):
        invoke(study(**second), run.folder)
    assert invoke(study(**first, keys={"scenes": 3}), run.folder).counts() == {"scored": 3}
    same, other = (
        invoke(study(**each, keys={"seed": 4}), tmp_path / name)
        for name, each in (("b", first), ("c", second))
    )
    assert pooled(run, same, other)[0] == {"mine": (4, 4), "mine (run 3)": (2, 2)}
    rates, notes = pooled(run, other, same=("mine",))
    assert rates == {"mine": (4, 4)} and "on the word of" in notes


def test_a_server_may_move_to_another_machine(tmp_path):
    invoke(study(url="http://gpu1:9000/act", robot_ip="10.0.0.1"), tmp_path)
    assert invoke(study(url="http://gpu2:9001/act", robot_ip="10.0.0.2"), tmp_path).complete


@pytest.mark.parametrize("folder", [False, True])
def test_weights_are_known_by_their_content_wherever_they_lie(tmp_path, folder, monkeypatch):
    def at(name, speed):
        path = weights(tmp_path / name / "model.pt", speed)
        return str(tmp_path / name) if folder else path

    first = invoke(study(weights=at("here", 1)), tmp_path / "run")
    with pytest.raises(InputError, match="weights: its files differ"):
        invoke(study(weights=at("here", 0)), first.folder)
    retrained = invoke(study(weights=at("here", 0)), tmp_path / "retrained")
    assert pooled(first, retrained)[0] == {"mine": (2, 2), "mine (run 2)": (0, 2)}
    # As on another machine: nothing but the folder comes along.
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "elsewhere"))
    moved = shutil.copytree(first.folder, tmp_path / "moved")
    resumed = invoke(study(weights=at("there", 1), keys={"scenes": 3}), moved)
    assert resumed.plan.trials[:2] == first.plan.trials and not evidence.audit(moved).failures


def test_a_relative_path_is_a_path_and_a_log_is_not_the_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    weights(tmp_path / "w.pt", 1)
    for _ in range(2):
        invoke(study(weights="w.pt", log="built.txt"), tmp_path / "run")
    weights(tmp_path / "w.pt", 0)
    with pytest.raises(InputError, match="weights: its files differ"):
        invoke(study(weights="w.pt", log="built.txt"), tmp_path / "run")


MODULE = """
from tests.fakes import Turner

SPEED, PORT = {speed}, {port}

def scaled(speed):
    return {factor} * speed

class Mine(Turner):
    def __init__(self):
        super().__init__(scaled(SPEED))
        self.port = PORT
"""


def test_the_functions_and_constants_that_a_class_uses_are_part_of_it(tmp_path, monkeypatch):
    def run(speed=1, factor=1, port=8000):
        (tmp_path / "edited.py").write_text(MODULE.format(speed=speed, factor=factor, port=port))
        monkeypatch.delitem(sys.modules, "edited", raising=False)
        linecache.clearcache()
        return invoke(dial_study(policies={"a": {"builtin": "edited:Mine"}}, video=False), out)

    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    out = tmp_path / "run"
    assert run().complete and run(port=9000).complete
    for change, name in (({"speed": 0.5}, "SPEED"), ({"factor": 0.25}, "scaled")):
        with pytest.raises(InputError, match=rf"a\.code\.{name}: its value differs"):
            run(**change)


def test_an_object_is_known_by_the_files_that_it_holds(tmp_path):
    policy = Turner()
    policy.weights = weights(tmp_path / "w.pt", 1)
    for _ in range(2):
        invoke(dial_study(video=False), tmp_path / "run", mine=policy)
    weights(tmp_path / "w.pt", 0)
    with pytest.raises(InputError, match="weights: its files differ"):
        invoke(dial_study(video=False), tmp_path / "run", mine=policy)


def test_a_renewed_key_resumes_when_the_study_says_so_and_the_report_tells(tmp_path):
    invoke(study(api_key="one", speed=1), tmp_path)
    run = invoke(
        study(api_key="two", speed=1, keys={"may_change": "mine.api_key", "scenes": 3}), tmp_path
    )
    assert run.counts() == {"scored": 3} and "may change: api_key" in cautions(run)
    for name, words in (("speed", "is part of the plan"), ("api_kye", "setting")):
        with pytest.raises(InputError, match=words):
            invoke(study(api_key="one", speed=1, keys={"may_change": name}), tmp_path)


def test_one_authors_bundles_pool_and_those_of_two_are_kept_apart(tmp_path, monkeypatch):
    def bundled(name, seed, token):
        run = invoke(study(token=token, keys={"seed": seed}), tmp_path / name)
        evidence.bundle(run.folder, tmp_path / f"{name}.zip")
        return run, read_anywhere(tmp_path / f"{name}.zip")

    (_, a), (folder, b), (_, c) = bundled("a", 1, "A"), bundled("b", 2, "A"), bundled("c", 3, "B")
    assert list(pooled(a, folder)[0]) == ["mine"]
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "stranger"))
    assert pooled(a, b, c)[0] == {"mine": (4, 4), "mine (run 3)": (2, 2)}
    _, d = bundled("d", 1, "A")
    place = "policies.mine.options.token"
    assert a.manifest.fingerprints[place] != d.manifest.fingerprints[place]
    rates, notes = pooled(b, d)
    assert len(rates) == 2 and "cannot be compared" in notes and "--same mine" in notes


@pytest.mark.parametrize("key", ["model", "checkpoint_dir", "api_key"])
def test_servers_that_come_back_on_each_others_ports_are_refused(tmp_path, key):
    good, bad = Server(**{key: "/data/good/x"}), Server(**{key: "/data/bad/x"})
    with study_on(good, bad, scenes=1) as keys:
        pi = keys["policies"].pop("pi")
        keys["policies"] = {n: pi | {"url": url} for n, url in zip("ab", pi["url"], strict=True)}
        first = invoke(keys, tmp_path / "run")
        good.said, bad.said = bad.said, good.said
        with pytest.raises(InputError, match=f"another model than earlier.*'{key}' was"):
            invoke(keys | {"scenes": 2}, first.folder)
        assert len(read_run(first.folder).attempts) == 4
        swapped = invoke(keys | {"seed": 9}, tmp_path / "swapped")
        assert list(pooled(first, swapped)[0]) == ["a", "b", "a (run 2)", "b (run 2)"]
        assert invoke(keys | {"scenes": 2, "may_change": f"server.{key}"}, first.folder).complete


def test_one_url_is_remarked_on_unless_its_model_was_swapped(tmp_path):
    server = Server(model="first")
    with study_on(server, scenes=1) as keys:
        pi, operator = keys["policies"]["pi"], Scripted(stop_at=None)
        both = keys | {"policies": {"pi": pi, "rho": pi}}
        assert "one model answers both" in cautions(invoke(both, tmp_path / "at_once", operator))
        assert any("one url" in note for note in operator.notes)
        for name in ("forgotten", "swapped"):
            invoke(keys, tmp_path / name)
        assert "If it was not, one model" in cautions(invoke(both, tmp_path / "forgotten"))
        server.said = {"model": "second"}
        run = invoke(both, tmp_path / "swapped")
    assert run.complete and not cautions(run)


def test_a_repeated_study_counts_twice_unless_a_simulator_only_played_it_again(tmp_path):
    def ran(name, speed, physical=False):
        host = {"type": "tests.fakes:Dial", "physical": physical}
        return invoke(dial_study(host=host, video=False), tmp_path / name, mine=Opaque(speed))

    first = ran("first", 1)
    assert pooled(first, ran("again", 1))[0] == {"mine": (2, 2)}
    rates, notes = pooled(first, ran("retrained", 0))
    assert rates == {"mine": (2, 4)} and "Both rollouts count" in notes
    assert pooled(ran("monday", 1, True), ran("tuesday", 1, True))[0] == {"mine": (4, 4)}


def test_copies_of_a_run_that_went_on_separately_are_refused(tmp_path):
    first = invoke(study(), tmp_path / "a")
    early = read_run(shutil.copytree(first.folder, tmp_path / "early"))
    shutil.copytree(first.folder, tmp_path / "b")
    a, b = (invoke(study(keys={"scenes": 3}), tmp_path / name) for name in "ab")
    assert pooled(early, a)[0] == {"mine": (3, 3)}
    with pytest.raises(InputError, match="went on separately"):
        pooled(a, b)


@pytest.fixture
def sheet(tmp_path):
    def imported(results, **columns):
        name = f"sheet{len(list(tmp_path.iterdir()))}"
        lines = [",".join(["policy", "task", "success", *columns])]
        lines += [
            ",".join(["a", "cup", result, *(cell.format(n) for cell in columns.values())])
            for n, result in enumerate(results)
        ]
        (path := tmp_path / f"{name}.csv").write_text("\n".join(lines))
        return import_run([path], tmp_path / name).run

    return imported


def test_three_days_sheets_lose_nothing(sheet):
    days = ["11111", "11111", "00000"]
    with pytest.raises(InputError, match=r"5 results of run 2 .* --distinct"):
        pooled(*map(sheet, days))
    assert pooled(*map(sheet, days), distinct=True)[0] == {"a": (10, 15)}
    dated = (sheet(each, date=f"2026-03-0{day + 1}") for day, each in enumerate(days))
    assert pooled(*dated)[0] == {"a": (10, 15)}
    assert pooled(sheet("11011"), sheet("1011101"))[0] == {"a": (9, 12)}


@pytest.mark.parametrize(("later", "once"), [("0000011111", (5, 10)), ("101010101011", (7, 12))])
def test_a_sheet_that_may_be_a_copy_is_never_counted_twice_unasked(sheet, later, once):
    given = sheet("1010101010"), sheet(later)
    with pytest.raises(InputError, match="add --copies"):
        pooled(*given)
    assert pooled(*given, copies=True)[0] == pooled(*given[::-1], copies=True)[0] == {"a": once}


def test_a_corrected_copy_is_never_pooled_with_its_original(sheet):
    with pytest.raises(InputError, match="the corrected one alone"):
        pooled(sheet("1010101010"), sheet("1010101011"), copies=True)


def test_rollouts_with_the_same_times_count_once(sheet):
    first, grown = (
        sheet(each, started_at="2026-03-01T10:0{}:17+00:00") for each in ("101", "10111")
    )
    rates, notes = pooled(first, grown)
    assert rates == {"a": (4, 5)} and "3 of its rollouts are those of run 1" in notes


def test_recordings_that_only_share_a_folders_name_are_kept_apart(tmp_path):
    def recorded(folder, success, named=False):
        with start_recording(tmp_path / folder, "lift", named) as recorded:
            endings = Endings()
            end(endings, play(recorded, endings, 2, success=success), FINISHED)
            return closed(recorded, endings)

    pi05, groot = recorded("pi05/lift", True), recorded("groot/lift", False)
    assert pooled(pi05, groot)[0] == {"lift": (1, 1), "lift (run 2)": (0, 1)}
    assert pooled(pi05, recorded("rest/lift", False, named=True))[0] == {"lift": (1, 2)}
