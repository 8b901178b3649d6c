"""The parts of a FuzzManager server that an import reads."""

import json
import re

from .http import MockServer, Reply

TOKEN, SESSION = "f" * 40, "a-session"
RAW = ("rawStdout", "rawStderr", "rawCrashData")


class FuzzManager(MockServer):
    def __init__(self):
        super().__init__()
        self.crashes, self.testcases, self.buckets, self.collections, self.trees = {}, {}, [], [], {}

    def add_crash(self, id, log, testcase=None, bucket=None):
        names = {
            "product": "demo",
            "product_version": None,
            "platform": "x86-64",
            "os": "linux",
            "tool": "t",
            "client": "c",
        }
        logs = {
            "rawStdout": "",
            "rawStderr": log.decode(),
            "rawCrashData": "",
            "env": '{"A": "1"}',
            "args": "",
            "metadata": "",
        }
        self.crashes[id] = {
            "id": id,
            "created": "2024-03-01T12:00:00.123456Z",
            "bucket": bucket,
            **names,
            **logs,
        }
        if testcase is not None:
            self.testcases[id] = testcase
            self.crashes[id] |= {
                "testcase": "tests/abc.js",
                "testcase_size": len(testcase),
                "testcase_quality": 5,
                "testcase_isbinary": False,
            }

    def page(self, request, items):
        offset, limit = int(request.arg("offset", 0)), int(request.arg("limit", 100))
        following = "http://internal-name/next" if offset + limit < len(items) else None
        return Reply(
            200,
            {
                "count": len(items),
                "next": following,
                "previous": None,
                "results": items[offset : offset + limit],
            },
        )

    def handle(self, request):
        if found := re.fullmatch(r"/covmanager/collections/(\d+)/download/", request.path):
            logged_in = request.headers["Cookie"] == f"sessionid={SESSION}"
            return (
                Reply(200, self.trees[int(found[1])])
                if logged_in
                else Reply(302, None, {"Location": "/login/"})
            )
        if request.headers["Authorization"] != f"Token {TOKEN}":
            return Reply(401, {"detail": "Invalid token."})
        match request.path.strip("/").split("/")[2:]:
            case ["buckets"]:
                links = [
                    {"bug_urltemplate": it["bug"] and f"https://bugs.example.org/{it['bug']}"}
                    for it in self.buckets
                ]
                return Reply(
                    200,
                    [
                        it | link if request.arg("vue") else it
                        for it, link in zip(self.buckets, links, strict=True)
                    ],
                )
            case ["crashes"]:
                after, hidden = (
                    json.loads(request.arg("query", "{}")).get("id__gt", 0),
                    RAW if request.arg("include_raw") == "0" else (),
                )
                ids = sorted(
                    (id for id in self.crashes if id > after), reverse=request.arg("ordering") == "-id"
                )
                return self.page(
                    request,
                    [
                        {name: value for name, value in self.crashes[id].items() if name not in hidden}
                        for id in ids
                    ],
                )
            case ["crashes", id] if int(id) in self.crashes:
                return Reply(200, self.crashes[int(id)])
            case ["crashes", id, "download"] if int(id) in self.testcases:
                return Reply(200, self.testcases[int(id)])
            case ["collections"]:
                return self.page(request, self.collections)
            case ["reportconfigurations"]:
                return self.page(request, [])
        return Reply(404, {"detail": "Not found."})
