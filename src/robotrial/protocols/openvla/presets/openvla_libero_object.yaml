# OpenVLA, fine-tuned on libero_object.
extends: openvla_libero
constants: {unnorm_key: libero_object}
