import pytest

from tests.running.workers.troubled import outcomes, share, successes_by_hand, troubled_study


@pytest.fixture(scope="session")
def alone(tmp_path_factory):
    """The outcomes of the undisturbed study, on one worker."""
    folder = tmp_path_factory.mktemp("alone")
    run = share(troubled_study(folder / "inbox"), folder / "run")
    successes = [outcome.marks.success for outcome in run.outcomes()]
    assert successes == successes_by_hand(run) and len(set(successes)) == 2
    return outcomes(run)


@pytest.fixture
def inbox(tmp_path):
    return tmp_path / "inbox"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run"
