"""Ways to tamper with a run. Each makes its change, and returns what the audit must say."""

import json
import shutil

import numpy as np

from robotrial.store.attempts.start import arrays_hash
from tests.forgery import edit, edit_trace, repeat, sha256


def deleted(which):
    def fault(run):
        shutil.rmtree(folder := getattr(run, which))
        return f"trials attempts/{folder.name[:6]}-*: is missing"

    return fault


def traced(which, change, said):
    def fault(run):
        edit_trace(folder := getattr(run, which), change)
        return said.format(f"attempts/{folder.name}/trace.parquet:")

    return fault


def recorded(which, name, change, said):
    def fault(run):
        edit((folder := getattr(run, which)) / name, change)
        return said.format(f"attempts/{folder.name}/{name}:")

    return fault


def planned(change, said):
    def fault(run):
        edit(run.folder / "manifest.json", lambda manifest: change(manifest["plan"]))
        return f"manifest.json: {said}"

    return fault


def voided(end, said):
    def fault(run):
        repeat(run.folder, run.failure)
        edit(run.failure / "result.json", {"end": end})
        (run.failure / "verdicts.jsonl").unlink()
        return f"replacement attempts/{run.failure.name}/result.json: {said}"

    return fault


def cut_and_voided(run):
    voided("outage", "")(run)
    edit_trace(run.failure, lambda rows: [rows.pop() for _ in range(2)])
    edit(run.failure / "result.json", {"steps": 12, "queries": 3})
    return f"replacement attempts/{run.failure.name}/trace.parquet: ends before video.mp4"


def repeated(run):
    return f"replacement attempts/{repeat(run.folder, run.failure).name}/attempt.json: repeats"


def unplanned(run):
    edit((extra := repeat(run.folder, run.success)) / "attempt.json", {"trial": "0" * 16})
    return f"trials attempts/{extra.name}/attempt.json: is of no planned trial"


def retaken(run):
    ruling = {"end": "retake", "author": "x", "at": "2026-01-01T00:00:00Z", "reason": "unlucky"}
    (run.failure / "rulings.jsonl").write_text(json.dumps(ruling) + "\n")
    return f"replacement attempts/{run.failure.name}/rulings.jsonl: retakes"


def flipped_throughout(run):
    edit(run.failure / "verdicts.jsonl", lambda verdict: verdict["marks"].update(success=True))
    edit(run.failure / "result.json", {"end": "success"})
    return f"outcomes attempts/{run.failure.name}/result.json: says success"


def closed_gap(run):
    def change(rows):
        del rows[2]
        for step, row in enumerate(rows):
            row["step"] = step

    edit_trace(run.success, change)
    edit(run.success / "result.json", lambda result: result.update(steps=result["steps"] - 1))
    return f"traces attempts/{run.success.name}/trace.parquet: has a gap: simulated time"


def restarted(array, rehash, said):
    def fault(run):
        with np.load(run.failure / "start.npz") as stored:
            arrays = dict(stored) | {array: stored[array] + 1}
        np.savez(run.failure / "start.npz", **arrays)
        if rehash:
            edit(run.failure / "attempt.json", {"scene_hash": arrays_hash(arrays)})
        return f"starts attempts/{run.failure.name}/start.npz: {said}"

    return fault


def other_checkpoint_throughout(run):
    manifest = run.folder / "manifest.json"
    edit(manifest, lambda each: each["plan"]["policies"]["bad"].update(checkpoint="other"))
    for opening in run.folder.glob("attempts/*/attempt.json"):
        edit(opening, {"manifest": sha256(manifest)})
    return "settings manifest.json: the ids of 4 trial(s) do not follow"


def other_source(run):
    edit(run.folder / "manifest.json", lambda m: m["policies"]["bad"].update(source_sha256="0"))
    return "settings manifest.json: is not the one"


def copied_trace(run):
    shutil.copy(run.success / "trace.parquet", run.failure)
    return f"traces attempts/{run.failure.name}/trace.parquet: is the trace of {run.success.name}"


def then_logged(run, *events):
    last = json.loads((path := run / "events.jsonl").read_text().splitlines()[-1])
    with path.open("a") as log:
        for kind, more in events:
            print(json.dumps(last | {"kind": kind, "attempts": last["attempts"] + more}), file=log)


def deleted_and_run_again(run):
    then_logged(run.folder, ("opened", -1), ("closed", 0))
    return f"falls from {int(run.last.name[:6])} to"


