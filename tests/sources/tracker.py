"""A loopback tracker that pages and throttles as Jira, GitHub and GitLab document."""

import json
import re
import threading
import time
from contextlib import contextmanager
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import msgspec

from riskwarden.sources.imports.scheduled import scheduled_imports
from riskwarden_schemas.config import Config
from tests.sources.samples import STATUSES, fold, jira_status

ORIGINS = {"jira": "WEB", "github": "acme/web", "gitlab": "acme/tools/web", "azure": "acme/Web Shop"}
EMBEDDED_CHANGES = 40
EMBEDDED_WORKLOGS = 20
FIELDS = [
    {"id": "customfield_7", "name": "Story Points"},
    {
        "id": "customfield_8",
        "name": "Itération",
        "schema": {"custom": "com.pyxis.greenhopper.jira:gh-sprint"},
    },
]


class Tracker:
    def __init__(self, issues, page_size=3, cloud=True):
        self.issues, self.page_size, self.cloud = issues, page_size, cloud
        self.milestones, self.sprints = [], []
        # By the end of their path, such as `issues/1/events`.
        self.logs = {}
        # Called with each path and query. What it returns is answered in place of the page.
        self.interfere = lambda path, query: None
        self.requests, self.headers = [], None
        # Answers a GraphQL request, given its body.
        self.graphql = lambda asked: {"errors": [{"message": "no such field"}]}
        self.fields = FIELDS
        # Data Center lists no result past this one.
        self.window = 10_000
        self.url = self.link_base = None

    def answer(self, path, query):
        if path.startswith("/rest/"):
            return self._jira(path, query)
        tail = re.sub(r"^/(repos/[^/]+/[^/]+|api/v4/projects/[^/]+)/", "", path)
        if tail == "issues":
            since = query.get("since") or query.get("updated_after")
            issues = self.issues
            if since:
                issues = [each for each in issues if _time(each["updated_at"]) >= _time(since)]
            if path.startswith("/repos") and query.get("state") != "all":
                issues = [each for each in issues if each["state"] == "open"]
            return self._linked(path, query, issues)
        if found := re.fullmatch(r"issues/(\d+)", tail):
            return 200, {}, next(each for each in self.issues if each["number"] == int(found[1]))
        if tail == "iterations":
            return 404, {}, {}
        return self._linked(path, query, self.milestones if tail == "milestones" else self.logs.get(tail, []))

    def _linked(self, path, query, items):
        page = int(query.get("page", 1))
        end = page * self.page_size
        link = f'<{self.link_base}{path}?{urlencode({**query, "page": page + 1})}>; rel="next"'
        return 200, {"Link": link} if end < len(items) else {}, items[end - self.page_size : end]

    def _jira(self, path, query):
        if path.endswith(("/search", "/search/jql")):
            if path.endswith("jql") != self.cloud:
                return 410 if self.cloud else 404, {}, {}
            return 200, {}, self._search(query)
        if found := re.search(r"/issue/(\d+)/(changelog|worklog)", path):
            issue = next(each for each in self.issues if each["id"] == found[1])
            if found[2] == "worklog":
                return self._slice(query, "worklogs", issue["fields"]["worklog"]["worklogs"])
            return self._slice(query, "values", issue["changelog"]["histories"][::-1])
        name = path.rpartition("/")[2]
        if name in ("board", "sprint"):
            return self._slice(
                query, "values", self.sprints if name == "sprint" else [{"id": 1, "type": "scrum"}]
            )
        answers = {
            "serverInfo": {"deploymentType": "Cloud" if self.cloud else "Server"},
            "field": self.fields,
            "status": [jira_status(each) for each in STATUSES],
            "versions": self.milestones,
        }
        return 200, {}, answers[name]

    def _slice(self, query, key, items):
        start = int(query["startAt"])
        return 200, {}, {key: items[start : start + max(self.page_size, 25)], "total": len(items)}

    def _search(self, query):
        issues = self.issues
        if since := re.search(r"updated >= (\d+)", query["jql"]):
            issues = [each for each in issues if _time(each["fields"]["updated"]) * 1000 >= int(since[1])]
        if after := re.search(r"id > (\d+)", query["jql"]):
            issues = [each for each in issues if int(each["id"]) > int(after[1])]
        start = int(query.get("nextPageToken", "t0")[1:] if self.cloud else query["startAt"])
        end = start + self.page_size
        page = {
            "issues": [
                self._found(each, query)
                for each in issues[start : end if self.cloud else min(end, self.window)]
            ]
        }
        if not self.cloud:
            return {**page, "startAt": start, "total": len(issues)}
        return {**page, "nextPageToken": f"t{end}" if end < len(issues) else None}

    def _found(self, issue, query):
        fields = {name: issue["fields"].get(name) for name in query["fields"].split(",")}
        if entries := (fields.get("worklog") or {}).get("worklogs"):
            fields["worklog"] = {"total": len(entries), "worklogs": entries[:EMBEDDED_WORKLOGS]}
        found = {"id": issue["id"], "key": issue["key"], "fields": fields}
        if "expand" in query and "changelog" in issue:
            histories = issue["changelog"]["histories"]
            kept = histories[:EMBEDDED_CHANGES] if self.cloud else histories[::-1]
            found["changelog"] = {"total": len(histories), "histories": kept}
        return found


class Schedule:
    def __init__(self, vendor, tracker, **sources):
        settings = {"url": tracker.url, "imports": [ORIGINS[vendor]], "reconcile_every": 0, "token": "hush"}
        [self._job] = scheduled_imports(msgspec.convert({"sources": {vendor: settings, **sources}}, Config))
        self.events = []

    def run(self, runs=lambda project: True):
        before = len(self.events)
        self._job.run(self.events.extend, self._known, runs)
        return self.events[before:]

    def _known(self, project):
        issues = fold(self.events)[project].backlog.issues if self.events else {}
        return [name for name, versions in issues.items() if versions[-1].state != "dropped"]


def _time(text):
    return datetime.fromisoformat(text).timestamp()


@contextmanager
def serving(tracker):
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self):
            url = urlsplit(self.path)
            query = dict(parse_qsl(url.query))
            tracker.requests.append((time.monotonic(), url.path, query, self.headers.get("Authorization")))
            tracker.headers = self.headers
            self.send(*(tracker.interfere(url.path, query) or tracker.answer(url.path, query)))

        def do_POST(self):
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            is_endpoint = self.path in ("/graphql", "/api/graphql")
            self.send(*((200, {}, tracker.graphql(asked)) if is_endpoint else (404, {}, {})))

        def send(self, status, headers, body):
            content = json.dumps(body).encode()
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(content)}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        tracker.url = tracker.link_base = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield tracker
        finally:
            server.shutdown()
