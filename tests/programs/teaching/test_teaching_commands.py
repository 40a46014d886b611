"""Corrections through the installed command.

These are tests of the loop, not of a model: the endpoint is a script, which answers with a
program written by hand once the right words reach its prompt.
"""

import signal
from contextlib import closing

import pytest

from robotrial.designs.corrections.records import read_corrected
from robotrial.programs.keys import Practised
from robotrial.programs.transcript import read_transcript
from robotrial.store.attempts.trace import read_trace
from robotrial.store.run import read_run
from tests import commands
from tests.console.pages import confirm, press, reach, sees
from tests.console.terminals import Terminal
from tests.console.test_whole_study import start  # noqa: F401
from tests.invocations import invoke
from tests.outside import ROOT, browser_page
from tests.programs.endpoint import fenced, skill
from tests.programs.teaching.classroom import HELPFUL, agent, knob_study, purposes, story

LOWER = "You closed the fingers above it. Come all the way down first."
SKILL = skill("Come down before closing", "Reach the grasp pose itself, and only then close.")
PROGRAM = """
x, y, z, yaw, _, _ = grasp_pose({item!r})
move_to([x, y, z + 0.1, yaw], speed=0.3)
move_to([x, y, z + {above_m}], speed=0.3)
set_gripper(0)
move_by([0, 0, 0.15], speed=0.3)
if check_grasp():
    x, y, z = placement_pose({place!r})
    move_to([x, y, max(z, get_pose()[2])], speed=0.3)
    move_until_contact([0, 0, -0.2], speed=0.1)
    set_gripper(0.085)
    move_by([0, 0, 0.1], speed=0.3)
"""
IMPORTABLE = {"PYTHONPATH": str(ROOT)}


def picker(request):
    if request.purpose == "condense":
        return SKILL
    item, place = ("banana", "plate") if "banana on the" in request.text else ("block", "basket")
    knows = f"Correction: {LOWER}" in request.text or SKILL.strip() in request.text
    return fenced(PROGRAM.format(item=item, place=place, above_m=0 if knows else 0.07))


def test_the_loop_not_a_model_from_a_missed_grasp_on_the_twin_to_a_skill_in_the_next_task(
    start,  # noqa: F811
    endpoint,
    tmp_path,
):
    endpoint.script, out = picker, tmp_path / "run"
    policy = endpoint.policy(
        "agent", perception="privileged", skills="skills", corrections="operator"
    )
    tasks = ["tabletop/banana_on_plate", "tabletop/block_in_basket"]
    keys = {"host": "twin", "policies": {"a": policy}, "tasks": tasks, "scenes": 1, "video": False}
    with closing(Terminal()) as terminal:
        study = commands.write_study(tmp_path, keys)
        run = start("run", study, "--out", out, device=terminal.device)
        terminal.expect("check_grasp() -> false")
        terminal.answer("What should it do differently?", f"{LOWER}\n")
        terminal.expect("come-down-before-closing.md")
        terminal.answer("[Enter] go on", "\n")
        for words in ("banana_on_plate: a success", "block_in_basket: a success", "Report:"):
            terminal.expect(words)
        assert run.finish() == 0

    practice = tmp_path / "skills" / "practice"
    assert story(practice) == ["failure", "correction", "skill", "success", "success"]
    missed, mended = sorted(practice.glob("*banana*/*"))
    heights_m = [read_trace(each)["world.banana"][:, 2] for each in (missed, mended)]
    assert heights_m[0].max() < 0.03 < 0.1 < heights_m[1].max()
    assert read_transcript(missed).error is None
    assert read_transcript(mended).corrections == (LOWER,)
    assert (tmp_path / "skills" / "come-down-before-closing.md").read_text() == SKILL

    assert purposes(endpoint) == ["write", "condense", "rewrite", "write", "write", "write"]
    next_task = endpoint.requests[3].text
    assert "basket" in next_task and SKILL.strip() in next_task and LOWER not in next_task
    stored = read_run(out)
    assert [attempt.marks.success for attempt in stored.attempts] == [True, True]
    assert stored.plan.policies["a"].teaching.practised == {
        tasks[0]: Practised(rollouts=2, corrections=1),
        tasks[1]: Practised(rollouts=1),
    }
    commands.robotrial("audit", out)


