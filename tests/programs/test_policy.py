"""Program policies in the loop, with a scripted endpoint: tests of the loop, and of no model."""

import numpy as np
import pytest

from robotrial import InputError, Needs, Start
from robotrial.api import evidence
from robotrial.api.conduct import conduct
from robotrial.programs.keys import library_sha256
from robotrial.programs.model import chat
from robotrial.programs.perception import Perception, ToolError
from robotrial.programs.policy import SETTLING_STEPS
from robotrial.programs.transcript import read_transcript
from robotrial.running.check import check
from robotrial.running.part import RunRequest
from robotrial.running.policies.building import build_policies
from robotrial.running.setup import set_up
from robotrial.study.study import read_study
from tests import invocations
from tests.commands import write_study
from tests.designs.paired_requests.test_loop import PAIRS, UP, Fork
from tests.fakes import HOME, Dial, Turner, dial_study
from tests.invocations import calls, ends, invoke, snapshot
from tests.programs.endpoint import Fault, Scripted, completion, fenced, skill

SEES = "tests.programs.test_policy:Nothing"
PAUSE = fenced("wait(0.2)")
KEY = "plain-words-as-a-key"
RIG = {"type": "tests.fakes:Dial", "physical": True}


class Nothing(Perception):
    def needs(self):
        return Needs(actions=None, cameras=("scene",))

    def detect(self, query, name):
        return []


@pytest.fixture(autouse=True)
def _no_waits(monkeypatch):
    monkeypatch.setattr(chat, "WAITS_S", (0, 0, 0))


def study(endpoint, program="once", host=None, **keys):
    policies = {"cap": endpoint.policy(program, perception=SEES, **keys)}
    changes = {"host": host} if host else {}
    return dial_study(scenes=1, max_steps=100, video=False, policies=policies, **changes)


def transcripts(run):
    return [read_transcript(attempt.folder) for attempt in run.attempts]


def test_a_program_that_ends_is_held_still_and_everything_is_kept(tmp_path):
    with Scripted([fenced("print('hello')\nwait(0.2)")]) as endpoint:
        run = invoke(study(endpoint), tmp_path)
    (attempt,), (kept,) = run.attempts, transcripts(run)
    assert ends(run) == ["finished"] and not attempt.marks.success
    assert attempt.result.steps == 3 + SETTLING_STEPS and "program.json" in attempt.result.sha256
    assert np.allclose([call[1] for call in calls("step")], [*HOME, 0])
    assert (kept.program, kept.printed) == ("print('hello')\nwait(0.2)\n", "hello\n")
    assert [(call.tool, call.line) for call in kept.calls] == [("wait", 2)]
    (exchange,), (request,) = kept.exchanges, endpoint.requests
    assert "\n".join(message.text for message in exchange.messages) == request.text
    assert request.text.endswith("Instruction: turn the left dial")
    assert (exchange.prompt_tokens, exchange.completion_tokens) == (11, 7)
    assert exchange.seed == request.body["seed"]


def test_a_goal_that_comes_about_after_the_last_line_counts_and_is_retained(tmp_path, monkeypatch):
    step = Dial.step

    def falling(self, action, cameras):
        self.goal_rad = -1 if self.steps >= 10 else self.goal_rad
        return step(self, action, cameras)

    monkeypatch.setattr(Dial, "step", falling)
    with Scripted([PAUSE]) as endpoint:
        (attempt,) = invoke(study(endpoint) | {"retention": True}, tmp_path).attempts
    assert (attempt.end, attempt.result.steps, attempt.marks.retained) == ("success", 11, True)


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        ("I would turn it.", "no fenced Python block"),
        (completion("```python\nmove_by([0, 0, 0.1])", "length"), "token limit"),
        (fenced("move_by([0, 0"), "SyntaxError"),
        (fenced("1 / 0"), "line 1: ZeroDivisionError"),
        (fenced("while True: pass"), "no tool call for 0.2 s"),
    ],
    ids=range(5),
)
def test_a_bad_reply_is_a_counted_failure_and_the_study_goes_on(tmp_path, reply, words):
    with Scripted([reply, PAUSE]) as endpoint:
        run = invoke(study(endpoint, timeout_s=0.2) | {"scenes": 2}, tmp_path)
    assert ends(run) == ["policy_fault", "finished"] and run.complete
    assert run.attempts[0].result.steps == 0 and not run.outcomes()[0].marks.success
    assert words in run.attempts[0].result.detail and words in transcripts(run)[0].error
    assert transcripts(run)[1].error is None


