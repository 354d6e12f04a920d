import logging
import time
from contextlib import ExitStack
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from standardwebhooks import Webhook

from riskwarden.actions import alertmanager
from riskwarden.actions.dispatcher import Dispatcher
from riskwarden.actions.transport import Attempt
from riskwarden.metrics.instruments import Instruments
from riskwarden_schemas.status.plans import DeliveryStatus
from tests.support.alertmanager import Alertmanager
from tests.support.plans import LATE, PlanRunner, configured, sprint
from tests.support.processes import eventually, free_port
from tests.support.receivers import SECRET_PATH, Receiver

pytestmark = pytest.mark.integration


class SendingRunner(PlanRunner):
    """Plans and their dispatcher, wired as in the runtime."""

    def __init__(self, config, stored):
        self.instruments = Instruments()
        super().__init__(config, datetime.now(UTC), Dispatcher(config, self.instruments), stored)

    def tell(self, *probabilities, project="web"):
        for probability in probabilities:
            self.show(
                sprint(probability), after=(datetime.now(UTC) - self.now).total_seconds(), project=project
            )

    def reload(self, config):
        self.plans.configure(config)
        self.dispatcher.configure(config)

    def outcomes(self, action="webhook"):
        self.commit()
        return [(each.deliveries[action].outcome, each.deliveries[action].detail) for each in self.audit()]

    def drain(self):
        def done():
            self.commit()
            return not any(key.startswith("plans/outbox/") for key in self.stored)

        eventually(done)


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def start(stack):
    def start(*plans, more="", stored=None):
        runner = SendingRunner(configured(*plans, more=more), stored)
        stack.callback(lambda: runner.dispatcher.close())
        return runner

    return start


def hooked(url, name="late"):
    return f"{LATE.replace('late', name)}, webhook: '{url}'"


def test_a_503_is_retried_with_one_key_and_resolved_waits_its_turn(stack, start):
    receiver = stack.enter_context(Receiver(503, 429))
    runner = start(hooked(receiver.url))
    runner.tell(0.4, 0.9)
    runner.drain()
    assert [each.json["status"] for each in receiver.requests] == ["firing"] * 3 + ["resolved"]
    assert len({(each.key, each.body) for each in receiver.requests[:3]}) == 1
    assert [each.key for each in receiver.accepted()] == [each.key for each in runner.audit()]
    assert runner.outcomes() == [("delivered", None)] * 2
    sample = runner.instruments.registry.get_sample_value
    assert sample("riskwarden_action_attempts_total", {"action": "webhook", "outcome": "retrying"}) == 2
    assert sample("riskwarden_actions_pending") == 0


def test_a_404_loses_neither_the_firing_nor_its_end(stack, start):
    receiver = stack.enter_context(Receiver(404, 200, 404))
    runner = start(hooked(receiver.url))
    runner.tell(0.4, 0.9)
    runner.drain()
    assert [each.json["status"] for each in receiver.accepted()] == ["firing", "resolved"]


def test_a_refused_firing_stays_owed_until_the_url_is_corrected(stack, start):
    wrong, right = stack.enter_context(Receiver(answer=404)), stack.enter_context(Receiver())
    runner = start(hooked(wrong.url))
    runner.tell(0.4)
    eventually(lambda: runner.outcomes() == [("retrying", "HTTP 404")])
    runner.reload(configured(hooked(right.url)))
    runner.drain()
    assert [each.key for each in right.requests] == [wrong.requests[0].key]


@pytest.fixture
def no_waits(monkeypatch):
    monkeypatch.setattr(Attempt, "backoff", lambda *_: 0.02)


def test_the_end_of_a_firing_that_was_never_accepted_is_not_sent(stack, start, no_waits):
    receiver = stack.enter_context(Receiver(answer=400))
    runner = start(hooked(receiver.url))
    runner.tell(0.4, 0.9)
    runner.drain()
    assert [outcome for outcome, _ in runner.outcomes()] == ["refused", "abandoned"]
    assert {each.json["status"] for each in receiver.requests} == {"firing"}


def test_a_refused_end_holds_up_no_later_firing_and_some_end_gets_through(stack, start, no_waits):
    receiver = stack.enter_context(Receiver(200, *[400] * 6))
    runner = start(hooked(receiver.url))
    receiver.open.clear()
    runner.tell(0.4, 0.9, 0.4, 0.9)
    receiver.open.set()
    runner.drain()
    assert [outcome for outcome, _ in runner.outcomes()] == ["delivered", "refused", "refused", "delivered"]


def test_a_plan_that_is_renamed_across_a_restart_resolves_at_the_same_url(stack, start):
    receiver = stack.enter_context(Receiver())
    before = start(hooked(receiver.url))
    before.tell(0.4)
    before.drain()
    runner = start(hooked(receiver.url, "renamed"), stored=before.stored)
    runner.tell(0.4)
    runner.drain()
    told = sorted((each.json["plan"], each.json["status"]) for each in receiver.requests)
    assert told == [("late", "firing"), ("late", "resolved"), ("renamed", "firing")]


