// The planned scene from above, in cm. The picture's x is the robot's y, and its y the robot's x.

import { html, name, svg } from "./dom.js";

const colour = (spot) => `rgb(${spot.rgb.join(" ")})`;
const signed = (value, digits) => `${value < 0 ? "−" : value > 0 ? "+" : ""}${Math.abs(value).toFixed(digits)}`;
const tens = ([low, high]) => Array.from({ length: (high - low) / 10 + 1 }, (_, at) => low + 10 * at);

function outline(spot) {
  const [width, length] = [spot.width_cm, spot.length_cm];
  const look = {
    class: "object",
    fill: colour(spot),
    // A cloth is drawn last, and must not hide what goes under it.
    "fill-opacity": spot.holds_others ? 0.6 : 1,
    transform: `translate(${spot.y_cm} ${spot.x_cm}) rotate(${-(spot.yaw_deg ?? 0)})`,
  };
  return spot.shape === "ellipse"
    ? svg("ellipse", { ...look, rx: width / 2, ry: length / 2 })
    : svg("rect", { ...look, x: -width / 2, y: -length / 2, width, height: length });
}

// A container's number moves to its rim when something stands on its centre.
function number(spot, at, spots) {
  const covered = spots.slice(at + 1).some((other) => Math.hypot(other.x_cm - spot.x_cm, other.y_cm - spot.y_cm) < 5);
  return svg("text", { class: "number", x: spot.y_cm + (covered ? spot.width_cm / 2 : 0), y: spot.x_cm }, at + 1);
}

export function map({ spots, x_cm: [top, bottom], y_cm: [left, right], base_radius_cm: base }) {
  const [width, height] = [right - left, bottom - top];
  const box = `${left} ${top} ${width} ${height}`;
  return svg("svg", { class: "map", role: "img", "aria-label": "Map of the scene", viewBox: `${left - 9} ${top - 1} ${width + 14} ${height + 8}` },
    svg("svg", { x: left, y: top, width, height, viewBox: box },
      svg("rect", { class: "table", x: left, y: top, width, height }),
      tens([top, bottom]).map((x) => svg("line", { x1: left, x2: right, y1: x, y2: x })),
      tens([left, right]).map((y) => svg("line", { class: y === 0 && "axis", x1: y, x2: y, y1: top, y2: bottom })),
      svg("circle", { class: "base", r: base }),
      svg("text", { class: "robot", y: base / 2.4 }, "robot")),
    tens([top + 10, bottom]).map((x) => svg("text", { x: left - 4.5, y: x }, x)),
    tens([left, right]).map((y) => svg("text", { x: y, y: bottom + 4 }, signed(y, 0))),
    spots.map(outline),
    spots.map(number));
}

export function measurements({ spots }) {
  const swatch = (spot) => svg("svg", { class: "swatch", viewBox: "0 0 2 2" }, svg("circle", { cx: 1, cy: 1, r: 1, fill: colour(spot) }));
  return html("table", {},
    html("tr", {}, ["", "x, cm", "y, cm", "turn"].map((title) => html("th", {}, title))),
    spots.map((spot, at) => html("tr", {},
      html("th", {}, swatch(spot), name(`${at + 1}\u00a0${spot.name}`), spot.note && html("small", {}, ` ${spot.note}`)),
      html("td", {}, spot.x_cm.toFixed(1).replace("-", "−")),
      html("td", {}, signed(spot.y_cm, 1)),
      html("td", {}, spot.yaw_deg == null ? "any" : `${signed(spot.yaw_deg, 0)}°`))));
}