def test_a_crash_is_reported_as_what_it_was(tmp_path):
    operator = invocations.Scripted(stop_at=None)
    with Scripted([fenced("1 / 0")]) as endpoint:
        invoke(study(endpoint), tmp_path, operator)
    (said,) = (note for note in operator.notes if "fails" in note)
    assert "ZeroDivisionError" in said and "actions" not in said


def test_an_outage_voids_the_attempt_and_the_trial_is_tried_again(tmp_path):
    with Scripted([Fault(429)] * 5 + [PAUSE]) as endpoint:
        run = invoke(study(endpoint), tmp_path)
    assert ends(run) == ["outage", "finished"]
    void, counted = (each.exchanges[0] for each in transcripts(run))
    assert (void.tries, void.reply, counted.tries) == (4, None, 2) and "429" in void.error
    assert void.seed == counted.seed


def test_an_outage_of_perception_is_void_even_if_the_program_catches_errors(tmp_path):
    asks = fenced("try:\n    ask_image('Is it on?')\nexcept Exception:\n    pass")
    with Scripted(lambda request: asks if request.purpose == "write" else Fault(503)) as endpoint:
        run = invoke(study(endpoint), tmp_path)
    assert set(ends(run)) == {"outage"} and run.counts()["pending"] == 1
    assert [each.purpose for each in transcripts(run)[0].exchanges] == ["write", "perceive"]


@pytest.mark.parametrize("status", [400, 500])
@pytest.mark.parametrize("purpose", ["write", "perceive"])
def test_an_error_from_a_model_that_still_greets_is_a_counted_failure(tmp_path, status, purpose):
    asks = fenced("ask_image('On?')")
    with Scripted(lambda sent: Fault(status) if sent.purpose == purpose else asks) as model:
        (attempt,) = invoke(study(model), tmp_path).attempts
    assert attempt.end == "policy_fault" and attempt.result.server_error
    assert not evidence.audit(tmp_path).failures


def test_an_error_from_a_model_that_has_stopped_greeting_too_is_void(tmp_path):
    with Scripted([Fault(500)]) as model:
        model.greeting = lambda _: Fault(500) if 1 < len(model.greetings) <= 5 else "OK"
        assert ends(invoke(study(model), tmp_path)) == ["outage", "policy_fault"]


def test_an_answer_about_an_image_that_was_cut_off_never_reaches_the_program(tmp_path):
    with Scripted([fenced("ask_image('Where?')"), completion("At 3, or no,", "length")]) as model:
        run = invoke(study(model), tmp_path)
    assert ends(run) == ["policy_fault"] and "token limit" in run.attempts[0].result.detail


def test_a_program_that_shows_images_to_a_text_model_fails_and_is_not_void(tmp_path):
    with Scripted(
        [fenced("ask_image('On?')"), Fault(500, "image input is not supported")]
    ) as llama:
        run = invoke(study(llama), tmp_path)
    assert ends(run) == ["policy_fault"] and "takes no images" in run.attempts[0].result.detail


@pytest.mark.parametrize("kind", [ToolError, OSError])
def test_an_error_of_perception_is_kept_without_its_local_path(tmp_path, monkeypatch, kind):
    def broken(*_):
        raise kind("no weights in /home/lab/models/owl.pt")

    monkeypatch.setattr(Nothing, "detect", broken)
    with Scripted([fenced("detect_objects()")]) as endpoint:
        run = invoke(study(endpoint), tmp_path)
    assert ends(run) == ["policy_fault"] and "owl.pt" in transcripts(run)[0].error
    assert b"/home/lab" not in b"".join(snapshot(tmp_path).values())


