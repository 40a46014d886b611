"""Settings that are well formed, and would change nothing in this study. They are refused.

That is when a study begins or gains a policy. What a run has frozen cannot be taken out of its
study file without ending it, and so is let be.
"""

from collections.abc import Iterator, Mapping

from robotrial.documents.document import Place
from robotrial.running.policies.building import kind_of
from robotrial.running.policies.matched import MatchedPolicy
from robotrial.study.plan import Plan
from robotrial.study.settings import StudyFile
from robotrial.study.study import Study
from robotrial.study.tasks.task import Task
from robotrial_hosts.api import Offer

Problem = tuple[Place, str]


def refuse_ignored(
    study: Study,
    offer: Offer | None,
    policies: Mapping[str, MatchedPolicy],
    tasks: Mapping[str, Task],
    frozen: Plan | None,
) -> None:
    """There is no `offer` while planning, when a host may be known only offline."""
    problems = [] if frozen else list(_of_study(study.file, offer, tasks))
    if study.file.servers_at_once and not any(each.started for each in policies.values()):
        problem = "no policy has 'start' or 'lerobot', so no server is robotrial's to stop"
        problems.append((("servers_at_once",), f"{problem}; take 'servers_at_once' out"))
    for name, matched in policies.items():
        if frozen is None or name not in frozen.policies:
            ignored = kind_of(matched.planned).ignored(matched)
            problems += [(("policies", name, key), words) for key, words in ignored]
    if problems:
        raise study.document.error(*problems[0])


def _of_study(file: StudyFile, offer: Offer | None, tasks: Mapping[str, Task]) -> Iterator[Problem]:
    analysis = file.analysis
    if analysis.stop_early and analysis.interval != "wilson":
        problem = "a study that may stop early has anytime-valid intervals; take 'interval' out"
        yield ("analysis", "interval"), problem
    if analysis.safety and offer and not offer.signals:
        problem = "this host gives no safety signals, so no profile applies; take 'safety' out"
        yield ("analysis", "safety"), problem
    for task in tasks.values():
        if (task.objects or task.positions) and offer and not offer.physical:
            problem = (
                f"{task.name} has objects or positions for an operator to arrange, and this host "
                "is a simulator; run it on a real rig, or take them out"
            )
            yield ("tasks",), problem
        if task.any_order and len(task.rubric) < 2:
            problem = (
                f"'any_order' in {task.name} is of the rubric's parts, and there are not two; "
                "make each part a nested list, or take it out"
            )
            yield ("tasks",), problem
