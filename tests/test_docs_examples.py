"""The manual's examples work: each YAML block is loaded as what it is, and each program is run."""

import ast
import json
import os
import re
import runpy
import shlex
import shutil
import socket
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import yaml
from typer.testing import CliRunner

import robotrial
from robotrial.cli.main import app
from robotrial.designs.reruns.repeat import _LocalFile
from robotrial.documents.document import read_document
from robotrial.measures.safety import load_profile
from robotrial.protocols.preset import load_preset
from robotrial.running.policies.building import build_policies
from robotrial.running.setup import set_up
from robotrial.study.study import read_study
from tests.export import turntable
from tests.invocations import invoke
from tests.manual import blocks, text_of
from tests.older_harness import write_configs
from tests.outside import ROOT, python_of
from tests.protocols.lerobot.test_checkpoint import save
from tests.stand_ins.servos import Bus

STUDY = {
    "host": "host: twin",
    "policies": "policies: {still: {builtin: idle}}",
    "tasks": "tasks: [tabletop/block_in_basket]",
}
"""What a page leaves out when it shows part of a study."""
PUBLIC = {"robotrial", *(f"robotrial_hosts.{name}" for name in ("api", "actions", "errors"))}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The reader's, with the files that the manual names. No simulator is installed there."""
    saved = [block for block in blocks("yaml") + blocks("python") if block.file_name]
    for block in saved:
        (tmp_path / block.file_name).write_text(block.text, encoding="utf-8")
    (tmp_path / "lab").mkdir()
    (tmp_path / "lab/policy.py").write_text(
        "from my_policy import Wave\nclass Mine(Wave):\n    def __init__(self, **options): pass\n"
    )
    (tmp_path / "skills").mkdir()
    (tmp_path / "skills/lower.md").write_text(blocks("markdown", "guides/programs.md")[0].text)
    (tmp_path / "envs/rig/bin").mkdir(parents=True)
    (tmp_path / "envs/rig/bin/python").write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    (tmp_path / "envs/rig/bin/python").chmod(0o755)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path
    for block in saved:
        sys.modules.pop(block.file_name.removesuffix(".py"), None)


def planned(text):
    keys, needed = yaml.safe_load(text), dict(STUDY)
    if "host" not in keys and re.search(r"preset: \w+_libero", text):
        text += "host: libero\ntasks: [libero_spatial/0]\n"
    elif "host" not in keys and "positions:" in text and "tasks" in keys:
        text += "host: {type: 'tests.designs.factors.lit:Bare', physical: true}\n"
    elif "type: vlabench" in text and "tasks" not in keys:
        text += "tasks: [track_1_in_distribution/select_fruit]\n"
    elif re.search("type: (gymnasium|lerobot_env)", text):
        # Only the environment knows its tasks.
        text = text.replace("envs/lerobot/bin/python", json.dumps(str(python_of("lerobot"))))
        needed.pop("tasks")
    keys = yaml.safe_load(text)
    lines = [text, *(line for key, line in needed.items() if key not in keys)]
    Path("study.yaml").write_text("\n".join(lines), encoding="utf-8")
    with (
        mock.patch.object(socket.socket, "connect", side_effect=AssertionError("it connected")),
        set_up(read_study(Path("study.yaml")), planning=True) as setup,
    ):
        return setup.plan(attended=False)


def check_fixture(keys, path):
    host, scene = "twin", keys.get("scene", "")
    if scene.startswith("libero"):
        # Only the simulator knows the objects' names.
        host = f"{{type: libero, python: {json.dumps(str(python_of('libero')))}}}"
    elif scene:
        host = "vlabench"
    shutil.copy(path, "donor.yaml")
    study = f"host: {host}\ndesign: paired_requests\ntasks: [block.yaml, donor.yaml]\nscenes: 1\n"
    assert len(planned(study).trials) == 2 * 4 * len(keys.get("pairs", [keys]))


