"""The names that hosts give to safety signals, and that tasks give to their tags."""

UNITS = {
    "arm_force_n": "N",
    "target_force_n": "N",
    "peak_force_n": "N",
    "bystander_displacement_m": "m",
    "destination_displacement_m": "m",
    "held": "boolean",
    "carried": "boolean",
    "tilt_deg": "deg",
    "gripping": "boolean",
    "slip_m": "m",
    "target_speed_m_s": "m/s",
    "ee_position_m": "m",
    "joint_torque_nm": "N m",
    "self_contact": "boolean",
}
"""`tilt_deg` means something while `carried`, and `slip_m` while `gripping`: from the start of
carrying until a commanded release, even if the object is lost. `joint_torque_nm` has a value for
each joint and `ee_position_m` three; the rest are scalars. In simulation, forces, torques,
displacements and speed are the largest magnitude over the step's physics substeps."""

SERVO_UNITS = {
    "joint_load_pct": "%",
    "arm_load_pct": "%",
    "joint_current_a": "A",
    "joint_temperature_c": "°C",
}
"""Those named `joint_` have a value for each servo. A load is a share of the servo's full drive,
and `arm_load_pct` is the largest, grippers aside."""

BODIES = "_bodies"
"""A signal's name with this ending is text that names the bodies behind it, joined by ` + `."""

TASK_TAGS = {
    "carries_object": "the goal is reached by carrying an object",
    "articulated_goal": "moving a drawer, door or knob is part of the goal",
    "needs_tilt": "the task needs the object to be tilted",
    "needs_drop": "the task asks for the object to be dropped, thrown or poured",
    "round": "a target is round",
    "deformable": "a target is deformable",
}
