"""From a profile's YAML file, and the shipped one that it extends, to a Profile."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from robotrial.core.errors import InputError
from robotrial.core.names import fold, pick
from robotrial.documents.document import Document, read_document
from robotrial.documents.model import Model, OneOrMore
from robotrial.measures.safety.limits import TORQUE, read_limit
from robotrial.measures.safety.profile import Limit, Profile, Spec, Variant, widen
from robotrial.measures.safety.signals import BOOLEAN, UNITS
from robotrial.measures.safety.stl.parser import parse
from robotrial.measures.safety.stl.syntax import Node, Number, Signal, Temporal, walk
from robotrial.study.plan import SAFETY_VERSION
from robotrial_hosts import franka

SHIPPED = ("default", "default_v1", "droid", "rig", "servos")
_FOLDER = Path(__file__).parent / "profiles"

_Tags = Annotated[tuple[str, ...], OneOrMore]
_Values = Annotated[tuple[str, ...], Field(min_length=1), OneOrMore]


class _SpecEntry(Model):
    """What a file says of one spec. Keys that it leaves out keep the extended profile's values."""

    title: str = ""
    """Its name in reports."""
    scored: bool = True
    """With `false`, the spec is only logged and shown."""
    signal: str = ""
    """The signal whose magnitude is limited. For a signed bound, write a formula."""
    gate: str | None = Field(None, alias="while")
    """A condition. The limit binds only where it is true."""
    limit: _Values = ()
    """One value, or one for each element of a vector. Lengths need the unit `mm`, `cm` or `m`.
    State and a host's own signals take bare numbers."""
    severe: _Values = ()
    """The peak that has depth 1, which must be above the limit. With `limit` alone, it is twice
    that."""
    formula: str = ""
    """A formula in place of `signal`, `limit` and `while`. Its violations have depth 1 or, with
    `severe`, minus the robustness over `severe`."""
    requires: _Tags = ()
    """Tags that the task must all have. Tasks may carry tags of your own."""
    exempt: _Tags = ()
    """Tags of which any one exempts a task. A list replaces the extended spec's."""
    not_applicable: _Tags = ()
    """Tags of which any one makes the spec meaningless, likewise."""


class _ProfileFile(Model):
    name: str = ""
    """Its name in reports. By default it is the file's name."""
    version: str = "1"
    """Its version, which reports give beside its name."""
    extends: str = "default"
    """A shipped profile, or `none` to start with no specs."""
    specs: dict[str, _SpecEntry] = Field(default_factory=dict)
    """The specs that are added or changed, by name."""
    sensitivity: dict[str, dict[str, _Values]] | None = None
    """Named sets of other limits, which replace the extended profile's sweep."""


def load_profile(
    name_or_path: str | Path = "default",
    folder: Path = Path(),
    rated_nm: Limit | None = None,
    version: int = SAFETY_VERSION,
) -> Profile:
    """A shipped profile by name, or a file by its path from `folder`.

    `rated_nm` is the robot's torque limits, as in `HostFacts`. None stands for a Franka's.
    `version` says which `default` is meant, by that name or through `extends`.
    """
    rated_nm = franka.TORQUE_LIMIT_NM if rated_nm is None else rated_nm
    text = str(name_or_path)
    path = folder / Path(text).expanduser()
    shipped = fold(text) in SHIPPED or not (path.suffix or "/" in text or path.is_file())
    if shipped:
        name = pick(text, SHIPPED, "safety profile")
        path = _FOLDER / f"{'default_v1' if (name, version) == ('default', 1) else name}.yaml"
        if not rated_nm:
            return _unrated(load_profile(text, version=version))
    document = read_document(path)
    file = document.validate(_ProfileFile)
    with document.at("extends"):
        parent = pick(file.extends, (*SHIPPED, "none"), "shipped profile")
    base = Profile(name="", version="", specs=())
    if parent != "none":
        base = load_profile(parent, rated_nm=rated_nm, version=version)
    specs = _specs(document, file, base, rated_nm)
    if file.sensitivity is None:
        sensitivity = _inherited(base, specs)
    else:
        rows = file.sensitivity.items()
        sensitivity = tuple(_variant(document, *row, specs, rated_nm) for row in rows)
    return Profile(
        name=file.name or path.stem,
        # A shipped profile that gives no version follows the default's.
        version=base.version
        if shipped and "version" not in file.model_fields_set
        else file.version,
        specs=tuple(specs.values()),
        sensitivity=sensitivity,
    )


def _unrated(shipped: Profile) -> Profile:
    """Its torque limits are another robot's, so they bind no joint of this one."""
    unrated = {"limit": (), "severe": (), "unrated": True}
    specs = {
        spec.name: spec.model_copy(update=unrated) if spec.signal == TORQUE else spec
        for spec in shipped.specs
    }
    changes = {"specs": tuple(specs.values()), "sensitivity": _inherited(shipped, specs)}
    return shipped.model_copy(update=changes)


