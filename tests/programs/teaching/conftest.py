import pytest

from robotrial.programs.model import chat
from tests.programs.endpoint import Scripted
from tests.programs.teaching.classroom import pupil


@pytest.fixture
def endpoint(monkeypatch):
    monkeypatch.setattr(chat, "WAITS_S", ())
    with Scripted(pupil) as endpoint:
        yield endpoint
