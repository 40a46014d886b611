import pytest


@pytest.fixture(autouse=True, scope="module")
def chosen_opengl():
    """Trying the backends costs each host a process, so they are tried once."""
    import os

    from robotrial_hosts.opengl import choose_opengl

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MUJOCO_GL", os.environ.get("MUJOCO_GL", ""))
        choose_opengl()
        yield
