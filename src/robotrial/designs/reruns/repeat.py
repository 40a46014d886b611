"""Repeating the frozen plan of a run or a bundle, on another machine, in a run of its own."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from robotrial.audit.settings import plan_problems
from robotrial.core.errors import InputError
from robotrial.designs.reruns.local import localise
from robotrial.running.part import Prepared, RunRequest
from robotrial.running.setup import Setup, set_up_for
from robotrial.store.bundle.reading import as_folder
from robotrial.store.records import Manifest
from robotrial.store.run import MANIFEST, read_manifest, was_conducted
from robotrial.store.seal import same
from robotrial.study.amend import differences
from robotrial.study.privacy.identity import CONTENT


@contextmanager
def repeated(source: Path, request: RunRequest) -> Iterator[Prepared]:
    """The plan is the original's to the letter, so scenes, seeds and trial ids are too."""
    original = _frozen(source)
    plan, out = original.plan, request.out
    if source.resolve() in (out.resolve(), *out.resolve().parents):
        raise InputError(
            f"a rerun needs a folder of its own, outside {source}. To resume that run, give the "
            "command that started it"
        )
    if request.console and not plan.attended:
        raise InputError(f"{source} ran without an operator, so its rerun takes no --console")
    here = localise(plan, request.local, request.objects or {})
    with set_up_for(plan, here.machine, here.policies, request.serving) as setup:
        if setup.offer.physical != original.host.physical:
            raise InputError("of this host and the original's, one is a real rig and one is not")
        setup.check(plan)
        identity, unlike = setup.identity_of(here.real), partial(_unlike, original, setup)
        yield Prepared(setup, plan, identity, original.id, here.options, unlike)


def _frozen(source: Path) -> Manifest:
    with as_folder(source, wanted=lambda name: name == MANIFEST) as folder:
        manifest = read_manifest(folder)
    if not was_conducted(manifest.plan):
        raise InputError(f"{source} was imported or recorded, so it has no frozen plan to rerun")
    if problem := next(plan_problems(manifest.plan), None):
        raise InputError(f"the plan of {source} cannot be trusted: {problem}")
    return manifest


def _unlike(original: Manifest, setup: Setup, own: Manifest) -> Iterator[str]:
    """Allowed, since finding out whether it matters is what a rerun is for."""
    before, now = original.host.versions, setup.host_facts().versions
    for line in differences(before, now, "versions"):
        yield f"The host differs from the original's, in {line}"
    for place, given in own.fingerprints.items():
        was = original.fingerprints.get(place)
        if was and given.startswith(CONTENT) and not (alike := same(place, was, given)):
            how = "differ from" if alike is False else "cannot be compared with"
            yield f"The files given as {place.rpartition('.')[2]!r} {how} the original's."
    ours = setup.policy_facts()
    if any(ours[name] != facts for name, facts in original.policies.items()):
        yield "A policy's source or rows differ from the original's. The manifests say whose."
