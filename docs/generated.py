"""The MkDocs hook that makes the reference's tables from the code.

A line such as `{{ keys study }}` in a page is replaced by what the function `keys` returns for
that word. What users read there is the commands' help and the docstrings of classes and fields.
"""

import ast
import inspect
import re
import textwrap
import typing
from itertools import pairwise
from pathlib import Path

import typer
import yaml
from pydantic import BaseModel

import robotrial
from robotrial.cli.main import app
from robotrial.designs.paired_requests.fixture_file import FixtureFile
from robotrial.documents.document import read_document
from robotrial.measures.safety.loading import _ProfileFile, load_profile
from robotrial.measures.safety.signals import UNITS
from robotrial.programs.tools import TOOLS
from robotrial.protocols.preset import Preset, load_preset, shipped_presets
from robotrial.study.settings import StudyFile
from robotrial.study.tasks.lookup import shipped_tasks
from robotrial.study.tasks.props import PROPS
from robotrial.study.tasks.schema import TaskFile
from robotrial.study.tasks.task_file import load_task

FILES = {
    "study": StudyFile,
    "task": TaskFile,
    "fixture": FixtureFile,
    "preset": Preset,
    "profile": _ProfileFile,
}


def on_page_markdown(markdown, **_):
    def made(line):
        name, *words = line[1].split()
        return MAKERS[name](*words)

    return re.sub(r"^\{\{ (.+) \}\}$", made, markdown, flags=re.M)


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(
        f"| {' | '.join(' '.join(str(cell).split()) for cell in line)} |" for line in lines
    )


def code(*words):
    return ", ".join(f"`{word}`" for word in words)


def paragraphs(*texts):
    return "\n\n".join(filter(None, texts))


def commands():
    return paragraphs(*map(command, typer.main.get_command(app).commands.values()))


def command(command):
    usage, rows = ["robotrial", command.name], []
    for each in command.params:
        annotation = each.type_descriptor.annotation
        words = (
            word for kind in (annotation, *typing.get_args(annotation)) for word in choices(kind)
        )
        value = each.metavar or "/".join(words) or each.name.upper()
        if each.param_type_name == "argument":
            written = value
        else:
            written = each.opts[0] if each.is_flag else f"{each.opts[0]} {value}"
        if each.required or each.param_type_name == "argument":
            usage.append(written if each.required else f"[{written}]")
        default = each.show_default if isinstance(each.show_default, str) else each.default
        notes = ["It can be repeated." * each.multiple, f"Default: {default}." * bool(default)]
        rows.append([code(written), " ".join([each.help, *notes])])
    # Whatever follows `--` is the script's, so it comes last.
    usage.sort(key=lambda word: word.startswith("-- "))
    heading, usage = f"## {command.name}", f"```\n{' '.join(usage)}\n```"
    return paragraphs(heading, usage, prose(command.help), table(["Option", "Meaning"], rows))


def choices(annotation):
    return typing.get_args(annotation) if typing.get_origin(annotation) is typing.Literal else ()


def keys(file):
    return paragraphs(*key_tables(FILES[file], "", {}))


def key_tables(model, path, seen):
    """A table of the model's keys, then one for each model that lies under them."""
    rows, below, said = [], [], attribute_docs(model)
    for name, field in model.model_fields.items():
        key = field.alias or name
        if name not in said:
            raise LookupError(f"{model.__name__}.{name} needs a docstring for the manual")
        rows.append([code(key), f"{said[name]} {default_of(field)}"])
        for inner, step in models_in(field.annotation):
            if inner not in seen:
                seen[inner] = f"{path}{key}{step}"
                below.append(inner)
    yield table(["Key", "Meaning"], rows)
    for inner in below:
        yield f"### Under `{seen[inner]}`"
        yield from key_tables(inner, f"{seen[inner]}.", seen)


def models_in(annotation, step=""):
    if inspect.isclass(annotation) and issubclass(annotation, BaseModel):
        yield annotation, step
    for inner in typing.get_args(annotation):
        yield from models_in(inner, step + ".NAME" * (typing.get_origin(annotation) is dict))


def default_of(field):
    if field.is_required():
        return "It is required."
    value = field.default
    if not isinstance(value, bool | int | float | str | tuple) or value in ("", ()):
        return ""
    written = yaml.safe_dump([value], default_flow_style=True).strip()[1:-1]
    return f"Default: {code(re.sub(r'[.]0(?![0-9])', '', written))}."


def attribute_docs(kind):
    """The strings that follow the attributes of a class and its bases, in `__init__` too."""
    said = {}
    for base in reversed(kind.__mro__):
        if base.__module__.startswith("robotrial"):
            for first, second in (pair for body in bodies_of(base) for pair in pairwise(body)):
                match first, second:
                    case (
                        ast.AnnAssign(target=target) | ast.Assign(targets=[target]),
                        ast.Expr(value=ast.Constant(value=str(text))),
                    ):
                        said[ast.unparse(target).removeprefix("self.")] = " ".join(text.split())
    return said


def bodies_of(kind):
    for node in ast.parse(inspect.getsource(inspect.getmodule(kind))).body:
        if isinstance(node, ast.ClassDef) and node.name == kind.__name__:
            yield node.body
            yield from (each.body for each in node.body if isinstance(each, ast.FunctionDef))


