import pytest

from robotrial.importers.build import import_run
from tests.importers.tables import imported


def table(*names):
    rows = (f"{policy},{task},{scene},yes" for scene, (policy, task) in enumerate(names))
    return "\n".join(["policy,task,scene,success", *rows])


def notes(tmp_path, *names):
    (tmp_path / "t.csv").write_text(table(*names))
    return " ".join(import_run([tmp_path / "t.csv"], tmp_path / "run").notes)


def test_a_name_retyped_with_other_marks_is_the_same_name(tmp_path):
    first = ("OpenVLA-OFT", "fold Lab's T-shirt")
    retyped = [("OpenVLA–OFT", "fold Lab’s T-shirt"), ("openvla_oft", "fold_lab's_t shirt")]
    plan = imported(tmp_path, table(first, *retyped)).plan
    assert [(trial.policy, trial.task) for trial in plan.trials] == [first] * 3
    assert plan.trials == imported(tmp_path, table(*[first] * 3), out="clean").plan.trials


def test_marks_that_carry_meaning_keep_names_apart(tmp_path):
    names = ["ours", "ours+", "ours-", "pi0.5", "pi05", "shift 1", "shift -1"]
    assert list(imported(tmp_path, table(*[(n, "fold") for n in names])).plan.policies) == names


def test_failure_modes_are_counted_as_one_however_typed(tmp_path):
    modes = ["Missed grasp", "missed-grasp.", "missed_grasp", "ｍｉｓｓｅｄ  grasp"]
    rows = "".join(f"a,fold,no,{mode}\n" for mode in modes)
    run = imported(tmp_path, "policy,task,success,failure_mode\n" + rows)
    assert [outcome.marks.failure_mode for outcome in run.outcomes()] == ["missed grasp"] * 4


def test_a_likely_slip_in_a_name_is_pointed_out(tmp_path):
    usual = [("OpenVLA", "open drawer")] * 4
    said = notes(tmp_path, *usual, ("OpenVAL", "open drawer"), ("OpenVLA", "open draer"))
    assert "policy 'OpenVAL' has 1 rollout(s), and 'OpenVLA' has 5" in said
    assert "task 'open draer' has 1 rollout(s), and 'open drawer' has 5" in said


@pytest.mark.parametrize(
    "names", [["model pi0"] * 4 + ["model pi05"], ["variant a", "variant b"], ["act"] * 4 + ["dp"]]
)
def test_names_that_differ_on_purpose_raise_no_doubt(tmp_path, names):
    assert "counted apart" not in notes(tmp_path, *[(name, "fold") for name in names])
