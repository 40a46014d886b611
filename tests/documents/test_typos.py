"""YAML that would be read, in silence, as something that its writer did not mean."""

import pytest

from robotrial import InputError
from robotrial.documents.document import read_document
from robotrial.running.policies import command_words
from robotrial.study.study import read_study
from robotrial.study.tasks.lookup import find_tasks
from robotrial_hosts.lerobot_config import _expanded


def saved(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "file.yaml"
    path.write_bytes(text.encode(encoding))
    return path


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("serial: “24259877”", "curly quotes"),
        ("wordings: [‘don’t drop it’]", "curly quotes"),
        ("“pi05”: idle", "curly quotes"),
        ("max_steps: 1.000", "'1.000' could be 1 or 1000"),
        ("text: move block #2 left", "would leave only 'move block'"),
        ("wordings:\r\n  - open it\r\n    - lift the lid", "indented further"),
        ("spec: {limit: 1,5 cm}", "the comma after '1' ends the value"),
        ("latency_ms: [0, 1,200]", "'1,200' could be one number or two"),
        ("height_cm: [70,5, 72]", "'70,5' could be one number or two"),
        ("positions: [near, 1,5 m]", "'1,5 m' could be one number or two"),
        ("scenes:10\n\nseed: 7", "neither 'key: value' nor '- item'"),
    ],
)
def test_a_slip_is_named_with_its_line(tmp_path, line, message, encoding):
    with pytest.raises(InputError) as error:
        read_document(saved(tmp_path, f"name: café\n{line}\n", encoding))
    assert f"file.yaml:{3 if message == 'indented further' else 2}: " in str(error.value)
    assert message in str(error.value)


@pytest.mark.parametrize(
    ("typed", "value"),
    [
        ("'“so” it is”'", "“so” it is”"),
        ("“Oats” beside the “Rice”", "“Oats” beside the “Rice”"),
        ("0.000", "0.000"),
        ("10 #20", "10"),
        ("block # 2 of them", "block"),
        ('"block #2"', "block #2"),
        ("[1,5]", ["1", "5"]),
        ("[[0,1], [2,3]]", [["0", "1"], ["2", "3"]]),
        ("[8,8,8, 1,1,1]", [*"888111"]),
        ("[0,0.5, 1]", ["0", "0.5", "1"]),
        ("{a: 1,2: 3}", {"a": "1", "2": "3"}),
        ("\n  - open it - gently,\n    then stop", ["open it - gently, then stop"]),
    ],
)
def test_what_only_resembles_a_slip_is_read(tmp_path, typed, value):
    assert read_document(saved(tmp_path, f"key: {typed}\n")).data == {"key": value}


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("tasks: tabletop/fold_cloth, tabletop/close_drawer", "square brackets round a list"),
        ("tasks: [{instruction: a, positions: 3}]", "could be how many there are"),
        ("tasks:\n- instruction: a\n  positions: left, right", "would be a single position"),
        ("tasks: tabletop\nanalysis: {compare: [a, b]}", r"list of lists, as in \[\[a, b\]\]"),
    ],
)
def test_missing_brackets_are_named(tmp_path, lines, message):
    with pytest.raises(InputError, match=message):
        find_tasks(read_study(saved(tmp_path, f"host: twin\n{lines}")), ())


def test_the_spelling_of_a_hosts_key_leaves_the_plan_as_it_was(tmp_path):
    study = read_study(saved(tmp_path, "tasks: tabletop\nhost: {type: droid, Scene-Camera: 111}"))
    assert study.host.planned.options == {"scene_camera": "111"}


def test_a_hosts_numbers_may_have_a_plus_and_lerobots_paths_a_tilde(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", "/home/me")
    host = "{type: lerobot_robot, limits: {elbow: [-60, +60]}, robot: {left: {calibration: ~/a}}}"
    options = read_study(saved(tmp_path, f"host: {host}")).host.planned.options
    assert options["limits"] == {"elbow": [-60, 60]}
    assert _expanded(options["robot"]) == {"left": {"calibration": "/home/me/a"}}


@pytest.mark.parametrize("word", ["“{task}”", "‘{task}’", "{{task}}", "'{{ task }}'", "{ task }"])
def test_a_script_is_never_told_its_task_with_stray_marks(word):
    with pytest.raises(InputError, match=r"curly quotes|write \{task\}"):
        command_words.split(f"drive --task={word}", ["task"])


def test_quoted_marks_and_json_stay_in_a_command():
    words = command_words.split("""drive '“a”' '{"at": {"n": {scene}}}'""", ["scene"])
    assert command_words.fill(words, {"scene": "3"}) == ["drive", "“a”", '{"at": {"n": 3}}']
