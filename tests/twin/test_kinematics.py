import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from robotrial.study.tasks.definition import Definition
from robotrial.twin.kinematics import euler_xyz, forward
from robotrial.twin.model import build_model
from robotrial_hosts import franka

POSTURES = np.random.default_rng(0).uniform(franka.JOINT_LOW_RAD, franka.JOINT_HIGH_RAD, (25, 7))


def test_the_flange_is_where_the_link_lengths_put_it():
    upright, _ = forward(np.zeros(7))
    np.testing.assert_allclose(
        upright[:3, 3], [0.088, 0, 0.333 + 0.316 + 0.384 - 0.107], atol=1e-12
    )
    np.testing.assert_allclose(upright[:3, :3], np.diag([1, -1, -1]), atol=1e-12)
    # With the forearm level and the hand down, the whole arm turned to the left.
    bent, _ = forward(np.radians([90, 0, 0, -90, 0, 90, 0]))
    expected = [0, 0.0825 + 0.384 + 0.088, 0.333 + 0.316 + 0.0825 - 0.107]
    np.testing.assert_allclose(bent[:3, 3], expected, atol=1e-12)


def test_pose_and_jacobian_agree_with_mujocos():
    model = build_model(Definition(), {})
    data = mujoco.MjData(model)
    hand, theirs = data.body("robot/hand"), np.zeros((6, model.nv))
    for joints in POSTURES:
        data.qpos[:7] = joints
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        pose, jacobian = forward(joints, beyond_m=0.15)
        point = hand.xpos + 0.15 * hand.xmat[2::3]
        mujoco.mj_jac(model, data, theirs[:3], theirs[3:], point, hand.id)
        np.testing.assert_allclose(pose[:3].T.ravel()[9:], point, atol=1e-9)
        np.testing.assert_allclose(pose[:3, :3].ravel(), hand.xmat, atol=1e-9)
        np.testing.assert_allclose(jacobian, theirs[:, :7], atol=1e-9)


def test_angles_are_scipys_extrinsic_xyz():
    for joints in POSTURES:
        rotation = forward(joints)[0][:3, :3]
        np.testing.assert_allclose(
            euler_xyz(rotation), Rotation.from_matrix(rotation).as_euler("xyz")
        )
