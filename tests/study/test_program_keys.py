import pytest

from robotrial import InputError
from robotrial.running.policies.building import build_policies
from robotrial.study.study import read_study

CLEAN = """\
host: twin
tasks: [banana_on_plate]
policies:
  cap:
    program: once
    model: small
    url: "http://127.0.0.1:8080/v1"
  architect:
    program: agent
    model: large
    url: "http://127.0.0.1:8080/v1"
    skills: skills/
    corrections: operator
"""


def planned(tmp_path, text):
    (tmp_path / "study.yaml").write_text(text)
    policies = build_policies(read_study(tmp_path / "study.yaml"), {})
    return {name: matched.planned for name, matched in policies.items()}


def test_the_plan_holds_what_can_change_an_outcome_and_no_address(tmp_path):
    cap, architect = planned(tmp_path, CLEAN).values()
    assert (cap.kind, cap.source, cap.teaching, cap.privileged) == ("program", "once", None, False)
    assert cap.settings.model_dump() == {"model": "small", "timeout_s": 30, "perception": "pixel"}
    assert (architect.teaching.budget, architect.teaching.by) == (5, "operator")
    seeing = planned(tmp_path, CLEAN.replace("small", "small\n    perception: privileged"))
    assert seeing["cap"].privileged


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("once", "Once"),
        ("operator", "Operator\n    practice: 5"),
        ("small", "small\n    perception: Pixel\n    timeout_s: 30\n    reply_timeout_s: 9"),
        ("http://127.0.0.1:8080/v1", "localhost:9090"),
        ("skills/", "./elsewhere"),
    ],
)
def test_other_spellings_and_addresses_give_the_same_plan(tmp_path, old, new):
    assert planned(tmp_path, CLEAN.replace(old, new)) == planned(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("once", "twice", "5: .*once"),
        ("    model: small\n", "", "5: .*needs the 'model'"),
        ("small", "small\n    skills: s/", "7: .*'skills' needs 'program: agent'"),
        ("small", "small\n    rows: 4", "7: .*'rows' does not go with 'program'"),
        ("small", "small\n    builtin: idle", "either 'preset'"),
        ("small", "small\n    perception: pixle", "7: .*did you mean 'pixel'"),
        ("small", "small\n    options: {depth: 1}", "depth"),
        ("small", "small\n    api_key_env: NO_SUCH_VARIABLE", "7: .*variable that is set"),
        ("small", "small\n    temperature: 7", "7: .*temperature"),
        ("http:", "ws:", "7: .*starts with http"),
        ("    skills: skills/\n", "", "needs a 'skills' folder"),
        ("corrections: operator", "practice: 3", "needs 'corrections: operator' or 'model'"),
        ("    corrections: operator\n", "", "12: there is no folder .*skills"),
        ("skills/", "study.yaml", "12: .*cannot be read as a folder"),
        ("host:", "command_hold: [1, 2]\nhost:", "1: cap is a program"),
        ("host:", "max_corrections: 2\nhost:", "1: .*needs 'participants'"),
        ("host:", "participants: [p1, P1]\nhost:", "1: .*listed twice"),
        ("host:", "scenes: 3\nparticipants: [p1, p2]\nhost:", "1: .*a multiple of 2"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        planned(tmp_path, CLEAN.replace(old, new, 1))
