"""How each kind of receiver is told of a transition."""

from datetime import datetime

import msgspec

from riskwarden_schemas.status.plans import Transition


def notification(transition: Transition) -> bytes:
    """The body of a webhook and the value of a Kafka record."""
    fields = msgspec.structs.asdict(transition)
    del fields["deliveries"]
    return msgspec.json.encode(fields | {"text": _chat_text(transition), "mrkdwn": False})


def alert(transition: Transition, now: datetime, expires: datetime) -> dict[str, object]:
    """Labels identify an alert, so they are those of the moment when it fired."""
    labels = transition.labels | {
        "alertname": transition.plan,
        "plan": transition.plan,
        "project": transition.project,
        "subject": transition.subject,
        "severity": transition.severity,
        "owner": transition.owner or transition.labels.get("owner"),
    }
    is_url = (transition.runbook or "").lower().startswith(("http://", "https://"))
    annotations = {
        "summary": transition.summary,
        "reasons": "\n".join(transition.reasons),
        "description": transition.description,
        "runbook_url" if is_url else "runbook": transition.runbook,
        "link": transition.link,
    }
    ends = expires if transition.status == "firing" else min(transition.time, now)
    body = {
        "labels": {name: value for name, value in labels.items() if value},
        "annotations": {name: value for name, value in annotations.items() if value},
        "startsAt": min(transition.fired or transition.time, now, ends),
        "endsAt": ends,
        "generatorURL": transition.link,
    }
    return {name: value for name, value in body.items() if value is not None}


def _chat_text(transition: Transition) -> str:
    firing = transition.status == "firing"
    lines = [
        f"[{transition.status.upper()}] {transition.plan} in {_inert(transition.project)}",
        _inert(transition.summary),
        *(f"- {_inert(reason)}" for reason in transition.reasons),
        firing and transition.description,
        transition.owner and f"Owner: {transition.owner}",
        firing and transition.runbook and f"Runbook: {transition.runbook}",
        transition.link,
    ]
    text = "\n".join(line for line in lines if line)
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _inert(text: str) -> str:
    """Text from a tracker must not start a line, nor call @channel in a chat that needs no brackets."""
    return " ".join(text.split()).replace("@", "@\N{ZERO WIDTH SPACE}")