def check_robot(host, folder):
    """With a calibration where LeRobot looks for one, and our plug-in for the reader's."""
    calibration = folder / ".cache/huggingface/lerobot/calibration/robots/so_follower"
    calibration.mkdir(parents=True)
    Bus(calibration, "mine").unplug()
    shutil.copy(ROOT / "tests/hosts/lerobot_robot/dummy_robot.py", folder)
    if host["robot"]["type"] == "my_slide":
        host["robot"] = {"type": "dummy", "discover_packages_path": "dummy_robot"}
    host["python"] = str(python_of("lerobot"))
    policies = "policies: {a: {builtin: 'tests.hosts.lerobot_robot.reach:Reach'}}"
    with mock.patch.dict(os.environ, HF_LEROBOT_CALIBRATION=str(calibration.parents[1])):
        assert planned(f"host: {json.dumps(host)}\n{policies}\n").trials


@pytest.mark.parametrize("block", blocks("yaml"), ids=str)
def test_a_yaml_block_is_taken_as_what_it_is(block, folder):
    keys, path = yaml.safe_load(block.text), folder / "block.yaml"
    path.write_text(block.text, encoding="utf-8")
    if "specs" in keys:
        assert set(keys["specs"]) <= {spec.name for spec in load_profile(path).specs}
    elif "extends" in keys or "protocol" in keys:
        assert load_preset(path.name, folder).rows == keys["rows"]
    elif block.page == "guides/publishing.md" and "lerobot:" in block.text:
        assert set(read_document(path).validate(_LocalFile).policies) == set(keys["policies"])
    elif block.page == "tutorials/trained-policy.md":
        assert block.text in (ROOT / "examples/learned/study.yaml").read_text(encoding="utf-8")
    elif "lerobot:" in block.text and "host" not in keys:
        for run in ("act", "run7", "smolvla"):
            save(folder / f"outputs/{run}/checkpoints/000500/pretrained_model", size=8)
            (folder / f"outputs/{run}/checkpoints/last").symlink_to("000500")
        path.write_text(f"{block.text}host: twin\n", encoding="utf-8")
        names = build_policies(read_study(path), {})
        assert [name.removesuffix("-500") for name in names] == list(keys["policies"])
        for name in names.keys() - keys["policies"].keys():
            assert f"`{name}`" in text_of("guides/lerobot.md")
    elif "type: lerobot_robot" in block.text:
        check_robot(keys["host"], folder)
    elif "wordings" in keys:
        assert list(planned("tasks: [block.yaml]\n").tasks) == ["block"]
    elif "a" in keys or "pairs" in keys:
        check_fixture(keys, path)
    elif block.page == "guides/switching.md":
        write_configs(folder)
        assert f"is {len(planned(block.text).trials)} trials" in text_of(block.page)
    else:
        # Several `host:` lines are alternatives.
        hosts = re.findall(r"^host:.*\n", block.text, re.M)
        for text in hosts if len(hosts) > 1 else [block.text]:
            assert list(planned(text).policies) == list(keys.get("policies", ["still"]))


def run_block(block, **options):
    Path("block.py").write_text(block.text, encoding="utf-8")
    return runpy.run_path("block.py", **options)


@pytest.mark.parametrize("block", blocks("python"), ids=str)
def test_a_python_block_runs_on_public_names(block, capsys):
    nodes = list(ast.walk(ast.parse(block.text)))
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    modules |= {each.name for node in nodes if isinstance(node, ast.Import) for each in node.names}
    assert {module for module in modules if module.startswith("robotrial")} <= PUBLIC
    if block.page == "guides/export.md":
        invoke(turntable.study(scenes=1), Path("runs/kitchen"))
    if block.page != "guides/workers.md":
        run_block(block)
    if block.page == "tutorials/own-policy.md" and not block.file_name:
        assert capsys.readouterr().out.startswith("True runs/wave/report/report.html")


def test_the_slurm_script_hands_its_cluster_to_run():
    """There is no Slurm here, so this shows only that the call fits `robotrial.run`."""
    jobqueue = mock.MagicMock()
    with (
        mock.patch.dict(sys.modules, dask_jobqueue=jobqueue),
        mock.patch.object(robotrial, "run", autospec=True) as run,
    ):
        run_block(blocks("python", "guides/workers.md")[0], run_name="__main__")
    cluster = jobqueue.SLURMCluster().__enter__()
    assert run.call_args.kwargs["scheduler"] is cluster.scheduler_address


