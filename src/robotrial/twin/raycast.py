"""Camera images with no OpenGL, by casting rays at each shape in turn.

`mj_multiRay` would try every pixel in every frame. Here a shape gets only the rays inside its
outline, and one that has not moved in the camera's frame is not cast at again.
"""

from itertools import combinations, product
from typing import Any, NamedTuple

import mujoco
import numpy as np

from robotrial.twin import model as room
from robotrial.twin import rays, rig, sheets
from robotrial_hosts.api import Floats, Image

_HITS = {
    int(mujoco.mjtGeom.mjGEOM_SPHERE): rays.hit_sphere,
    int(mujoco.mjtGeom.mjGEOM_CAPSULE): rays.hit_capsule,
    int(mujoco.mjtGeom.mjGEOM_CYLINDER): rays.hit_cylinder,
    int(mujoco.mjtGeom.mjGEOM_BOX): rays.hit_box,
}
_SHADES = 64
_BRIGHTEST = room.AMBIENT + room.HEADLIGHT + room.SUN
_CORNERS = np.array(list(product((-1.0, 1.0), repeat=3)))
_EDGES = np.array([(a, b) for a, b in combinations(range(8), 2) if (a ^ b).bit_count() == 1]).T
_SIZE = (rig.IMAGE_HEIGHT, rig.IMAGE_WIDTH)


class _Patch(NamedTuple):
    """One shape alone, in the window that its outline fills."""

    pose: bytes
    window: tuple[slice, slice]
    depth_m: Any
    colour: Any
    """Indices into the palette."""


class RayCaster:
    name = "ray casting"

    def load(self, model: Any) -> None:
        self._model = model
        self._patches: dict[tuple[str, int], _Patch] = {}
        shades = np.linspace(0, _BRIGHTEST, _SHADES)[:, None]
        rgba = np.vstack([model.geom_rgba, model.flex_rgba])
        colours = [*(rgba[:, None, :3] * shades).reshape(-1, 3), room.BACKDROP_RGB]
        light = float(model.vis.headlight.ambient[0] / np.float32(room.AMBIENT))
        self._palette = np.round(255 * np.clip(np.multiply(colours, light), 0, 1)).astype(np.uint8)

    def render(self, data: Any, camera: str) -> Image:
        focal_px = rig.CAMERAS[camera].focal_px
        poses = _poses(data, camera)
        windows = _windows(poses, self._model.geom_aabb[:, 3:], focal_px)
        depth_m = np.full(_SIZE, np.inf, np.float32)
        colour = np.full(_SIZE, len(self._palette) - 1, np.uint16)
        with np.errstate(all="ignore"):
            for geom, window in windows.items():
                patch = self._patches.get((camera, geom))
                if patch is None or patch.pose != poses[geom].tobytes():
                    patch = self._cast(geom, poses[geom], window, focal_px)
                    self._patches[camera, geom] = patch
                nearer = patch.depth_m < depth_m[window]
                np.copyto(depth_m[window], patch.depth_m, where=nearer)
                np.copyto(colour[window], patch.colour, where=nearer)
            for flex in np.flatnonzero(self._model.flex_dim == 2).tolist():
                sheet_m, sheet_colour = self._cast_sheet(flex, data, camera)
                np.copyto(colour, sheet_colour, where=sheet_m < depth_m)
                np.minimum(depth_m, sheet_m, out=depth_m)
        return np.asarray(self._palette.take(colour, axis=0))

    def close(self) -> None:
        self._patches = {}

    def _cast(
        self, geom: int, pose: Floats, window: tuple[slice, slice], focal_px: float
    ) -> _Patch:
        right, up, back, origin, to_sun = pose.tolist()
        rows, columns = (np.arange(s.start, s.stop, dtype=np.float32) + 0.5 for s in window)
        x = (columns - rig.IMAGE_WIDTH / 2) / focal_px
        y = (rig.IMAGE_HEIGHT / 2 - rows[:, None]) / focal_px
        # Each ray advances one metre along the view, so a distance along it is a depth.
        directions = [(r * x - b) + u * y for r, u, b in zip(right, up, back, strict=True)]
        hit = _HITS[self._model.geom_type[geom]]
        depth_m, normal = hit(self._model.geom_size[geom].tolist(), origin, directions)
        depth_m[depth_m < rig.NEAR_M] = np.nan
        return _Patch(pose.tobytes(), window, depth_m, _shade(geom, normal, back, to_sun))

    def _cast_sheet(self, flex: int, data: Any, camera: str) -> tuple[Any, Any]:
        """The depth and colour of a cloth in each pixel. Its thickness is left out."""
        model, eye = self._model, data.camera(camera)
        axes = eye.xmat.reshape(3, 3)
        vertices = model.flex_elem[model.flex_elemdataadr[flex] :][: 3 * model.flex_elemnum[flex]]
        vertices_m = data.flexvert_xpos[model.flex_vertadr[flex] + vertices]
        triangles_m = ((vertices_m - eye.xpos) @ axes).reshape(-1, 3, 3)
        a, b, c = triangles_m.transpose(1, 0, 2)
        normals = np.cross(b - a, c - a)
        # It is the side that faces the camera that is seen.
        normals /= np.copysign(np.linalg.norm(normals, axis=1), -np.sum(normals * a, axis=1))[
            :, None
        ]
        colours = _shade(model.ngeom + flex, normals.T, (0, 0, 1), room.TO_SUN @ axes)
        depth_m, shown = sheets.hit_sheet(triangles_m, rig.CAMERAS[camera].focal_px)
        return depth_m, colours[shown]


