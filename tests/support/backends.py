"""A real PostgreSQL and a real S3 server on loopback, each with TLS, and a real PgBouncer."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from pathlib import Path

from .tools import eventually, require


def free_ports(count: int) -> list[int]:
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [it.getsockname()[1] for it in sockets]
    for it in sockets:
        it.close()
    return ports


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def certificate(folder: Path) -> tuple[Path, Path, Path]:
    """An authority, and a certificate and key for 127.0.0.1 that it has signed."""
    new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    leaf = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE -CA ca.pem -CAkey ca.key"
    for options in (
        "-subj /CN=tests -keyout ca.key -out ca.pem",
        f"-subj /CN=127.0.0.1 {leaf} -keyout key.pem -out cert.pem",
    ):
        subprocess.run(
            [require("openssl"), *f"{new} {options}".split()], cwd=folder, check=True, capture_output=True
        )
    return folder / "ca.pem", folder / "cert.pem", folder / "key.pem"


class Postgres:
    def __init__(self, standby_of: "Postgres | None" = None, syncs: bool = True) -> None:
        self.syncs = syncs
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        self.programs = Path(debian[-1] if debian else require("initdb")).parent
        self.folder = Path(tempfile.mkdtemp(prefix="crashyard-postgres-"))
        self.authority, self.certificate, self.key = certificate(self.folder)
        (self.port,) = free_ports(1)
        # It refuses to run as root.
        self.user = "postgres" if os.geteuid() == 0 else None
        if self.user:
            for path in [self.folder, *self.folder.iterdir()]:
                shutil.chown(path, self.user)
        if standby_of:
            primary = f"host=127.0.0.1 port={standby_of.port} user=postgres"
            self.run("pg_basebackup", "-D", "data", "-d", primary, "-R", "--checkpoint=fast", "--no-sync")
        else:
            self.run("initdb", "-D", "data", "-U", "postgres", "--auth=trust", "--encoding=UTF8", "--no-sync")
        self.start()

    def run(self, program: str, *args: str) -> str:
        command = [str(self.programs / program), *args]
        return subprocess.run(
            command, cwd=self.folder, user=self.user, check=True, capture_output=True, text=True
        ).stdout

    def start(self) -> None:
        tls = f"-c ssl=on -c ssl_cert_file={self.certificate} -c ssl_key_file={self.key}"
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder} -c max_connections=300 {tls}"
        if not self.syncs:
            options += " -c fsync=off -c full_page_writes=off"
        self.run("pg_ctl", "-D", "data", "-l", "log", "-o", options, "-w", "start")

    def stop(self) -> None:
        self.run("pg_ctl", "-D", "data", "-m", "immediate", "-w", "stop")

    def close(self) -> None:
        self.stop()
        shutil.rmtree(self.folder)

    def sql(self, statement: str, database: str = "postgres") -> str:
        where = ["-h", "127.0.0.1", "-p", str(self.port), "-U", "postgres", "-d", database]
        return self.run("psql", *where, "-At", "-c", statement).strip()

    def new_database(self) -> str:
        name = f"test_{uuid.uuid4().hex}"
        self.sql(f"CREATE DATABASE {name}")
        return f"postgres://postgres@127.0.0.1:{self.port}/{name}"


class PgBouncer:
    """In transaction mode, with fewer backends than a server has connections."""

    def __init__(self, postgres: Postgres) -> None:
        (self.port,) = free_ports(1)
        self.postgres, settings = postgres, postgres.folder / f"pgbouncer-{self.port}.ini"
        (postgres.folder / "users").write_text('"postgres" ""\n')
        settings.write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = trust\nauth_file = users\n"
            "pool_mode = transaction\ndefault_pool_size = 6\nserver_round_robin = 1\n"
        )
        command = [require("pgbouncer"), "-q", str(settings)]
        self.process = subprocess.Popen(command, cwd=postgres.folder, user=postgres.user)
        eventually(lambda: listens(self.port))

    def new_database(self) -> str:
        return self.postgres.new_database().replace(f":{self.postgres.port}/", f":{self.port}/")

    def close(self) -> None:
        self.process.terminate()
        self.process.wait()


class S3:
    """SeaweedFS, with one bucket."""

    def __init__(self) -> None:
        self.program = require("weed")
        self.folder = Path(tempfile.mkdtemp(prefix="crashyard-s3-"))
        self.authority, self.certificate, self.key = certificate(self.folder)
        names = [
            f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
        ]
        self.ports = dict(zip([*names, "s3.port.https"], free_ports(len(names) + 1), strict=True))
        credentials = [{"accessKey": "tests", "secretKey": "a secret"}]
        identity = {
            "name": "tests",
            "credentials": credentials,
            "actions": ["Admin", "Read", "Write", "List"],
        }
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        self.start()
        try:
            eventually(lambda: self.signed("-X", "PUT", f"{self.url}/crashes") in ("200", "409"))
            eventually(lambda: self.signed("-X", "PUT", "-d", "up", f"{self.url}/crashes/ready") == "200")
        except AssertionError:
            self.close()
            raise

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.ports['s3.port']}"

    def signed(self, *args: str) -> str:
        sign = ["--aws-sigv4", "aws:amz:us-east-1:s3", "--user", "tests:a secret", "--noproxy", "*"]
        sign += ["-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD"]
        command = [require("curl"), "-s", "-m", "20", "-o", os.devnull, "-w", "%{http_code}", *sign, *args]
        return subprocess.run(command, capture_output=True, text=True).stdout

    def start(self) -> None:
        flags = [f"-{name}={port}" for name, port in self.ports.items()]
        flags += [
            "-ip=127.0.0.1",
            "-ip.bind=127.0.0.1",
            "-dir=.",
            "-s3",
            "-s3.config=s3.json",
            "-s3.port.iceberg=0",
        ]
        flags += ["-volume.max=100", "-master.volumeSizeLimitMB=64", "-volume.preStopSeconds=0"]
        flags += [f"-s3.cert.file={self.certificate}", f"-s3.key.file={self.key}"]
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(
                [self.program, "server", *flags], cwd=self.folder, stdout=log, stderr=log
            )
        eventually(lambda: listens(self.ports["s3.port"]))

    def pause(self) -> None:
        self.process.terminate()
        self.process.wait()

    def resume(self) -> None:
        self.start()
        eventually(lambda: self.signed(f"{self.url}/crashes/ready") == "200")

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self.folder)

    def new_prefix(self) -> str:
        return f"s3://crashes/{uuid.uuid4().hex}"

    def environment(self, tls: bool = False) -> dict[str, object]:
        url = f"https://127.0.0.1:{self.ports['s3.port.https']}" if tls else self.url
        keys = {"AWS_ACCESS_KEY_ID": "tests", "AWS_SECRET_ACCESS_KEY": "a secret", "AWS_REGION": "us-east-1"}
        return {**keys, "AWS_ENDPOINT_URL": url, **({"AWS_CA_BUNDLE": self.authority} if tls else {})}