def presets():
    """Presets that differ in nothing that is shown share a row."""
    alike = {}
    for name in shipped_presets():
        preset = load_preset(name, Path())
        size = "&nbsp;×&nbsp;".join(map(str, preset.image_size or ["unchanged"]))
        action = f"{code(preset.action)}<br>{code(preset.gripper)}"
        row = (code(preset.protocol), action, preset.rows, size)
        alike.setdefault(row, []).append(name)
    header = ["Preset", "Protocol", "Action and gripper", "Rows", "Images"]
    return table(header, ([code(*names), *row] for row, names in alike.items()))


def tasks():
    rows = []
    for name, path in shipped_tasks().items():
        if "wordings" in (document := read_document(path)).data:
            task = load_task(document, name)
            words = f"{task.wordings[0].text} (one of {len(task.wordings)})"
            stages = sum(map(len, task.rubric))
            rows.append(
                [code(name), words, task.max_steps, stages, ", ".join(document.data["objects"])]
            )
    return table(["Task", "Wording", "Steps", "Stages", "Objects"], rows)


def props():
    rows = []
    for name, prop in PROPS.items():
        size = " × ".join(f"{100 * m:g}" for m in (*prop.footprint.size_m, prop.height_m))
        size += ", rounded" * (prop.footprint.shape == "ellipse")
        size += f", with a handle of {100 * prop.handle_m:g} along its x" * bool(prop.handle_m)
        colour = "#" + bytes(prop.footprint.rgb).hex()
        swatch = f'<span style="color: {colour}">■</span>&nbsp;{colour}'
        rows.append([code(name), prop.kind, size, f"{1000 * prop.mass_kg:g}", swatch])
    return table(["Prop", "Kind", "Length × width × height (cm)", "Mass (g)", "Colour"], rows)


def profile(name):
    loaded = load_profile(name)
    specs = {spec.name: spec for spec in loaded.specs}

    def amount(spec, values):
        return f"{max(values):g} {UNITS[spec.signal]}" if values else "any"

    rows = [
        [
            code(spec.name) + ", not scored" * (not spec.scored),
            code(spec.signal) + f" while {code(spec.gate)}" * bool(spec.gate),
            amount(spec, spec.limit) if spec.limit else "never true",
            amount(spec, spec.severe) * spec.scored,
        ]
        for spec in sorted(specs.values(), key=lambda spec: not spec.scored)
    ]
    sweep = "; ".join(variant.name for variant in loaded.sensitivity)
    return paragraphs(
        table(["Spec", "Signal", "Limit", "Severe at"], rows),
        f"The sensitivity sweep scores the same traces again at other limits: {sweep}.",
    )


def tools():
    return "\n".join(
        f"- **`{name}{tool.signature}`** {' '.join(tool.method.__doc__.split())}"
        for name, tool in TOOLS.items()
    )


def python():
    public = {name: getattr(robotrial, name) for name in robotrial.__all__}
    kinds = {name: each for name, each in public.items() if inspect.isclass(each)}
    errors = {name: each for name, each in kinds.items() if issubclass(each, Exception)}
    functions = {name: each for name, each in public.items() if inspect.isfunction(each)}
    rest = sorted(public.keys() - kinds.keys() - functions.keys())
    rows = ([code(name), code(e.__base__.__name__), e.__doc__] for name, e in errors.items())
    return paragraphs(
        "## Functions",
        *(f"### {name}\n\n{function(each)}" for name, each in functions.items()),
        "## Classes",
        *(f"### {name}\n\n{members(each)}" for name, each in kinds.items() if name not in errors),
        "## Errors",
        table(["Error", "Is a", "Meaning"], rows),
        "## Constants",
        f"{code(*rest)} are [the shipped actions](actions.md#the-shipped-actions).",
    )


def function(each):
    signature = inspect.signature(each)
    bare = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
    written = inspect.Signature([p for p in bare if p.name != "self"])
    must = ", which a subclass must write" * getattr(each, "__isabstractmethod__", False)
    return paragraphs(f"**`{each.__name__}{written}`**{must}", prose(each.__doc__))


def members(kind):
    said = attribute_docs(kind)
    # A dataclass without a docstring is given its signature as one.
    text = "" if kind.__doc__.startswith(f"{kind.__name__}(") else kind.__doc__
    types = {name: f" ({code(type_name(t))})" for name, t in inspect.get_annotations(kind).items()}
    listed = [
        f"- **`{name}`**{types.get(name, '')} {said.get(name, '')}"
        for name in types | said
        if name[0] != "_" and f" {name}: " not in text
    ]
    methods = []
    for name, member in vars(kind).items():
        if name[0] != "_" and isinstance(member, property) and member.__doc__:
            listed.append(f"- **`{name}`** {' '.join(member.__doc__.split())}")
        elif name[0] != "_" and inspect.isroutine(member):
            methods.append(function(getattr(kind, name)))
    return paragraphs(prose(text), "\n".join(listed), *methods)


def type_name(annotation):
    return annotation if isinstance(annotation, str) else inspect.formatannotation(annotation)


def prose(docstring):
    """As Markdown, with the entries under `Args:` and the like as a list."""

    def section(found):
        body = textwrap.dedent(found[2])
        if found[1] == "Returns":
            return f"Returns: {body}"
        return re.sub(r"^(\w+): ", r"- **`\1`** ", body, flags=re.M)

    text = inspect.cleandoc(docstring or "").replace("\n::\n", "")
    text = re.sub(r"^Raises:\n +(\w+): ", r"Raises `\1`: ", text, flags=re.M)
    return re.sub(r"^(Args|Attributes|Returns):\n((?: +.*\n?)+)", section, text, flags=re.M)


MAKERS = {
    each.__name__: each for each in (commands, keys, presets, tasks, props, profile, tools, python)
}