@pytest.mark.parametrize("participants", [False, True])
def test_a_kill_in_the_corrected_rollout(endpoint, tmp_path, participants):
    out, practice = tmp_path / "run", tmp_path / "skills" / "practice"
    keys = {} if participants else {"skills": "skills", "practice": 2}
    study = knob_study({"a": agent(endpoint, corrections="model", **keys)}, scenes=1)
    study = commands.write_study(tmp_path, study | ({} if keys else {"participants": ["P1"]}))
    commands.robotrial("run", study, "--out", out, env={"KNOB_KILLS": "1"}, status=-signal.SIGKILL)

    run = invoke(study, out)
    assert run.complete
    if participants:
        assert story(out) == ["correction", "killed", "success"]
        commands.robotrial("audit", out)
    else:
        assert story(practice) == ["failure", "correction", "skill", "killed"]
        assert run.plan.policies["a"].teaching.practised["dial/left"].rollouts == 2


def test_a_participant_corrects_on_the_page_and_the_run_is_incomplete_until_then(
    start,  # noqa: F811
    endpoint,
    tmp_path,
):
    keys = knob_study({"quokka": agent(endpoint)}, True, participants=["P1"], scenes=1)
    study, out = commands.write_study(tmp_path, keys), tmp_path / "run"

    def roll_out(page, purpose, verdict):
        sees(page, "Connect to the robot")
        confirm(page, "clear")
        sees(page, "Send the arm home?")
        confirm(page, "clear")
        sees(page, purpose)
        confirm(page, "place")
        reach(page, "score")
        press(page, verdict, "Enter")

    with browser_page() as page:
        first = start("run", study, "--out", out, environment=IMPORTABLE)
        page.goto(first.address())
        roll_out(page, "It is P1's turn", "n")
        sees(page, "saved as failure")
        assert "turn_wrist" not in page.content()
        confirm(page, "review")
        sees(page, "This breaks the blind")
        assert "quokka" not in page.content()
        press(page, "Escape", "q", "e")
        assert first.finish() == 3 and "await corrections" in first.output
        assert "still open: 1" in commands.robotrial("status", out, status=3)

        second = start("run", study, "--out", out, environment=IMPORTABLE)
        page.goto(second.address())
        sees(page, "turn_wrist(-0.3)")
        page.keyboard.type(f"{HELPFUL}\n")
        roll_out(page, "Corrected round 1 of at most 5", "y")
        sees(page, "Open the report")
        press(page, "q")
        assert second.finish() == 0, second.output
    (follow_up,) = read_corrected(read_run(out)).values()
    assert [(r.correction, r.author, r.success) for r in follow_up.rounds] == [
        (HELPFUL, "P1", True)
    ]


def test_try_spends_the_budget_that_a_run_without_a_terminal_left(
    start,  # noqa: F811
    endpoint,
    tmp_path,
):
    policy = agent(endpoint, skills="skills", corrections="operator", practice=2)
    study = commands.write_study(tmp_path, knob_study({"a": policy}))
    output = commands.robotrial("run", study, "--out", tmp_path / "run", status=3)
    assert "nobody is there to ask" in output and not (tmp_path / "run").exists()

    with closing(Terminal()) as terminal:
        trying = start("try", study, "--policy=a", environment=IMPORTABLE, device=terminal.device)
        terminal.answer("What should it do differently?", f"{HELPFUL}\n")
        terminal.answer("[Enter] go on", "\n")
        terminal.answer("[Enter] Send the arm home", "\n")
        terminal.expect("Practice rollout 2 of at most 2")
        terminal.answer("[Enter] start", "\n")
        terminal.answer("[y] success", "y\n")
        terminal.expect("practice is spent")
        terminal.answer("[Enter] Send the arm home", "q")
        assert trying.finish() == 0
    assert story(tmp_path / "skills" / "practice") == ["failure", "correction", "skill", "success"]
