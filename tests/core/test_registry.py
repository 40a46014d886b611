"""Names that other packages offer through entry points."""

from pathlib import Path

import pytest

from robotrial.core import registry
from robotrial.core.errors import InputError
from robotrial.core.policy import Policy
from robotrial.core.registry import BUILTINS, HOSTS
from robotrial.protocols.preset import load_preset


@pytest.fixture
def install(tmp_path, monkeypatch):
    def add(package, group, line, presets=()):
        (about := tmp_path / f"{package}-1.0.dist-info").mkdir()
        (about / "METADATA").write_text(f"Name: {package}\nVersion: 1.0\n")
        (about / "entry_points.txt").write_text(f"[robotrial.{group}]\n{line}\n")
        (folder := tmp_path / package / "presets").mkdir(parents=True)
        (folder.parent / "__init__.py").write_text("raise RuntimeError('it is broken')")
        for name, text in dict(presets).items():
            (folder / f"{name}.yaml").write_text(text)
        monkeypatch.syspath_prepend(tmp_path)
        registry.installed.cache_clear()

    yield add
    registry.installed.cache_clear()


def test_a_broken_package_matters_only_when_it_is_used(install):
    install("cracked", "policies", "wobble = cracked.policy:Wobble")
    assert BUILTINS.target("Wobble") == "cracked.policy:Wobble"
    assert isinstance(BUILTINS.build("idle", Policy, {}), Policy)
    with pytest.raises(InputError, match=r"wobble of cracked 1\.0: .*RuntimeError: it is broken"):
        BUILTINS.build("wobble", Policy, {})
    with pytest.raises(InputError, match="did you mean 'wobble'"):
        BUILTINS.name("woble")


def test_a_name_that_is_offered_twice_is_refused_and_no_other(install):
    install("usurper", "hosts", "Twin = usurper:Twin\narm = usurper:Arm")
    install("rival", "hosts", "arm = rival:Arm")
    for word in ("twin", "Twin"):
        with pytest.raises(InputError, match=r"robotrial and usurper 1\.0 each offer a host"):
            HOSTS.target(word)
    with pytest.raises(InputError, match=r"(?=.*rival 1\.0)(?=.*usurper 1\.0).*named 'arm'"):
        HOSTS.target("arm")
    assert [HOSTS.target(each) for each in ("droid", "rival:Arm")] == [HOSTS["droid"], "rival:Arm"]


def test_a_plugins_presets_are_named_without_running_it(install):
    presets = {
        "pi0_arm": "extends: pi05_droid\nrows: 3",
        "pi0_libero": "extends: pi05_droid",
        "circular": "extends: circular",
    }
    install("armed", "hosts", "arm = armed.host:Arm", presets)
    assert load_preset("pi0_arm", Path()).rows == 3
    with pytest.raises(InputError, match=r"robotrial and armed 1\.0 each offer a preset"):
        load_preset("pi0_libero", Path())
    with pytest.raises(InputError, match="cannot extend itself"):
        load_preset("circular", Path())
