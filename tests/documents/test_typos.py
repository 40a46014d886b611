"""YAML that would be read, in silence, as something that its writer did not mean."""

import pytest

from robotrial import InputError
from robotrial.documents.document import read_document
from robotrial.study.study import read_study
from robotrial.study.tasks.lookup import find_tasks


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
        ("tasks: tabletop\nanalysis: {compare: [a, b]}", r"list of lists, as in \[\[a, b\]\]"),
    ],
)
def test_missing_brackets_are_named(tmp_path, lines, message):
    with pytest.raises(InputError, match=message):
        find_tasks(read_study(saved(tmp_path, f"host: twin\n{lines}")), ())


def test_the_spelling_of_a_hosts_key_leaves_the_plan_as_it_was(tmp_path):
    study = read_study(saved(tmp_path, "tasks: tabletop\nhost: {type: droid, Scene-Camera: 111}"))
    assert study.host.planned.options == {"scene_camera": "111"}
