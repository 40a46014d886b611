"""Any Gymnasium environment as a host, and all that `lerobot_env` shares with it.

MuJoCo fixes its OpenGL backend when it is first imported, so nothing here imports it.
"""
