import threading
import time
from contextlib import ExitStack, contextmanager, suppress

import msgpack
import numpy as np
import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from robotrial import InputError
from robotrial.protocols.description import described, difference, replacement
from robotrial.running.check import check
from robotrial.running.setup import set_up
from robotrial.study.study import read_study
from tests.fakes import dial_study
from tests.protocols.fakes import reply_of
from tests.running.workers.troubled import share, voids


class Server:
    """Speaks as openpi's does. It has `lives` queries in it, and then hangs up on everyone."""

    def __init__(self, lives=10**9, first_s=0.0, **said):
        self.lives, self.first_s, self.said = lives, first_s, said
        self.queries = self.talking = self.most_talking = self.greeted_while_cold = 0
        self._lock = threading.Lock()

    def converse(self, connection):
        if self.queries >= self.lives:
            return
        self.greeted_while_cold += self.queries == 0
        connection.send(msgpack.packb(self.said))
        for _ in connection:
            if self.queries >= self.lives:
                return
            with self._lock:
                self.talking += 1
                self.most_talking = max(self.most_talking, self.talking)
            time.sleep(0.03 if self.queries else self.first_s)
            with self._lock:
                self.queries, self.talking = self.queries + 1, self.talking - 1
            connection.send(reply_of("openpi", np.tile([1.0, 0, 0, 0, 0, 0, 0, 0], (15, 1))))


@contextmanager
def study_on(*servers, scenes=8):
    def quietly(server):
        def converse(connection):
            with suppress(ConnectionClosed):
                server.converse(connection)

        return converse

    with ExitStack() as stack:
        urls = []
        for server in servers:
            listening = stack.enter_context(serve(quietly(server), "127.0.0.1", 0))
            threading.Thread(target=listening.serve_forever, daemon=True).start()
            urls.append(f"ws://127.0.0.1:{listening.socket.getsockname()[1]}")
        policies = {"pi": {"preset": "pi05_droid", "url": urls, "rows": 2}}
        yield dial_study(policies=policies, tasks="dial", scenes=scenes, video=False)


def test_one_worker_goes_on_at_the_next_address(out):
    notes, servers = [], (Server(lives=0), Server(lives=4), Server())
    with study_on(*servers, scenes=3) as study:
        run = share(study, out, notes)
    assert run.counts() == {"scored": 6} and voids(run) == ["outage"]
    assert any("other addresses stand in" in note for note in notes)


def test_workers_spread_over_warm_servers_and_leave_one_that_dies(out):
    servers = Server(first_s=1, device="cuda:0"), Server(lives=6, device="cuda:1")
    with study_on(*servers, scenes=30) as study:
        run = share(study, out, workers=2)
    assert run.counts() == {"scored": 60} and voids(run) == ["outage"]
    # One worker's greeting, and its query.
    assert servers[0].greeted_while_cold == 2 and servers[1].queries == 6


def test_a_server_with_one_memory_gets_one_trial_at_a_time(out):
    servers = Server(clients="one"), Server(clients="one")
    with study_on(*servers, scenes=15) as study:
        run = share(study, out, workers=3)
    assert run.counts() == {"scored": 30} and not voids(run)
    assert all(server.most_talking == 1 and server.queries > 1 for server in servers)


def test_workers_leave_the_trials_of_an_absent_server_pending(out):
    with study_on(Server(lives=0), scenes=2) as study:
        study["policies"]["idle"] = {"builtin": "idle"}
        run = share(study, out, workers=2)
    assert run.counts() == {"scored": 4, "pending": 4} and not voids(run)


@pytest.mark.parametrize("workers", [1, 2])
def test_addresses_of_two_models_are_refused_before_any_trial(out, workers):
    with (
        study_on(Server(step=100), Server(step=200)) as study,
        pytest.raises(InputError, match="1 and 2 of pi are not one model: 'step' is '100' at one"),
    ):
        share(study, out, workers=workers)
    assert not (out / "attempts").exists()


MANY = {f"key{number}": number for number in range(25)}


@pytest.mark.parametrize(
    ("one", "other", "alike"),
    [
        ({"train": {"step": 100}}, {"train": {"step": 200}}, False),
        ({"shards": ["a", "b"]}, {"shards": ["a", "c"]}, False),
        ({"mean": np.zeros(2000)}, {"mean": np.eye(1, 2000, 1000)[0]}, False),
        (MANY | {"step": 100}, MANY | {"step": 200}, False),
        ({"model": {"a": 1, "device": "cuda:0"}}, {"model": {"device": "cuda:1", "a": 1}}, True),
        (MANY | {"pid": 1}, MANY | {"pid": 2}, True),
    ],
)
def test_all_that_servers_say_is_compared_but_where_they_run(one, other, alike):
    facts = (described(said, lambda text, _: text) for said in (one, other))
    assert (difference(*facts) is None) == alike


def test_weights_with_a_checksum_may_move_and_nothing_else_may_change():
    before = {"checkpoint": "a", "weights_sha256": "1", "torch": "2.7"}
    assert not replacement(before, before | {"checkpoint": "b"})
    assert "'torch' was '2.7'" in replacement(before, before | {"torch": "2.8"})
    assert "'weights_sha256' was '1'" in replacement(before, before | {"weights_sha256": "2"})


@pytest.mark.parametrize("workers", [1, 2])
def test_a_run_does_not_resume_with_another_checkpoint(out, workers):
    server = Server(checkpoint="/data/pi/100")
    with study_on(server, scenes=1) as study:
        share(study, out)
        study["scenes"], server.said = 2, {"checkpoint": "/data/pi/200"}
        with pytest.raises(
            InputError, match=r"another model than earlier.*/100' and is now .*/200"
        ):
            share(study, out, workers=workers)
        assert len(list((out / "attempts").iterdir())) == 2
        server.said = {"checkpoint": "/data/pi/100", "version": "2"}
        assert share(study, out).counts() == {"scored": 4}


def test_a_server_that_is_restarted_with_other_weights_gets_no_trial(out, monkeypatch):
    class Restarted(Server):
        def converse(self, connection):
            if self.queries:
                self.said = {"weights_sha256": "2"}
            super().converse(connection)

    monkeypatch.setattr("robotrial.running.policies.connections.RETURN_WAITS_S", (0.0, 0.0))
    notes = []
    with study_on(Restarted(weights_sha256="1"), scenes=1) as study:
        assert share(study, out, notes).counts() == {"pending": 2}
        assert any("was '1' and is now '2'" in note for note in notes)
        # Nothing of the first model counts, so the second may take the whole study.
        assert share(study, out).counts() == {"scored": 2}


def test_check_reaches_every_address(tmp_path):
    servers = Server(step=1), Server(lives=0), Server(step=2), Server(step=1)
    with study_on(*servers) as study, set_up(read_study(study)) as setup:
        found = list(check(setup, tmp_path, no_robot=False))
    assert [each.passed for each in found] == [True, False, False, True]
    assert found[2].policy == "pi, address 3" and "not the model at address 1" in found[2].words
