"""A page for each scene: where its objects go on a real table, as a list and as a plan."""

import math
from collections import deque
from collections.abc import Iterator

from matplotlib.axes import Axes
from matplotlib.patches import Circle, Ellipse, Patch, Rectangle
from matplotlib.ticker import MultipleLocator

from robotrial.preview.lettering import GREY
from robotrial.preview.page import Page
from robotrial.preview.scenes import TaskScenes
from robotrial.study.tasks.layout import LEGEND, Spot, layout
from robotrial.study.tasks.props import BASE_RADIUS_M

_COLUMNS_IN = (0.35, 1.9, 0.7, 0.7, 0.6, 2.82)
_HEADING = ("", "Object", "x (cm)", "y (cm)", "Turn", "Starts")
_BY_HAND = "Every attempt of a scene starts as its first one did. The console shows that photo."
_SCENE_IN = 1.7


def placement_sheets(group: TaskScenes) -> Iterator[Page]:
    plans = [plan for scene in group.scenes if (plan := layout(group.task, scene.planned))]
    # A task's pages share their spans, so that they can be compared.
    x_cm = min(-10, *(plan.x_cm[0] for plan in plans)), max(plan.x_cm[1] for plan in plans)
    y_cm = min(plan.y_cm[0] for plan in plans), max(plan.y_cm[1] for plan in plans)
    for scene, plan in zip(group.scenes, plans, strict=True):
        page = Page()
        page.paragraph(
            f"Scene {scene.planned.index} of {group.task.name}, seed {group.seed}", 15, lines=2
        )
        page.paragraph(scene.wording, 12, lines=6)
        numbered = list(enumerate(plan.spots, 1))
        page.table(_COLUMNS_IN, [_HEADING, *(_row(*each) for each in numbered)])
        page.paragraph(f"{LEGEND} A stroke shows each turn.", 8, lines=3, colour=GREY)
        axes = page.axes()
        _draw_table(axes, x_cm, y_cm)
        for number, spot in numbered:
            _draw_object(axes, number, spot)
        yield page


def arrangement_sheets(group: TaskScenes) -> Iterator[Page]:
    """For a task that is arranged by hand: its scenes in words, as many to a page as fit."""
    scenes = deque(group.scenes)
    while scenes:
        page = Page()
        page.paragraph(f"Scenes of {group.task.name}", 15, lines=2)
        page.paragraph(_BY_HAND, 9, lines=2, colour=GREY)
        while scenes and page.room_in > _SCENE_IN:
            scene = scenes.popleft()
            page.top_in += 0.1
            page.paragraph(f"Scene {scene.planned.index}: {scene.wording}", 11, lines=3)
            page.paragraph(group.task.arrangement(scene.planned.index), 9, lines=5)
        yield page


def _row(number: int, spot: Spot) -> tuple[str, ...]:
    name = spot.name if spot.name == spot.prop else f"{spot.name} ({spot.prop})"
    turn = "any" if spot.yaw_deg is None else f"{spot.yaw_deg}°"
    starts = spot.note or "on the table"
    return str(number), name, f"{spot.x_cm:.1f}", f"{spot.y_cm:.1f}", turn, starts


def _draw_table(axes: Axes, x_cm: tuple[int, int], y_cm: tuple[int, int]) -> None:
    axes.set(xlim=y_cm, ylim=x_cm[::-1], xlabel="y (cm)", ylabel="x (cm)", axisbelow=True)
    axes.set_aspect("equal", anchor="N")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MultipleLocator(10))
    axes.tick_params(labelsize=7)
    axes.grid(color="0.85", linewidth=0.5)
    axes.add_patch(Circle((0, 0), 100 * BASE_RADIUS_M, facecolor="0.93", edgecolor="0.7"))
    axes.plot(0, 0, "k+", markersize=14)
    axes.text(0, 4, "centre of the robot's base", ha="center", size=8)


def _draw_object(axes: Axes, number: int, spot: Spot) -> None:
    length_cm, width_cm, yaw_deg = spot.length_cm, spot.width_cm, spot.yaw_deg or 0
    across, down = spot.y_cm, spot.x_cm
    # With the axes swapped, the length lies along the page's vertical, and the turn changes sign.
    outline: Patch = Ellipse((across, down), width_cm, length_cm, angle=-yaw_deg)
    if spot.shape == "rectangle":
        corner = (across - width_cm / 2, down - length_cm / 2)
        outline = Rectangle(corner, width_cm, length_cm, angle=-yaw_deg, rotation_point="center")
    colour = (*(value / 255 for value in spot.rgb), 0.45)
    outline.set(facecolor=colour, edgecolor="black", linewidth=0.8)
    axes.add_patch(outline)
    axes.plot(across, down, "k+", markersize=5, markeredgewidth=0.7)
    yaw_rad = math.radians(yaw_deg)
    if spot.yaw_deg is not None:
        stroke_cm = length_cm / 2 + spot.handle_cm
        tip = across + stroke_cm * math.sin(yaw_rad), down + stroke_cm * math.cos(yaw_rad)
        axes.plot((across, tip[0]), (down, tip[1]), color="black", linewidth=0.7)
    # The number stands opposite the stroke, and a container's clear of what is in it.
    back_cm = length_cm / 2 + 1.3 if spot.holds_others else 1.4
    label = across - back_cm * math.sin(yaw_rad), down - back_cm * math.cos(yaw_rad)
    axes.text(*label, str(number), ha="center", va="center", size=8, weight="bold")
