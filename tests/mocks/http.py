"""A scriptable HTTP server on loopback: the base of the mock trackers and of the webhook receiver."""

import json
import threading
from dataclasses import dataclass, field
from email.parser import BytesParser
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: object
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    def arg(self, name, default=None):
        return self.query.get(name, [default])[0]

    def upload(self):
        """The name and bytes of the multipart field `file`."""
        head = f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode()
        (part,) = BytesParser().parsebytes(head + self.body).get_payload()
        assert part.get_param("name", header="content-disposition") == "file"
        return part.get_filename(), part.get_payload(decode=True)


@dataclass
class Reply(Exception):
    """Returned or raised by a handler. Status 0 closes the connection without an answer."""

    status: int
    body: object = None
    headers: dict = field(default_factory=dict)


@dataclass
class Fault:
    method: str
    reply: Reply
    carried_out: bool


class MockServer:
    def __init__(self):
        self.requests = []
        self.faults = []
        self.responsive = threading.Event()
        self.responsive.set()
        mock = self

        class Handler(BaseHTTPRequestHandler):
            def answer(self):
                url = urlsplit(self.path)
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                reply = mock.serve(Request(self.command, url.path, parse_qs(url.query), self.headers, body))
                if reply.status == 0:
                    return
                is_raw = reply.body is None or isinstance(reply.body, bytes)
                payload = (reply.body or b"") if is_raw else json.dumps(reply.body).encode()
                self.send_response(reply.status)
                for name, value in {"Content-Type": "application/json", **reply.headers}.items():
                    self.send_header(name, str(value))
                self.send_header("Content-Length", str(len(payload)))
                self.end_headers()
                self.wfile.write(payload)

            do_GET = do_POST = do_PUT = do_PATCH = answer

            def log_message(self, *_):
                pass

        self.httpd = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.httpd.server_port}"
        threading.Thread(target=self.httpd.serve_forever, args=(0.02,), daemon=True).start()

    def fail_next(self, method, status, body=None, headers=None, carried_out=False):
        self.faults.append(Fault(method, Reply(status, body, headers or {}), carried_out))

    def serve(self, request):
        self.requests.append(request)
        self.responsive.wait(60)
        fault = next((fault for fault in self.faults if fault.method == request.method), None)
        if fault:
            self.faults.remove(fault)
            if fault.carried_out:
                self.handle(request)
            return fault.reply
        try:
            return self.handle(request)
        except Reply as reply:
            return reply

    def handle(self, request):
        return Reply(200, "ok")

    def close(self):
        self.responsive.set()
        self.httpd.shutdown()
        self.httpd.server_close()
