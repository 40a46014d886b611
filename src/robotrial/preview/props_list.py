"""What to gather before a study on a real table."""

from collections import Counter
from collections.abc import Iterator, Sequence

from matplotlib.patches import Rectangle

from robotrial.preview.lettering import GREY
from robotrial.preview.page import HEIGHT_IN, MARGIN_IN, WIDTH_IN, Page
from robotrial.preview.scenes import TaskScenes
from robotrial.study.tasks.props import PROPS, Prop

_NOTE = (
    "The count is the most that one task needs at once. Sizes, masses and colours are nominal. "
    "Scenes leave room for these sizes, so larger props may touch."
)
_COLUMNS_IN = (1.1, 0.6, 2.6, 0.8, 1.3, 0.67)
_HEADING = (
    "Prop",
    "Count",
    "Length × width × height (cm)",
    "Mass (g)",
    "In how many tasks",
    "Colour",
)


def props_list(groups: Sequence[TaskScenes]) -> Iterator[Page]:
    uses = [Counter(item.prop for item in group.definition.objects) for group in groups]
    names = sorted({name for used in uses for name in used})
    rows = [
        (
            name,
            str(max(used[name] for used in uses)),
            _size(PROPS[name]),
            f"{1000 * PROPS[name].mass_kg:g}",
            str(sum(name in used for used in uses)),
            "",
        )
        for name in names
    ]
    page = Page()
    page.paragraph("Props", 15, lines=1)
    page.paragraph(_NOTE, 9, lines=3, colour=GREY)
    for name, middle_in in zip(names, page.table(_COLUMNS_IN, [_HEADING, *rows]), strict=True):
        corner = (MARGIN_IN + sum(_COLUMNS_IN[:-1])) / WIDTH_IN, 1 - (middle_in + 0.06) / HEIGHT_IN
        red, green, blue = (value / 255 for value in PROPS[name].footprint.rgb)
        swatch = Rectangle(corner, 0.4 / WIDTH_IN, 0.12 / HEIGHT_IN, color=(red, green, blue))
        page.figure.add_artist(swatch)
    yield page


def _size(prop: Prop) -> str:
    length, width, height = (f"{100 * m:.3g}" for m in (*prop.footprint.size_m, prop.height_m))
    if prop.footprint.shape == "ellipse" and length == width:
        size = f"{length} across, {height} high"
    else:
        size = f"{length} × {width} × {height}"
    if prop.kind == "drawer":
        return f"{size}, with cabinet, open"
    return f"{size}, handle {100 * prop.handle_m:g}" if prop.handle_m else size
