"""What a study file leaves unsaid, as this release settles it for a new run."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from robotrial.study.design import designs
from robotrial.study.plan import SAFETY_VERSION, Defaults, PlannedPolicy, ServerSettings, StepLimit
from robotrial.study.study import Study
from robotrial_hosts.api import NativeTask
from robotrial_hosts.libero.suites import MAX_STEPS

STOPPING_VERSION = 2
_LIBERO_STEPS = {
    "openpi": MAX_STEPS,
    "OpenVLA": MAX_STEPS,
    "vla-eval": MAX_STEPS,
    "LeRobot": MAX_STEPS | {"libero_spatial": 280},
    "GR00T": dict.fromkeys(MAX_STEPS, 720),
}
"""What each project's own evaluator allows. docs/reference/hosts/libero.md has sources."""
_EVALUATORS = {
    "openpi": "openpi",
    "openvla": "OpenVLA",
    "vla_eval": "vla-eval",
    "lerobot": "LeRobot",
    "groot": "GR00T",
}
"""By the protocol that the project's server speaks."""


def defaults_of(study: Study, policies: Collection[PlannedPolicy]) -> Defaults:
    on_libero = study.host.planned.type == "libero" and not study.file.max_steps
    defaults = Defaults(
        safety_version=SAFETY_VERSION,
        step_limits=_longest_limits(policies) if on_libero else {},
        own_joint_ranges=True,
        stopping_version=STOPPING_VERSION if study.file.analysis.stop_early else 1,
    )
    for design in designs():
        defaults = design.defaults(study, defaults)
    return defaults


def with_step_limits(natives: Sequence[NativeTask], defaults: Defaults) -> list[NativeTask]:
    names = (native.definition.get("variant", {}).get("of", native.name) for native in natives)
    limits = (defaults.step_limits.get(name.partition("/")[0]) for name in names)
    return [
        replace(native, max_steps=limit.steps) if limit else native
        for native, limit in zip(natives, limits, strict=True)
    ]


def _longest_limits(policies: Collection[PlannedPolicy]) -> dict[str, StepLimit]:
    """A shorter limit would turn one policy's slow successes into failures, and not another's."""
    spoken = {ServerSettings.of(each).protocol for each in policies if each.kind == "server"}
    spoken |= {policy.kind for policy in policies}
    names = [name for key, name in _EVALUATORS.items() if key in spoken] or ["openpi", "OpenVLA"]
    longest = {suite: max(_LIBERO_STEPS[name][suite] for name in names) for suite in MAX_STEPS}
    return {
        suite: StepLimit(
            steps=steps, of=tuple(n for n in names if _LIBERO_STEPS[n][suite] == steps)
        )
        for suite, steps in longest.items()
    }