def test_the_perception_finds_a_grasp_or_says_that_it_cannot():
    known = {"block": (0.5, 0.1, 0.04)}
    tracker = {"my_tracker": lambda image, name: known.get(name)}
    markers = run_block(blocks("python", "guides/programs.md")[0], init_globals=tracker)[
        "Markers"
    ]()
    query = robotrial.Query("", {"scene": np.zeros((4, 4, 3), np.uint8)}, {})
    assert markers.find(query, "block").position_m == known["block"]
    with pytest.raises(robotrial.ToolError, match="no marker for cup"):
        markers.find(query, "cup")


class Nudging(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"{}")

    def do_POST(self):
        joints = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["joints"]
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"actions": [[joints[0] - 0.03, *joints[1:], 0]]}).encode())


def test_the_policy_and_the_clients_move_the_host(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with HTTPServer(("127.0.0.1", 0), Nudging) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/act"
        policies = {
            "wave": {"builtin": "my_policy:Wave"},
            "remote": {"builtin": "my_client:Remote", "options": {"url": url}},
            "plain": {"preset": "my_model.yaml", "url": url.removesuffix("/act")},
        }
        study = {"host": "my_rig:MyRig", "policies": policies, "tasks": ["block_in_basket"]}
        robotrial.run(study | {"scenes": 1, "max_steps": 1, "blind": False}, "run")
        server.shutdown()
    tables = robotrial.load_run("run")
    moved = {
        row.policy: np.diff(np.stack(tables.trace(row.attempt)["state.joint_position"])[:, 0])[0]
        for row in tables.attempts.itertuples()
    }
    assert moved == pytest.approx({"wave": 0.02, "remote": -0.03, "plain": -0.03})
    query = robotrial.Query("", {}, {"joint_position": np.zeros(7)})
    with pytest.raises(robotrial.Outage):
        sys.modules["my_client"].Remote(url).act(query)


def test_the_measure_reaches_the_report():
    study = {"host": "twin", "tasks": ["block_in_basket"], "scenes": 1, "max_steps": 2}
    study |= {"policies": {"wave": {"builtin": "my_policy:Wave"}}, "video": False}
    robotrial.run(study | {"analysis": {"measures": ["my_measure:Effort"]}}, "run")
    tables = robotrial.load_run("run")
    (trial,) = tables.trials.itertuples()
    start, first, second = tables.trace(trial.attempt)["state.joint_position"]
    assert 0 < trial.effort == pytest.approx(sum(abs(first - start) + abs(second - first)))
    summary = json.loads(Path("run/report/summary.json").read_text(encoding="utf-8"))
    assert summary["policies"]["wave"]["measures"]["effort"] == pytest.approx(trial.effort)
    assert "effort" in summary["comparisons_by_outcome"]
    assert "Effort" in Path("run/report/report.html").read_text(encoding="utf-8")


def test_the_entry_points_are_the_example_packages():
    (block,) = blocks("toml")
    assert block.text in (ROOT / "examples/plugin/pyproject.toml").read_text(encoding="utf-8")


def test_the_first_study_goes_as_its_guide_says(folder):
    lines = "".join(block.text for block in blocks("sh", "tutorials/first-study.md")).splitlines()
    for line in (line for line in lines if line.startswith("robotrial ")):
        done = CliRunner().invoke(app, shlex.split(line)[1:], catch_exceptions=False)
        assert done.exit_code == 0, (line, done.output)
        if line == "robotrial init":
            # Shortened, to keep the test quick.
            study = yaml.safe_load(Path("study.yaml").read_text()) | {"scenes": 1, "max_steps": 2}
            Path("study.yaml").write_text(yaml.safe_dump(study))
    written = {path.name for path in (folder / "runs/first/report").iterdir()}
    assert {"report.html", "table.tex", "methods.tex", "figures", "trials.csv"} <= written
    assert list(folder.glob("study-check/**/*.png")) and list(folder.glob("practice/**/*.mp4"))
