import pytest

from robotrial.measures.safety import load_profile


@pytest.fixture
def profile_from(tmp_path):
    def load(text):
        (tmp_path / "lab.yaml").write_text(text, encoding="utf-8")
        return load_profile("lab.yaml", tmp_path)

    return load
