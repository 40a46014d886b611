"""How a report speaks of each policy, wherever it is named."""

from robotrial.analysis.results import Results
from robotrial.reporting.part import Description, present_parts


def _descriptions(results: Results) -> dict[str, Description]:
    found = {name: Description(each.control) for name, each in results.policies.items()}
    for part in present_parts(results):
        found = {name: part.described(name, usual) for name, usual in found.items()}
    return found


def described(results: Results, policy: str) -> Description:
    return results.of(_descriptions)[policy]


def mark(results: Results, policy: str, averaged: bool = True) -> str:
    """What a reader must know of it. `averaged` is false beside the figures of a single level."""
    pool, said = results.pool, described(results, policy)
    marks = [
        "scripted" if policy in pool.scripted else "",
        said.kind,
        said.privilege if pool.policies[policy].privileged else "",
        said.help,
        f"mean of {said.averaged_over}" if averaged and said.averaged_over else "",
    ]
    return ", ".join(filter(None, marks))


def beside(results: Results, policy: str) -> str:
    """Its name in a sentence that gives its score."""
    given = described(results, policy).help
    return f"{policy} ({given})" if given else policy


def help_caption(results: Results) -> str:
    """For a table whose rows have no room for it."""
    given = ((name, described(results, name).help) for name in results.policies)
    return " ".join(f"{name}: {text}." for name, text in given if text)
