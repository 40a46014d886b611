import pytest

from robotrial import InputError
from robotrial.running.policies.building import build_policies
from robotrial.study.study import read_study
from robotrial.study.tasks.lookup import find_tasks

CLEAN = """\
name: kitchen
seed: 7
host: {type: twin}
policies:
  pi05:
    preset: pi05_droid
    url: "ws://127.0.0.1:8000"
    timeout_s: 30
  baseline: {builtin: idle}
tasks:
  - tabletop/banana_on_plate
  - tabletop/block_in_basket
scenes: 10
video: false
"""


def load(tmp_path, text):
    path = tmp_path / "study.yaml"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    study = read_study(path)
    policies = {name: (e.planned, e.timeout_s) for name, e in build_policies(study, {}).items()}
    rest = study.file.model_dump(exclude={"policies", "tasks", "host"})
    return rest, study.host, policies, find_tasks(study, ()), study.analysis(policies)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("scenes:", "scnes:", "13: unknown key 'scnes'; did you mean 'scenes'?"),
        ("timeout_s", "timeout", "8: unknown key 'timeout'; did you mean 'timeout_s'?"),
        ("pi05_droid", "pi05_driod", "6: unknown preset 'pi05_driod'; did you mean 'pi05_droid'?"),
        ("idle", "idel", "9: unknown built-in policy 'idel'; did you mean 'idle'?"),
        ("twin", "twim", "3: unknown host 'twim'; did you mean 'twin'?"),
        ("type:", "tpye:", "3: unknown key 'tpye'; did you mean 'type'?"),
        (
            "block_in_basket",
            "block_in_baskt",
            "12: unknown task 'tabletop/block_in_baskt'; did you mean 'tabletop/block_in_basket'?",
        ),
        ("block_in_basket", "banana_on_plate", "12: the task 'tabletop/banana_on_plate' is listed"),
        ("scenes: 10", "scenes: ten", "13: 'scenes': input should be a valid integer"),
        ("scenes: 10", "scenes: 0", "13: 'scenes': input should be greater than or equal to 1"),
        ("scenes: 10", "scenes:", "13: 'scenes' has no value"),
        ("timeout_s: 30", "timeout_s: .nan", "8: 'timeout_s': input should be a valid number"),
        ("video: false", "seed: 8", "14: 'seed' is given twice"),
        ("video: false", "seeds: 3", "14: 'seeds: 3' could be how many there are"),
        ("video: false", "participants: 6", "14: 'participants: 6' could be how many"),
        ("video: false", "seeds: [1, 1]", "14: a seed is listed twice"),
        ("video: false", "analysis: {compare: [[pi05, base]]}", "14: unknown policy 'base'"),
        ('    url: "ws://127.0.0.1:8000"\n', "", "6: a preset needs the 'url' of its server"),
        ("ws://", "tcp://", "7: the preset speaks openpi, so 'url' must start with ws://"),
        ("timeout_s: 30", "api_key_env: UNSET_KEY", "8: 'api_key_env' must name an environment"),
        ("idle}", "idle, url: x}", "9: 'url' does not go with 'builtin'"),
        ("idle", "nowhere:Nothing", "9: cannot load nowhere:Nothing"),
        ("    preset", "\tpreset", "6: YAML allows no tab here"),
        ("name:", "```yaml\nname:", "1: a backtick cannot start a value"),
        ("host: {type: twin}\n", "", "1: 'host' is missing"),
    ],
)
def test_a_mistake_is_named_by_file_and_line(tmp_path, old, new, message):
    with pytest.raises(InputError) as caught:
        load(tmp_path, CLEAN.replace(old, new))
    assert str(caught.value).startswith(f"{tmp_path / 'study.yaml'}:{message}")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace(" ", "\N{NO-BREAK SPACE}"),
        "---\n# A title\n\n" + CLEAN.replace("\n", "  \n\n") + "...\n",
        CLEAN.replace("scenes", "Scenes").replace("timeout_s", "Timeout-S").replace("type", "TYPE"),
        CLEAN.replace("twin", "Twin").replace("idle", "IDLE").replace("pi05_droid", "PI05-DROID"),
        CLEAN.replace("tabletop/", "").replace("{type: twin}", "twin"),
        CLEAN.replace("false", "No").replace("10", '"10"').replace(": 30", ": 3e1"),
        CLEAN.replace("seed: 7", "seed: 007").replace("scenes: 10", "scenes: 010"),
    ],
)
def test_a_study_as_people_save_it_means_the_same(tmp_path, text):
    assert load(tmp_path, text) == load(tmp_path, CLEAN)


def test_text_is_never_guessed_to_be_a_number_a_date_or_a_boolean(tmp_path):
    text = (
        CLEAN.replace("kitchen", "2026-01-02").replace("baseline", "no").replace("pi05:", "1.10:")
    )
    text = text.replace("{type: twin}", "{type: droid, scene_camera: 0123, wrist_camera: 456}")
    rest, host, policies, *_ = load(tmp_path, text)
    assert rest["name"] == "2026-01-02" and list(policies) == ["1.10", "no"]
    assert host.planned.options == {"scene_camera": "0123", "wrist_camera": "456"}


def test_policies_can_share_settings_through_an_anchor(tmp_path):
    text = CLEAN.replace("  pi05:", "  pi05: &base").replace("builtin: idle", "<<: *base, rows: 2")
    policies = load(tmp_path, text)[2]
    assert [planned.settings.rows for planned, _ in policies.values()] == [8, 2]


BOMB = "a0: &a0 [x, x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(20)
)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the file is empty"),
        ("just words", "must hold keys and values"),
        ("#" * 300_000, "larger than the limit of 256 KiB"),
        ("a: " + "[" * 100_000, "nested deeper than the limit of 32"),
        ("a: &a [*a]", "nested deeper than the limit of 32"),
        (BOMB, "more values than the limit of 50,000"),
        (b"name: caf\xe9", "save it as UTF-8"),
        (CLEAN + "x: !!python/object/apply:os.getcwd []", "unknown key 'x'"),
    ],
    ids=["empty", "words", "large", "deep", "loop", "aliases", "latin", "tag"],
)
def test_files_past_a_limit_or_of_another_kind_are_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, text)