def test_a_real_path_is_withheld_and_a_made_up_one_stays_so_the_run_bundles(tmp_path, library):
    real, made_up = str(library / "notes.txt"), "/home/nobody-here/a http://localhost:8000"
    (library / "notes.md").write_text(f"See {real}.")
    program = f"print('{made_up}', 'at:\\n{real}')\nbuilt = {list(real)}\n"
    program += "print(''.join(built), ask_image(''.join(built)))"
    reply = completion(fenced(program), reasoning_content=real)
    with Scripted([reply, f"It is in {real}"]) as endpoint:
        run = invoke(study(endpoint, "agent", skills=str(library)), tmp_path / "run")
    (transcript,) = transcripts(run)
    assert made_up in transcript.printed and transcript.printed.count(">/notes.txt") == 3
    assert str(tmp_path).encode() not in b"".join(snapshot(run.folder).values())
    assert not evidence.bundle(run.folder, tmp_path / "run.zip").failures


def test_a_key_that_the_server_echoes_is_never_stored_or_shown(tmp_path, monkeypatch):
    monkeypatch.setenv("LAB_KEY", KEY)
    echo = completion(fenced(f"print('{KEY}')"), KEY, reasoning_content=KEY) | {"model": KEY}
    operator = invocations.Scripted(stop_at=None)
    with Scripted([Fault(400, f"Bearer {KEY}"), echo], key=KEY) as endpoint:
        endpoint.greeting = echo
        run = invoke(study(endpoint, api_key_env="LAB_KEY") | {"scenes": 2}, tmp_path, operator)
    assert ends(run) == ["policy_fault", "finished"] and transcripts(run)[1].printed == "***\n"
    stored = b"".join(snapshot(tmp_path).values())
    assert KEY.encode() not in stored and b"127.0.0.1" not in stored
    assert KEY not in str(operator.shown)


def test_the_program_is_on_the_disk_before_the_arm_moves(tmp_path, monkeypatch):
    step, kept = Dial.step, []

    def reading(self, action, cameras):
        kept.append(read_transcript(next(tmp_path.glob("attempts/*"))).program)
        return step(self, action, cameras)

    monkeypatch.setattr(Dial, "step", reading)
    with Scripted([PAUSE]) as endpoint:
        invoke(study(endpoint), tmp_path)
    assert kept[0] == "wait(0.2)\n"


def test_check_greets_the_model_and_moves_nothing(tmp_path):
    Dial.log.clear()
    with Scripted(["No idea."]) as endpoint, set_up(read_study(study(endpoint, host=RIG))) as setup:
        (finding,) = check(setup, tmp_path, no_robot=False)
    assert finding.passed and len(endpoint.greetings) == 1
    assert not endpoint.requests and not calls("reset", "step")


def test_a_correction_holds_until_it_is_forgotten():
    with Scripted([fenced("first()"), fenced("second()"), PAUSE]) as endpoint:
        policy = build_policies(read_study(study(endpoint, "agent")), {})["cap"].policy
        for correction in (None, "Go lower.", "Go slower.", None):
            policy.correct(correction) if correction else policy.forget()
            policy.reset(policy._briefing)
            policy.write("turn it")
    first, second, third, fresh = (request.text for request in endpoint.requests)
    assert "first()" in second and "Correction: Go lower." in second
    assert "second()" in third and "holds: Go lower." in third and "Correction: Go slower." in third
    assert fresh == first and policy.transcript.corrections == ()


@pytest.fixture
def library(tmp_path):
    folder = tmp_path / "skills"
    folder.mkdir()
    (folder / "lower.md").write_text(skill("Lower", "Lower until contact."))
    return folder


