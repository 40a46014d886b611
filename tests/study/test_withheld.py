import re

import pytest

from robotrial.study.privacy.withheld import is_withheld, withhold


@pytest.mark.parametrize(
    ("key", "value", "expected"),
    [
        ("", "/home/user/weights/30000", "<path>/30000"),
        ("", "/home/user", "<path>"),
        ("", "/Users/user/My Models/final", "<path>/final"),
        ("", 'File "/home/user/lab/serve.py", line 3', 'File "<path>/serve.py", line 3'),
        ("", "cannot open ~/data/a.npz: gone", "cannot open <path>/a.npz: gone"),
        ("", "ws://gpu.lab:8000: no answer", "<address> no answer"),
        ("", "https://user:pw@hub.org/lab/model?key=1", "<address>/lab/model"),
        ("", "to 10.0.0.5, [::1]:80 or localhost:8000.", "to <address>, <address> or <address>."),
        ("robot_ip", "franka", "<address>"),
        ("server", "gpu1:8000", "<address>"),
        ("HF_TOKEN", "abc", "<secret>"),
        ("accessToken", "abc", "<secret>"),
        ("password", 123456789, "<secret>"),
        ("openai_key", "sk-Ab12cd", "<secret>"),
        ("", "401 for hf_Ab12cd", "401 for <secret>"),
        ("", "s3://user:pw@bucket/final", "s3://<secret>bucket/final"),
        ("", "user@gpubox:/data/user/final", "<secret><path>/final"),
        ("", "../../home/user/final", "<path>/final"),
        ("", "C:\\Users\\user", "<path>"),
    ],
)
def test_what_belongs_to_a_machine_is_withheld_once(key, value, expected):
    withheld = withhold({"deep": [{key: value}]})
    text = withheld["deep"][0][key]
    assert re.sub(r" [\da-f]{8}>", ">", text) == expected
    assert withhold(withheld) == withheld and is_withheld(withheld)


def test_what_describes_a_study_is_kept():
    kept = {
        "checkpoint": "gs://openpi-assets/checkpoints/pi05_droid",
        "name": "lab/pi0.5:30000",
        "relative": "../weights/final",
        "opencv_version": "4.10.0.84",
        "server": "robotrial serve",
        "max_tokens": 256,
        "tokenizer": "fast",
        "unnorm_key": "hf_bridge_orig",
        "use_token": True,
        "revision": "lab/pi0@main",
        "note": "at 12:30 it went left/right/up at 3 m/s (rollout.py:1200), 1/2 done",
    }
    assert withhold(kept) == kept and not is_withheld(kept)


def test_two_paths_with_one_last_part_stay_apart():
    assert withhold("/data/a/final") != withhold("/data/b/final")
