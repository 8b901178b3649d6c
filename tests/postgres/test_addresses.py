"""An address that psql takes is taken, and one that it refuses is refused."""

import shutil
import subprocess
from contextlib import closing

import pytest
from support.backends import Postgres
from support.tools import crashyard, environment, require

RULES = """
local all postgres trust
hostssl all by_certificate 127.0.0.1/32 cert
host all by_password 127.0.0.1/32 scram-sha-256
hostssl all only_encrypted 127.0.0.1/32 trust
hostnossl all only_plain 127.0.0.1/32 trust
host all postgres 127.0.0.1/32 trust
"""


def openssl(folder, words):
    subprocess.run([require("openssl"), *words.split()], cwd=folder, check=True, capture_output=True)


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    """With certificates of version 1 that have only a common name, as PostgreSQL's manual makes them."""
    with closing(Postgres()) as running:
        files = running.files = tmp_path_factory.mktemp("certificates")
        for name in ("ca.pem", "ca.key"):
            shutil.copy(running.folder / name, files)
        new = "req -new -nodes -newkey rsa:2048"
        for name in ("localhost", "by_certificate"):
            openssl(files, f"{new} -subj /CN={name} -keyout {name}.key -out {name}.csr")
            openssl(files, f"x509 -req -in {name}.csr -CA ca.pem -CAkey ca.key -out {name}.pem")
        openssl(files, f"{new} -x509 -subj /CN=localhost -keyout own.key -out own.pem")
        openssl(files, f"{new} -x509 -subj /CN=tests -keyout impostor.key -out impostor.pem")
        (files / "index").touch()
        (files / "ca.ini").write_text("[ca]\ndefault_ca=it\n[it]\ndatabase=index\ndefault_md=sha256\n")
        signing = "ca -config ca.ini -cert ca.pem -keyfile ca.key"
        openssl(files, f"{signing} -gencrl -crldays 1 -out none.crl")
        openssl(files, f"{signing} -revoke localhost.pem")
        openssl(files, f"{signing} -gencrl -crldays 1 -out revoked.crl")
        (files / "passwords").write_text("other:*:*:*:no\nlocalhost:*:*:by_password:p@ss\\:word\n")
        (files / "passwords").chmod(0o600)
        (files / "services").write_text(f"[ours]\nhost=localhost\nport={running.port}\nuser=postgres\n")
        for user in ("by_certificate", "by_password", "only_encrypted", "only_plain"):
            running.sql(f"CREATE ROLE {user} LOGIN SUPERUSER PASSWORD 'p@ss:word'")
        running.sql(f"ALTER SYSTEM SET ssl_ca_file = '{running.authority}'")
        (running.folder / "data" / "pg_hba.conf").write_text(RULES)
        yield running


def present(database, name):
    database.certificate.write_bytes((database.files / f"{name}.pem").read_bytes())
    database.key.write_bytes((database.files / f"{name}.key").read_bytes())
    database.stop()
    database.start()


def check(database, address, refusal=None, **variables):
    address = address.format(
        port=database.port, at=f"localhost:{database.port}/postgres", socket=database.folder
    )
    variables |= {"HOME": database.files}
    psql = [database.programs / "psql", "-w", "-c", "SELECT 1", address]
    theirs = subprocess.run(
        psql, cwd=database.files, env=environment(**variables), capture_output=True, text=True
    )
    assert (theirs.returncode == 0) == (refusal is None), (address, theirs.stderr)
    command = ["tracker", "sync", "--data", "data", "--database", address]
    ours = crashyard(*command, cwd=database.files, env=variables, status=2 if refusal else 0)
    assert (refusal or "") in ours.stderr and "p@ss" not in ours.stderr and "p%40ss" not in ours.stderr


def test_the_forms_of_an_address(database):
    present(database, "localhost")
    for address in [
        "postgresql://postgres@{at}?gssencmode=disable&target_session_attrs=primary&client_encoding=UTF8",
        "postgres://postgres@127.0.0.1:1,{at}?target_session_attrs=read-write&connect_timeout=3",
        "postgres:///postgres?host={socket}&port={port}&user=postgres&sslmode=require",
        "host=localhost port={port} user=by_password password='p@ss:word' dbname = postgres",
        "postgres://by_password:p%40ss%3Aword@{at}?options=-c%20work_mem%3D8MB",
        "postgres://by_password@{at}?passfile=passwords",
        "postgres://only_encrypted@{at}?sslmode=allow",
        "postgres://only_plain@{at}",
    ]:
        check(database, address)
    check(database, "postgres:///postgres", PGHOST="localhost", PGPORT=database.port, PGUSER="postgres")
    check(database, "service=ours", PGSERVICEFILE="services")
    check(database, "postgres://by_password:p%40ss@{at}", "password authentication failed")
    check(database, "postgres://postgres@{at}?target_session_attrs=standby", "no standby")
    check(database, "postgres://postgres@{at}?sslmode=strict", "sslmode must be one of")
    check(database, "postgres://postgres@{at}?ssl_mode=require", "ssl_mode is not supported")
    check(database, "postgres://only_plain@{at}?sslmode=require", "pg_hba.conf")


def test_certificates_of_version_1(database):
    present(database, "localhost")
    by_name, by_number = "postgres://postgres@{at}?", "postgres://postgres@127.0.0.1:{port}/postgres?"
    for version in ("TLSv1.2", "TLSv1.3"):
        check(database, f"postgres://only_encrypted@{{at}}?ssl_max_protocol_version={version}")
    check(database, by_name + "sslmode=verify-full&sslrootcert=ca.pem&sslcrl=none.crl")
    check(database, by_number + "sslmode=verify-ca&sslrootcert=ca.pem")
    check(database, by_number + "sslmode=verify-full&sslrootcert=ca.pem", "NotValidForName")
    check(database, by_name + "sslmode=verify-ca&sslrootcert=impostor.pem", "UnknownIssuer")
    check(database, by_name + "sslmode=require&sslrootcert=own.pem", "UnknownIssuer")
    check(database, by_name + "sslmode=verify-ca&sslrootcert=ca.pem&sslcrl=revoked.crl", "Revoked")
    check(database, by_name + "sslmode=verify-full", "UnknownIssuer")
    check(database, "postgres://by_certificate@{at}?sslcert=by_certificate.pem&sslkey=by_certificate.key")
    check(database, "postgres://by_certificate@{at}", "valid client certificate")


def test_a_certificate_that_is_its_own_authority(database):
    present(database, "own")
    check(database, "postgres://postgres@{at}?sslmode=verify-full&sslrootcert=own.pem")
    check(database, "postgres://postgres@{at}?sslmode=verify-full&sslrootcert=ca.pem", "certificate")
