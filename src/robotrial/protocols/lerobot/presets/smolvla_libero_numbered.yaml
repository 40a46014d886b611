# For a checkpoint that keeps the camera names of smolvla_base, as lerobot/smolvla_libero does.
extends: smolvla_libero
images:
  observation.images.camera1: scene
  observation.images.camera2: wrist
