"""`robotrial try`."""

from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from robotrial.cli.arguments import ConsoleKind, Port, StudyFile
from robotrial.cli.exits import Exit


def tryout(
    study: StudyFile,
    policy: Annotated[str, typer.Option(metavar="NAME", help="One of the study's policies.")],
    task: Annotated[
        str | None, typer.Option(metavar="NAME", show_default="the first", help="One of its tasks.")
    ] = None,
    instruction: Annotated[str | None, typer.Option(help="In place of the task's wording.")] = None,
    steps: Annotated[
        int | None, typer.Option(min=1, max=100_000, help="In place of the task's step limit.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep each trace and video here.")
    ] = None,
    yes: Annotated[
        bool, typer.Option("--yes", help="One rollout, with no prompts. A real arm moves at once.")
    ] = False,
    console: Annotated[ConsoleKind, typer.Option(help="Where the prompts appear.")] = "terminal",
    port: Port = 0,
) -> None:
    """Make practice rollouts on scenes of their own, which are never scored.

    An agent with 'corrections' spends its practice budget here, and learns skills. With any of
    --instruction, --steps, --out and --yes, or once that is spent, it takes no correction.
    """
    from robotrial.console.opening import open_console
    from robotrial.core.names import pick
    from robotrial.programs.plan import practice_budget
    from robotrial.running.operator import Quit
    from robotrial.running.setup import set_up
    from robotrial.running.tryout import FAULTLESS, describe, try_out
    from robotrial.study.study import read_study

    with ExitStack() as stack:
        setup = stack.enter_context(set_up(read_study(study)))
        matched = setup.policies[pick(policy, setup.policies, "policy")]
        by_name = {name.rpartition("/")[2]: t for name, t in setup.tasks.items()} | {**setup.tasks}
        chosen = by_name[pick(task or next(iter(setup.tasks)), by_name, "task")]
        plan = setup.plan(attended=not yes)
        chosen = chosen.model_copy(update={"max_steps": steps or chosen.max_steps})
        text = chosen.wordings[0].text if instruction is None else instruction
        folder = out or Path(stack.enter_context(TemporaryDirectory()))
        operator = stack.enter_context(open_console(None if yes else console, "practice", port))
        stack.enter_context(suppress(Quit))
        runner = setup.runner(operator, not yes, plan)
        entry = setup.study.file.policies[matched.name]
        if practice_budget(entry) and instruction is None and not (steps or out or yes):
            from robotrial.programs.teaching.practice import practise_one

            if not practise_one(setup, runner, matched.name, chosen):
                raise typer.Exit(Exit.INCOMPLETE)
            operator.notify("This task's practice is spent. Further rollouts take no correction.")
        for attempt in try_out(setup, runner, matched, chosen, text, folder):
            words = describe(attempt, setup.offer) + (f" Kept in {attempt.folder}" if out else "")
            if yes:
                print(words)
                raise typer.Exit(0 if attempt.end in FAULTLESS else Exit.FAILED)
            operator.notify(words)
