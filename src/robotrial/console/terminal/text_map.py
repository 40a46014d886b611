"""A planned scene in characters, with its measurements."""

import math
import textwrap

from robotrial.study.tasks.layout import LEGEND, Layout

# A character is about twice as tall as it is wide.
_COLUMN_CM, _ROW_CM = 2.5, 5.0
_SHADES = ":+o"


def text_map(plan: Layout) -> str:
    (top, bottom), (left, right) = plan.x_cm, plan.y_cm
    xs = [top + row * _ROW_CM for row in range(round((bottom - top) / _ROW_CM) + 1)]
    ys = [left + column * _COLUMN_CM for column in range(round((right - left) / _COLUMN_CM) + 1)]
    grid = [[_cell(plan, x, y) for y in ys] for x in xs]
    for number, spot in enumerate(plan.spots, 1):
        row = grid[round((spot.x_cm - top) / _ROW_CM)]
        column = round((spot.y_cm - left) / _COLUMN_CM)
        # An object inside another may share its cell.
        while column < len(row) - 1 and row[column].isdigit():
            column += 1
        row[column] = str(number) if number < 10 else "*"
    ruler = "".join(f"{y:^+4.0f}" if y % 20 == 0 else "    " for y in ys[::4]).replace("+0", " 0")
    lines = [f"x \\ y{ruler}".rstrip()]
    for x, row in zip(xs, grid, strict=True):
        lines.append(f"{f'{x:.0f}' if x % 10 == 0 else '':>5} {''.join(row)}".rstrip())
    return "\n".join([*lines, "", *_measurements(plan), *textwrap.wrap(LEGEND, 79)])


def _cell(plan: Layout, x_cm: float, y_cm: float) -> str:
    if math.hypot(x_cm, y_cm) < plan.base_radius_cm:
        return "#"
    if depth := sum(spot.covers(x_cm, y_cm) for spot in plan.spots):
        return _SHADES[min(depth, len(_SHADES)) - 1]
    return "." if x_cm % 10 == 0 and y_cm % 10 == 0 else " "


def _measurements(plan: Layout) -> list[str]:
    width = max(len(spot.name) for spot in plan.spots)
    return [
        f"{number:>3} {spot.name:<{width}}   x {spot.x_cm:5.1f} cm   y {spot.y_cm:+5.1f} cm"
        + ("" if spot.yaw_deg is None else f"   turn {spot.yaw_deg:+d} deg")
        + (f"   {spot.note}" if spot.note else "")
        for number, spot in enumerate(plan.spots, 1)
    ]
