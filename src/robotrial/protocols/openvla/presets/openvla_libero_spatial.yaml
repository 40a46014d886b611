# OpenVLA, fine-tuned on libero_spatial.
extends: openvla_libero
constants: {unnorm_key: libero_spatial}
