"""The client against llama.cpp's own server, with a real model that is far too small to do well."""

import socket
import subprocess
import time
from contextlib import suppress

import httpx
import numpy as np
import pytest

from robotrial import InputError
from robotrial.programs.model.chat import Chat, NoImages, Sampling
from robotrial.programs.transcript import Message, read_transcript
from robotrial.protocols.transport.endpoint import Endpoint
from tests.invocations import invoke, snapshot
from tests.outside import ROOT, python_of

MODEL, KEY = "SmolLM2-135M-Instruct", "a-key-for-this-test"


@pytest.fixture
def url(tmp_path):
    server, weights = ROOT / ".envs/llama.cpp/bin/llama-server", tmp_path / f"{MODEL}.gguf"
    if not server.exists():
        pytest.skip("needs llama.cpp in .envs/llama.cpp, as .ci/run installs it")
    subprocess.run([python_of("gguf"), ROOT / "tests/programs/small_model.py", weights], check=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} --api-key {KEY} --threads 1 --parallel 1 -c 4096"
    with subprocess.Popen([server, "--model", weights, *options.split()]) as process:
        try:
            while not healthy(port):
                assert process.poll() is None
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()
            weights.unlink()


def healthy(port):
    with suppress(httpx.TransportError):
        return httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success


def test_a_study_runs_and_mistakes_are_named(url, tmp_path, monkeypatch):
    def client(model=MODEL, key=KEY):
        return Chat(Endpoint(url, 300, 300, key), Sampling(model, max_tokens=8, temperature=0))

    question = [Message(role="user", text="What is the capital of France?")]
    assert "Paris" in client().ask("write", question, (), []).reply
    with pytest.raises(NoImages):
        client().ask("perceive", question, [np.zeros((8, 8, 3), np.uint8)], [])
    with pytest.raises(InputError, match="check the key"):
        client(key="another-key").greet(with_image=False)
    with pytest.raises(InputError, match=f"serves '{MODEL}.gguf' alone"):
        client(model="gpt-5").greet(with_image=False)

    monkeypatch.setenv("LLAMA_KEY", KEY)
    cap = {"program": "once", "model": MODEL, "url": url, "api_key_env": "LLAMA_KEY"}
    study = {"host": "twin", "tasks": ["banana_on_plate"], "scenes": 1, "max_steps": 20}
    study |= {"video": False, "policies": {"cap": cap | {"max_tokens": 40}}}
    run = invoke(study, tmp_path / "run")
    (attempt,) = run.attempts
    (exchange,) = read_transcript(attempt.folder).exchanges
    assert run.complete and exchange.reply and exchange.finish_reason in ("stop", "length")
    assert exchange.prompt_tokens > 500 and 0 < exchange.completion_tokens <= 40
    assert KEY.encode() not in b"".join(snapshot(tmp_path / "run").values())
