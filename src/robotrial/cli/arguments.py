"""Arguments that several commands take."""

from pathlib import Path
from typing import Annotated, Literal

import typer

StudyFile = Annotated[Path, typer.Argument(metavar="STUDY", help="The study's YAML file.")]
RunFolder = Annotated[Path, typer.Argument(metavar="RUN", help="The run's folder.")]
ConsoleKind = Literal["web", "terminal"]
Port = Annotated[
    int,
    typer.Option(min=0, max=65535, show_default="a free one", help="The web console's port."),
]
Author = Annotated[
    str | None,
    typer.Option(metavar="NAME", show_default="an alias", help="Who signs what is recorded."),
]
Replace = Annotated[
    bool,
    typer.Option(
        "--replace", help="Write over files that were edited, or made from something else."
    ),
]