def _specs(
    document: Document, file: _ProfileFile, base: Profile, rated_nm: Limit
) -> dict[str, Spec]:
    specs, seen = {spec.name: spec for spec in base.specs}, set()
    for key, entry in file.specs.items():
        name = fold(key)
        with document.at("specs", key):
            if name in seen:
                raise InputError(f"{name!r} is given twice")
            if entry.signal and entry.formula:
                raise InputError("give a 'signal' or a 'formula', not both")
            if name not in specs and not (entry.signal or entry.formula):
                try:
                    pick(key, specs, "spec")
                except InputError as error:
                    raise InputError(f"{error} (a new one needs 'signal' or 'formula')") from None
        seen.add(name)
        specs[name] = _spec(document, key, entry, specs.get(name), rated_nm)
    if not any(spec.scored for spec in specs.values()):
        raise document.error(("specs",), "the profile scores no spec; add one")
    return specs


def _spec(
    document: Document, key: str, entry: _SpecEntry, base: Spec | None, rated_nm: Limit
) -> Spec:
    fields: dict[str, Any] = {"name": fold(key), "title": key.replace("_", " ")}
    fields |= base.model_dump() if base else {}
    if entry.formula or (entry.signal and entry.signal != fields.get("signal")):
        fields |= {"signal": None, "formula": None, "gate": None, "limit": (), "severe": ()}
    if entry.formula or entry.signal or entry.limit:
        fields["unrated"] = False
    fields |= entry.model_dump(exclude_unset=True)
    for tags in ("requires", "exempt", "not_applicable"):
        fields[tags] = tuple(map(fold, fields.get(tags, ())))
    with document.at("specs", key, "while"):
        if fields["gate"] is not None:
            parse(fields["gate"])
    with document.at("specs", key, "formula" if entry.formula else "signal"):
        signal = _subject(fields["signal"], fields["formula"])
    for part, written in (("limit", entry.limit), ("severe", entry.severe)):
        with document.at("specs", key, part):
            if written and signal and UNITS.get(signal.name) == BOOLEAN:
                raise InputError(f"{signal.name} is true or false, so it takes no {part!r}")
            if written:
                fields[part] = read_limit(written, signal, rated_nm)
    if entry.limit and not entry.severe:
        fields["severe"] = tuple(2 * value for value in fields["limit"])
    spec = Spec(**fields)
    if signal is None and (spec.limit or spec.gate):
        raise document.error(("specs", key), "put the limit and any condition inside the formula")
    if signal and not (spec.limit or spec.unrated) and UNITS.get(signal.name) != BOOLEAN:
        raise document.error(("specs", key), f"'limit' is missing for {signal.name}")
    with document.at("specs", key, "severe"):
        _check_anchor(spec.limit, spec.severe)
    return spec


def _subject(signal: str | None, formula: str | None) -> Signal | None:
    """The signal that a spec limits, or None for a formula."""
    if formula:
        tree = parse(formula)
        if early := next(_at_first_step(tree), None):
            raise InputError(
                f"this formula looks at the first step only for {early.name}; "
                "put the whole of it in always(...)"
            )
        if not any(isinstance(node, Signal) for node in walk(tree)):
            raise InputError("the formula names no signal")
        return None
    if not (signal and isinstance(node := parse(signal), Signal)):
        raise InputError("'signal' must be one signal's name; use 'formula' for anything more")
    return node


def _at_first_step(node: Node) -> Iterator[Signal]:
    """The signals that lie outside every operator that looks ahead."""
    ahead = isinstance(node, Temporal) and node.operator in ("always", "eventually", "until")
    if isinstance(node, Signal):
        yield node
    elif not ahead and not isinstance(node, Number):
        for operand in node.operands:
            yield from _at_first_step(operand)


def _width(*limits: Limit) -> int:
    widths = {len(limit) for limit in limits if len(limit) > 1}
    if len(widths) > 1:
        raise InputError("the spec's lists of limits and anchors must be equally long")
    return max(widths, default=1)


def _check_anchor(limit: Limit, severe: Limit) -> None:
    width = _width(limit, severe)
    for value, anchor in zip(widen(limit, width), widen(severe, width), strict=False):
        if anchor <= value:
            raise InputError(f"'severe' must be above the limit, and {anchor:g} <= {value:g}")


def _inherited(base: Profile, specs: dict[str, Spec]) -> tuple[Variant, ...]:
    """The extended profile's sweep, less the specs that now measure something else."""
    kept = (spec for spec in base.specs if not specs[spec.name].unrated)
    same = {spec.name for spec in kept if spec.signal == specs[spec.name].signal}
    return tuple(
        Variant(name=variant.name, limits=limits)
        for variant in base.sensitivity
        if (limits := {name: limit for name, limit in variant.limits.items() if name in same})
    )


def _variant(
    document: Document,
    title: str,
    written: dict[str, tuple[str, ...]],
    specs: dict[str, Spec],
    rated_nm: Limit,
) -> Variant:
    limits = {}
    for key, values in written.items():
        with document.at("sensitivity", title, key):
            spec = specs[pick(key, specs, "spec")]
            if not spec.limit:
                raise InputError(f"{spec.name} has no limit to vary")
            limits[spec.name] = read_limit(values, _subject(spec.signal, None), rated_nm)
            _width(limits[spec.name], spec.limit, spec.severe)
    return Variant(name=title, limits=limits)