def test_the_library_is_in_the_prompt_the_plan_and_the_trials_ids(tmp_path, library):
    text = (library / "lower.md").read_text()
    with Scripted([PAUSE]) as endpoint:
        keys = study(endpoint, "agent", skills=str(library))
        plan = invoke(keys, tmp_path / "a").manifest.plan
        (library / "lower.md").write_text(skill("Lower", "Drop it."))
        (library / "new.md").write_text("Be quick.")
        other = invoke(keys, tmp_path / "b").manifest.plan
        before = snapshot(tmp_path / "a")
        with pytest.raises(InputError, match=r"cap.skills: lower.md is gone"):
            invoke(study(endpoint, "agent"), tmp_path / "a")
    assert text.strip() in endpoint.requests[0].text and snapshot(tmp_path / "a") == before
    assert plan.policies["cap"].teaching.sha256 == library_sha256({"lower.md": text})
    assert plan.trials[0].id != other.trials[0].id


def test_a_rerun_takes_the_library_from_the_plan(tmp_path, library):
    model, local = "/models/chat/small.gguf", tmp_path / "local.yaml"
    with Scripted([PAUSE], model=model) as endpoint:
        keys = study(endpoint, "agent", skills=str(library), temperature=0.5, timeout_s=7)
        original = invoke(keys, tmp_path / "a")
        (library / "lower.md").unlink()

        def again(**entry):
            host = {"type": "tests.fakes:Dial"}
            write_study(tmp_path, {"host": host, "policies": {"cap": entry}}).replace(local)
            return conduct(RunRequest(tmp_path / "a", tmp_path / "b", local))

        whole = {"url": endpoint.url, "perception": SEES, "model": model}
        for key, words in [("url", "address"), ("perception", "a class"), ("model", "give yours")]:
            with pytest.raises(InputError, match=words):
                again(**{name: value for name, value in whole.items() if name != key})
        with pytest.raises(InputError, match="'timeout_s' would change the frozen plan"):
            again(**whole, timeout_s=8)
        run = again(**whole, reply_timeout_s=20)
    assert run.manifest.plan == original.manifest.plan and ends(run) == ["finished"]
    first, second = endpoint.requests
    assert first.body == second.body and "Lower until contact." in second.text


def test_a_hosts_own_wording_is_sent_and_stored(tmp_path, monkeypatch):
    reset = Dial.reset

    def worded(self, scene, meaning):
        return Start(reset(self, scene, meaning).arrays, {"instruction": f"turn no. {scene.index}"})

    monkeypatch.setattr(Dial, "reset", worded)
    turner = Turner()
    with Scripted([PAUSE]) as endpoint:
        run = invoke(study(endpoint), tmp_path, turner=turner)
    assert endpoint.requests[0].text.endswith("Instruction: turn no. 0")
    assert {query.instruction for query in turner.queries} == {"turn no. 0"}
    assert [attempt.opening.instruction for attempt in run.attempts] == ["turn no. 0"] * 2


def test_paired_requests_reach_the_model_whatever_the_host_calls_its_scene(tmp_path, monkeypatch):
    reset = Fork.reset
    monkeypatch.setattr(
        Fork, "reset", lambda *given: Start(reset(*given).arrays, {"instruction": "the host's"})
    )
    step = Fork.step

    def levered(self, action, cameras):
        """Any motion throws the dial up."""
        return step(self, action + np.eye(8)[0] * (not np.allclose(action[:7], HOME)), cameras)

    monkeypatch.setattr(Fork, "step", levered)
    (tmp_path / "fork.yaml").write_text(PAIRS)
    swing = fenced("wait(0.2)\nmove_by([0, 0, 0.02])")
    with Scripted(lambda request: swing if request.text.endswith("go up") else PAUSE) as endpoint:
        keys = study(endpoint, host={"type": f"{Fork.__module__}:Fork"})
        keys |= {"design": "paired_requests", "tasks": [str(tmp_path / "fork.yaml")]}
        run = invoke(keys, tmp_path / "run")
    assert len(run.attempts) == 8
    trials = {trial.id: trial for trial in run.manifest.plan.trials}
    for attempt in run.attempts:
        trial = trials[attempt.opening.trial]
        told = trial.instruction
        assert read_transcript(attempt.folder).instruction == told
        assert attempt.opening.instruction is None
        expected = ("attained", (UP,)) if told.endswith("go up") else ("finished", ())
        assert (attempt.end, attempt.marks.goals) == expected
        assert attempt.marks.success == (trial.condition == "request_a")