def test_a_receiver_slower_than_the_timeout_is_not_told_for_ever(stack, start, no_waits):
    receiver = stack.enter_context(Receiver())
    receiver.open.wait = lambda: time.sleep(0.5)
    runner = start(hooked(receiver.url), more="actions: {timeout: 0.3s}")
    runner.tell(0.4)
    runner.drain()
    assert len(receiver.requests) <= 3


def test_a_redirect_is_not_followed_and_no_url_is_logged(stack, start, caplog):
    caplog.set_level(logging.DEBUG)
    elsewhere = stack.enter_context(Receiver())
    receiver = stack.enter_context(Receiver(answer=307, headers={"Location": elsewhere.url}))
    runner = start(hooked(receiver.url), hooked(f"http://127.0.0.1:{free_port()}{SECRET_PATH}", "dead"))
    runner.tell(0.4)
    expected = [("retrying", "HTTP 307: redirects are not followed"), ("retrying", "cannot connect")]
    eventually(lambda: runner.outcomes() == expected)
    assert elsewhere.requests == []
    assert "cannot connect" in caplog.text
    for text in (caplog.text, repr(runner.stored)):
        assert "s3cr3t" not in text
    assert "127.0.0.1" not in caplog.text


def test_loopback_never_goes_through_a_proxy(stack, start, monkeypatch):
    proxy, receiver = stack.enter_context(Receiver()), stack.enter_context(Receiver())
    monkeypatch.setenv("http_proxy", proxy.url.removesuffix(SECRET_PATH))
    monkeypatch.setenv("no_proxy", "")
    runner = start(hooked(receiver.url))
    runner.tell(0.4)
    runner.drain()
    assert (len(proxy.requests), len(receiver.requests)) == (0, 1)


def test_a_stalled_receiver_delays_no_other(stack, start):
    stalled, healthy = stack.enter_context(Receiver()), stack.enter_context(Receiver())
    stalled.open.clear()
    runner = start(hooked(stalled.url, "stalled"), hooked(healthy.url), more="actions: {timeout: 1h}")
    for project in range(120):
        runner.tell(0.4, project=str(project))
    eventually(lambda: len(healthy.requests) == 120)
    assert len(stalled.requests) <= 32
    stalled.open.set()
    runner.drain()
    assert len(stalled.requests) == len({each.key for each in stalled.requests}) == 120


def test_a_receiver_that_never_answers_is_tried_again(stack, start):
    receiver = stack.enter_context(Receiver())
    receiver.open.clear()
    runner = start(hooked(receiver.url), more="actions: {timeout: 0.3s}")
    runner.tell(0.4)
    eventually(lambda: runner.outcomes() == [("retrying", "no answer in time")])
    receiver.open.set()
    runner.drain()
    assert runner.outcomes() == [("delivered", None)]


@pytest.mark.parametrize(
    ("secret", "key"), [("whsec_c2VjcmV0IGtleQ==", "whsec_c2VjcmV0IGtleQ=="), ("é", "é".encode())]
)
def test_the_reference_library_accepts_the_signature(stack, start, secret, key):
    receiver = stack.enter_context(Receiver())
    hook = f"webhook: {{url: '{receiver.url}', headers: {{Authorization: Bearer x}}}}"
    runner = start(f"{LATE}, {hook}", more=f"actions: {{webhook_secret: '{secret}'}}")
    runner.tell(0.4)
    [request] = eventually(lambda: receiver.requests)
    assert Webhook(key).verify(request.body, dict(request.headers))["plan"] == "late"
    assert (request.headers["Authorization"], request.headers["Content-Type"]) == (
        "Bearer x",
        "application/json",
    )


def test_a_reload_redirects_what_is_owed_and_a_removed_plan_still_resolves(stack, start):
    old, new = stack.enter_context(Receiver(answer=503)), stack.enter_context(Receiver())
    runner = start(hooked(old.url))
    runner.tell(0.4)
    eventually(lambda: old.requests)
    runner.reload(configured(hooked(new.url)))
    runner.drain()
    runner.reload(configured())
    runner.tell(0.4)
    runner.drain()
    assert [each.json["cause"] for each in new.requests] == ["crossed", "plan removed"]
    assert new.requests[0].key == old.requests[0].key


def test_a_webhook_whose_address_is_gone_after_a_restart_is_abandoned(start):
    before = PlanRunner(configured(hooked("http://127.0.0.1:9/")))
    before.show(sprint(0.4))
    runner = start(stored=before.stored)
    runner.drain()
    assert runner.outcomes() == [("abandoned", "the plan no longer has a webhook")]