def _shade(shape: int, normal: Any, back: Any, to_sun: Any) -> Any:
    """Indices into the palette, which has the geoms and then the flexes."""
    nx, ny, nz = normal
    light = room.AMBIENT + sum(
        share * np.clip(nx * to[0] + ny * to[1] + nz * to[2], 0, 1)
        for share, to in ((room.HEADLIGHT, back), (room.SUN, to_sun))
    )
    colour = light * ((_SHADES - 1) / _BRIGHTEST) + (shape * _SHADES + 0.5)
    return np.asarray(colour).astype(np.uint16)


def _poses(data: Any, camera: str) -> Floats:
    """(geoms, 5, 3): the camera's three axes and position, and the way to the sun, seen from each.

    They are rounded before use, so a kept patch is exactly what casting again would give.
    """
    eye = data.camera(camera)
    vectors = np.empty((len(data.geom_xpos), 5, 3))
    vectors[:, :3], vectors[:, 4] = eye.xmat.reshape(3, 3).T, room.TO_SUN
    vectors[:, 3] = eye.xpos - data.geom_xpos
    return np.asarray(np.round(vectors @ data.geom_xmat.reshape(-1, 3, 3), 4) + 0.0)


def _windows(poses: Floats, halves_m: Floats, focal_px: float) -> dict[int, tuple[slice, slice]]:
    """The rows and columns that each visible shape's bounding box covers."""
    corners = (_CORNERS * halves_m[:, None] - poses[:, 3:4]) @ poses[:, :3].transpose(0, 2, 1)
    a, b = corners[:, _EDGES[0]], corners[:, _EDGES[1]]
    with np.errstate(all="ignore"):
        # A box that reaches behind the camera is cut off where its edges cross the near plane.
        share = (-rig.NEAR_M - a[..., 2:]) / (b - a)[..., 2:]
        cuts = np.where((share > 0) & (share < 1), a + share * (b - a), np.nan)
        points = np.hstack([np.where(corners[..., 2:] <= -rig.NEAR_M, corners, np.nan), cuts])
        pixels = np.divide(_SIZE, 2) + points[..., 1::-1] / points[..., 2:] * (focal_px, -focal_px)
    low = np.clip(np.floor(np.nan_to_num(np.fmin.reduce(pixels, axis=1))), 0, _SIZE)
    high = np.clip(np.ceil(np.nan_to_num(np.fmax.reduce(pixels, axis=1))), 0, _SIZE)
    bounds = np.hstack([low, high]).astype(int).tolist()
    return {
        geom: (slice(top, bottom), slice(left, right))
        for geom, (top, left, bottom, right) in enumerate(bounds)
        if top < bottom and left < right
    }