def stripped_and_resumed(run):
    repeat(run.folder, run.last)
    edit(run.last / "result.json", {"end": "killed"})
    (run.last / "verdicts.jsonl").unlink()
    then_logged(run.folder, ("opened", 0), ("closed", 1))
    return f"replacement attempts/{run.last.name}/result.json: is void as killed"


def stripped(run):
    (run.last / "result.json").unlink()
    return f"trials attempts/{run.last.name}/result.json: is missing"


def marks(**changes):
    return lambda verdict: verdict["marks"].update(changes)


def cell(row, column, value):
    return lambda rows: rows[row].update({column: value})


def move_query(rows):
    rows[5]["query"], rows[7]["query"] = False, True


def swap_query(rows):
    rows[5]["query"], rows[4]["query"] = False, True


FAULTS = {
    "first attempt deleted": deleted("first"),
    "last attempt deleted": deleted("last"),
    "void attempt deleted": deleted("void"),
    "last attempt deleted and run again": deleted_and_run_again,
    "last result deleted": stripped,
    "last result deleted, and resumed": stripped_and_resumed,
    "trace copied": copied_trace,
    "unplanned attempt": unplanned,
    "failure repeated": repeated,
    "failure cut short as outage": cut_and_voided,
    "failure retaken": retaken,
    "failure as outage": voided("outage", "says outage, but the trace shows the step limit"),
    "failure as rig fault": voided("rig_fault", "is void by a rig fault"),
    "failure as killed": voided("killed", "is void as killed"),
    "failure as interrupted": voided("interrupted", "is void as interrupted"),
    "failure as retake": voided("retake", "is a retake"),
    "row deleted": traced("failure", lambda rows: rows.pop(3), "traces {} has a gap: row 3"),
    "row deleted and renumbered": closed_gap,
    "trace cut short": traced("failure", list.pop, "protocol {} ends after 13 steps"),
    "limit passed": traced("failure", lambda r: r.append(r[-1]), "protocol {} runs for 15 steps"),
    "success passed over": traced("failure", cell(4, "success", True), "protocol {} goes on after"),
    "retention cut short": traced("success", list.pop, "protocol {} has 9 steps of retention"),
    "moved in retention": traced("success", cell(-2, "raw_action", [1.0] * 8), "{} the arm or"),
    "hold broken": traced("held", cell(2, "phase", "command"), "protocol {} does not hold"),
    "hold doubled": traced("held", cell(2, "raw_action", [-0.1] + [0] * 7), "{} step 2 does not"),
    "chunk overrun": traced("held", move_query, "protocol {} more rows of a chunk"),
    "query in a hold": traced("held", swap_query, "protocol {} the policy was not queried"),
    "other first row": traced("failure", cell(0, "world.goal", [9.0]), "starts {} starts scene 1"),
    "verdict flipped": recorded(
        "failure", "verdicts.jsonl", marks(success=True), "{} gives success"
    ),
    "retention flipped": recorded(
        "success", "verdicts.jsonl", marks(retained=False), "{} gives ret"
    ),
    "verdict disguised": recorded("failure", "verdicts.jsonl", {"by": "operator"}, "{} holds verd"),
    "success denied": recorded(
        "success", "result.json", {"end": "policy_fault"}, "outcomes {} says"
    ),
    "end and verdict flipped": flipped_throughout,
    "other start": restarted("seed", False, "does not give the scene hash"),
    "other start, hashed": restarted("seed", True, "starts scene 1 of dial/left otherwise"),
    "start unlike the trace": restarted("qpos", True, "disagrees with row 0"),
    "other physics": recorded("failure", "start.json", {"physics": {}}, "starts {} starts scene"),
    "of another run": recorded(
        "failure", "attempt.json", {"manifest": "0"}, "settings {} ran under"
    ),
    "step limit": planned(lambda p: p["tasks"]["dial/left"].update(max_steps=99), "the ids of 8"),
    "alpha": planned(lambda plan: plan["analysis"].update(alpha=0.2), "is not the one"),
    "seed": planned(lambda plan: plan.update(seed=4), "the seed of scene"),
    "trial dropped": planned(lambda plan: plan["trials"].pop(), "scene 1 of dial/left does not"),
    "scenes reordered": planned(lambda plan: plan["scenes"].reverse(), "its scenes are not in"),
    "checkpoint": other_checkpoint_throughout,
    "source": other_source,
}
