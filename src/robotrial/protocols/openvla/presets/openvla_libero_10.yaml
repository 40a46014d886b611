# OpenVLA, fine-tuned on libero_10.
extends: openvla_libero
constants: {unnorm_key: libero_10}
