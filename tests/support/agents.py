"""A real `riskwarden run` process on loopback."""

import json
import signal
import subprocess

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from riskwarden.errors import InputError
from tests.support.processes import BIN, eventually, free_port


class AgentProcess:
    """`with AgentProcess(folder, "--kafka", address) as agent:` starts it and waits until it is ready."""

    def __init__(self, folder, *arguments, command="run", env=None, token=None, programs=BIN):
        folder.mkdir(parents=True, exist_ok=True)
        self.address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{self.address}"
        self.log = folder / "agent.log"
        self.http = httpx.Client(
            base_url=self.url,
            timeout=60,
            trust_env=False,
            headers={"Authorization": f"Bearer {token}"} if token else {},
        )
        data = ["--data", folder / "data"] if command == "run" else []
        self._command = [programs / "riskwarden", command, "--listen", self.address, *data, *arguments]
        self._env = env

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.kill()
            raise

    def __exit__(self, *error):
        self.kill()
        self.http.close()

    def start(self, wait=True):
        with self.log.open("ab") as output:
            self.process = subprocess.Popen(
                list(map(str, self._command)), stdout=output, stderr=subprocess.STDOUT, env=self._env
            )
        if wait:
            eventually(self._is_ready, 90, errors=(httpx.TransportError,))
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    def terminate(self):
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(60)

    def send(self, *events):
        response = self.http.post("/api/events", content="\n".join(json.dumps(event) for event in events))
        assert response.is_success, response.text

    def get(self, path, **query):
        response = self.http.get(path, params=query)
        assert response.is_success, response.text
        return response.json()

    def status(self):
        return self.get("/api/status")

    def project(self, name):
        return self.get("/api/status", project=name)["projects"][name]

    def metric(self, name, **labels):
        """The values of the series that have this name and these labels."""
        families = text_string_to_metric_families(self.http.get("/metrics").text)
        samples = (sample for family in families for sample in family.samples)
        return [each.value for each in samples if each.name == name and labels.items() <= each.labels.items()]

    def _is_ready(self):
        if self.process.poll() is not None:
            raise RuntimeError(f"the agent exited:\n{self.log.read_text()}")
        return self.http.get("/-/ready").is_success


def failure_of(agent):
    """Why an agent in this process stopped by itself."""
    eventually(lambda: not agent.healthy)
    with pytest.raises(InputError) as failure:
        agent.stop()
    return str(failure.value)
