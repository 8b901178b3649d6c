"""Serves a folder of git repositories on loopback, over HTTPS and over SSH."""

import asyncio
import base64
import os
import ssl
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import asyncssh

from .coverage import run


def make_certificate(folder: Path) -> Path:
    """Signs one for 127.0.0.1 with its own key, which is in the same file."""
    pem, key = folder / "certificate.pem", folder / "key.pem"
    subject = ["-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1"]
    curve = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1"]
    run("openssl", "req", "-x509", "-nodes", *curve, *subject, "-keyout", key, "-out", pem)
    pem.write_text(pem.read_text() + key.read_text())
    return pem


@contextmanager
def https_server(
    root: Path, certificate: Path, token: str, gate: "threading.Lock | None" = None
) -> Iterator[str]:
    """Yields its address. It is git's own CGI program, behind a check of the token. It hangs while `gate` is held."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def body(self) -> bytes:
            if self.headers["Transfer-Encoding"] != "chunked":
                return self.rfile.read(int(self.headers["Content-Length"] or 0))
            chunks = []
            while size := int(self.rfile.readline(), 16):
                chunks.append(self.rfile.read(size + 2)[:-2])
            self.rfile.readline()
            return b"".join(chunks)

        def answer(self) -> None:
            with gate or nullcontext():
                body = self.body()
            # A file in place of a repository holds the address that it has moved to.
            name, _, rest = self.path[1:].partition("/")
            if (root / name).is_file():
                return self.reply(301, [f"Location: {(root / name).read_text()}/{rest}"], b"")
            credentials = base64.b64decode(
                (self.headers["Authorization"] or "").removeprefix("Basic ")
            ).decode()
            if credentials.partition(":")[2] != token:
                return self.reply(401, ['WWW-Authenticate: Basic realm="git"'], b"")
            path, _, query = self.path.partition("?")
            variables = {"GIT_PROJECT_ROOT": str(root), "GIT_HTTP_EXPORT_ALL": "1", "PATH_INFO": path}
            variables |= {"QUERY_STRING": query, "REQUEST_METHOD": self.command}
            variables |= {"CONTENT_TYPE": self.headers["Content-Type"] or ""}
            output = subprocess.check_output(["git", "http-backend"], input=body, env=os.environ | variables)
            head, _, content = output.partition(b"\r\n\r\n")
            self.reply(404 if b"Status: 404" in head else 200, head.decode().split("\r\n"), content)

        do_GET = do_POST = answer

        def reply(self, status: int, headers: list[str], content: bytes) -> None:
            self.send_response(status)
            for header in [*headers, f"Content-Length: {len(content)}"]:
                self.send_header(*header.split(": ", 1))
            self.end_headers()
            self.wfile.write(content)

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"https://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def ssh_server(repository: Path, host_key: asyncssh.SSHKey, client_key: asyncssh.SSHKey) -> Iterator[int]:
    """Yields its port. Whatever is asked for, it offers the one repository."""

    async def upload_pack(session: Any) -> None:
        pipe = asyncio.subprocess.PIPE
        git = await asyncio.create_subprocess_exec("git", "upload-pack", repository, stdin=pipe, stdout=pipe)

        async def copy(source: Any, target: Any) -> None:
            while chunk := await source.read(65536):
                target.write(chunk)
            target.write_eof()

        incoming = asyncio.create_task(copy(session.stdin, git.stdin))
        await copy(git.stdout, session.stdout)
        incoming.cancel()
        session.exit(await git.wait())

    async def listen() -> asyncssh.SSHAcceptor:
        allowed = asyncssh.import_authorized_keys(client_key.export_public_key().decode())
        keys: dict[str, Any] = {"server_host_keys": [host_key], "authorized_client_keys": allowed}
        return await asyncssh.listen("127.0.0.1", 0, process_factory=upload_pack, encoding=None, **keys)

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    server = asyncio.run_coroutine_threadsafe(listen(), loop).result()
    try:
        yield server.get_port()
    finally:
        loop.call_soon_threadsafe(server.close)
        loop.call_soon_threadsafe(loop.stop)