def test_a_partition_that_moves_is_delivered_by_its_new_owner_alone(stack, start):
    old, new = stack.enter_context(Receiver(answer=503)), stack.enter_context(Receiver(503, 503))
    leaving = start(hooked(old.url))
    leaving.tell(0.4)
    eventually(lambda: old.requests)
    leaving.dispatcher.withdraw(0)
    attempts = len(old.requests)
    arriving = start(hooked(new.url), stored=leaving.stored)
    arriving.drain()
    assert len(old.requests) == attempts
    assert {each.key for each in new.requests} == {old.requests[0].key}


def test_closing_keeps_the_answer_to_an_attempt_under_way(stack, start):
    receiver = stack.enter_context(Receiver())
    runner = start(hooked(receiver.url))
    runner.tell(0.4)
    eventually(lambda: receiver.requests)
    runner.dispatcher.close()
    assert runner.outcomes() == [("delivered", None)]


@given(st.integers(1, 10**6), st.floats(0, 1e300))
def test_backoff_is_bounded_and_the_first_retry_is_prompt(failures, retry_after):
    answer = Attempt(DeliveryStatus("retrying"), retry_after)
    assert answer.backoff(1) <= 4
    assert 0.75 <= answer.backoff(failures) <= max(30, min(retry_after, 600))


def test_every_alertmanager_gets_the_alert_its_repeats_and_its_end(stack, start, tmp_path):
    first = stack.enter_context(Alertmanager(tmp_path / "first"))
    second = Alertmanager(tmp_path / "second")
    more = (
        f"actions: {{alertmanagers: ['{second.url}', '{first.url}/api/v2/alerts'], alert_resend: 0.3s}}\n"
        "projects: {web: {labels: {team: %s}}}"
    )
    runner = start(LATE + ", owner: ann, runbook: 'https://wiki.example/late'", more=more % "red")
    runner.tell(0.4)
    runner.drain()
    [alert] = first.alerts()
    assert alert["labels"] == {
        "alertname": "late",
        "plan": "late",
        "project": "web",
        "subject": "s12",
        "severity": "warning",
        "owner": "ann",
        "team": "red",
    }
    assert alert["annotations"]["runbook_url"] == "https://wiki.example/late"
    assert alert["generatorURL"].endswith("/project?name=web")

    runner.reload(configured(LATE, more=more % "blue"))
    runner.tell(0.3)
    eventually(lambda: first.alerts()[0]["endsAt"] > alert["endsAt"])
    stack.enter_context(second)
    eventually(second.alerts)
    for replica in (first, second):
        assert [(each["labels"], each["startsAt"]) for each in replica.alerts()] == [
            (alert["labels"], alert["startsAt"])
        ]

    runner.tell(0.9)
    eventually(lambda: first.alerts() == second.alerts() == [])
    runner.drain()
    assert runner.outcomes("alertmanager") == [("delivered", None)] * 2


def test_an_earlier_resolve_is_repeated_but_never_ends_the_next_firing(stack, start, tmp_path):
    replica = stack.enter_context(Alertmanager(tmp_path))

    def received(status):
        series = f'alertmanager_alerts_received_total{{status="{status}",version="v2"}} '
        return float(replica.http.get("/metrics").text.split(series)[1].split()[0])

    runner = start(LATE, more=f"actions: {{alertmanagers: ['{replica.url}'], alert_resend: 0.1s}}")
    runner.tell(0.4, 0.9)
    runner.drain()
    eventually(lambda: received("resolved") >= 3)
    runner.tell(0.4)
    runner.drain()
    resolved, firing = received("resolved"), received("firing")
    eventually(lambda: received("firing") >= firing + 3)
    assert received("resolved") == resolved
    assert len(replica.alerts()) == 1


def test_an_alertmanager_that_was_out_of_reach_for_long_still_hears_of_the_end(
    stack, start, monkeypatch, no_waits
):
    monkeypatch.setattr(alertmanager, "_REPEAT_RESOLVED_SECONDS", 0)
    near, far = stack.enter_context(Receiver()), stack.enter_context(Receiver(answer=503))
    runner = start(LATE, more=f"actions: {{alertmanagers: ['{near.url}', '{far.url}']}}")
    runner.tell(0.4)
    eventually(lambda: len(far.requests) > 1)
    runner.tell(0.9)
    runner.drain()
    far.answer = 200
    [alert] = eventually(far.accepted)[-1].json
    assert datetime.fromisoformat(alert["endsAt"]) <= datetime.now(UTC)


def test_an_alert_is_refused_when_every_replica_refuses_it(stack, start, tmp_path):
    replica = stack.enter_context(Alertmanager(tmp_path))
    runner = start(LATE, more=f"actions: {{alertmanagers: ['{replica.url}/a', '{replica.url}/b']}}")
    runner.tell(0.4)
    runner.drain()
    assert runner.outcomes("alertmanager") == [("refused", "HTTP 404")]
