import os

import httpx
import pytest
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException

from riskwarden.web.access import check_access
from riskwarden_schemas.config.http import HttpSettings
from tests.support.agents import AgentProcess
from tests.support.processes import run


def test_off_loopback_nothing_is_served_without_a_token():
    with pytest.raises(HTTPException, match="401"):
        check_access("GET", Headers({"host": "localhost"}), HttpSettings(), on_loopback=False)


def test_a_proxy_that_rewrites_the_host_brings_nobody_in_without_a_token():
    headers = Headers({"host": "127.0.0.1:9464", "x-forwarded-for": "192.0.2.1"})
    with pytest.raises(HTTPException, match="403"):
        check_access("GET", headers, HttpSettings(), on_loopback=True)


@pytest.mark.integration
def test_a_token_guards_everything_but_the_probes_and_stays_out_of_the_log(tmp_path):
    env = os.environ | {"RISKWARDEN_TOKEN": "s3cret-token"}
    with AgentProcess(tmp_path, env=env) as agent:
        for path in ("/", "/metrics", "/api/status", "/api/events", "/hooks/github", "/hooks/x", "/-/ready/"):
            for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": "Basic !"}):
                assert agent.http.post(path, headers=headers).status_code == 401
        assert agent.http.get("/-/healthy").is_success
        assert agent.http.get("/metrics", headers={"Authorization": "Bearer s3cret-token"}).is_success
        assert agent.http.get("/api/status", auth=httpx.BasicAuth("anyone", "s3cret-token")).is_success
        assert run("status", "--url", agent.url, env=env).returncode == 0
        assert "token" in run("status", "--url", agent.url).stderr
        assert agent.terminate() == 0
    assert "s3cret-token" not in agent.log.read_text()
