# OpenVLA, fine-tuned on libero_goal.
extends: openvla_libero
constants: {unnorm_key: libero_goal}
