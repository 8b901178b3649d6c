"""Failovers, frozen servers and poolers."""

import os
import signal
from contextlib import closing

import pytest
from support.backends import PgBouncer, Postgres
from support.flood import Flood
from support.server import crash
from support.tools import asan_log, eventually
from support.triage import add_bucket

pytestmark = pytest.mark.sqlite_only


def start_nodes(new_server, database, count):
    nodes = [new_server("--database", database) for _ in range(count)]
    nodes[0].add_admin()
    for node in nodes:
        node.token, node.http.headers["Authorization"] = nodes[0].token, f"Token {nodes[0].token}"
    return [node.start() for node in nodes]


def health(node):
    return node.request("GET", "/healthz").status_code


def test_after_a_failover_the_new_primary_is_found_and_until_then_health_says_so(new_server):
    with closing(Postgres()) as old, closing(Postgres(standby_of=old)) as new:
        address = f"postgres://postgres@127.0.0.1:{old.port},127.0.0.1:{new.port}/postgres"
        (node,) = start_nodes(new_server, address, 1)
        node.submit("before", testcase=os.urandom(100_000))
        eventually(lambda: new.sql("SELECT COUNT(*) FROM pg_tables WHERE tablename = 'crashes'") == "1")
        eventually(lambda: new.sql("SELECT COUNT(*) FROM crashes") == "1")

        # As cloud providers demote a primary: its connections stay open.
        old.sql("ALTER SYSTEM SET default_transaction_read_only = on")
        old.sql("SELECT pg_reload_conf()")
        eventually(lambda: health(node) == 503)
        assert "read-only" in node.post("/crashes", 503, crashes=[crash("between")])["detail"]
        assert node.get("/crashes")["total"] == 1

        new.run("pg_ctl", "-D", "data", "-w", "promote")
        eventually(lambda: health(node) == 200)
        receipt = node.submit("after", testcase=(large := os.urandom(100_000)))
        assert (old.sql("SELECT COUNT(*) FROM crashes"), new.sql("SELECT COUNT(*) FROM crashes")) == (
            "1",
            "2",
        )
        path = f"/api/v1/crashes/{receipt['id']}/testcase"
        eventually(lambda: all(node.request("GET", path).content == large for _ in range(10)))


def test_a_node_that_freezes_in_its_turn_does_not_stop_the_other(new_server, postgres):
    database = postgres.new_database()
    frozen, other = start_nodes(new_server, database, 2)
    holding = f"""SELECT COUNT(*) FROM pg_locks l JOIN pg_stat_activity a USING (pid) WHERE locktype = 'advisory'
        AND granted AND datname = '{database.rsplit("/")[-1]}' AND state_change < clock_timestamp() - interval '0.3 s'"""

    def freeze_in_turn():
        frozen.process.send_signal(signal.SIGSTOP)
        if postgres.sql(f"SELECT pg_sleep(0.4); {holding}") == "1":
            return True
        frozen.process.send_signal(signal.SIGCONT)

    with Flood([frozen], threads=16) as flood:
        flood.wait_for(20)
        try:
            eventually(freeze_in_turn)
            assert health(other) == 200
            other.submit("while it is frozen")
        finally:
            frozen.process.send_signal(signal.SIGCONT)
        flood.wait_for(len(flood.acknowledged) + 20)
    assert "fell silent" in other.log() and flood.statuses <= {201, 503}
    flood.verify(other)
    other.command("check")


def test_two_nodes_work_through_pgbouncer_in_transaction_mode(new_server, postgres):
    with closing(PgBouncer(postgres)) as pooler:
        nodes = start_nodes(new_server, pooler.new_database(), 2)
        with Flood(nodes, large=0.1, threads=8) as flood:
            flood.wait_for(60)
            bucket = add_bucket(nodes[0], "parse_a")
            assert nodes[1].submit(asan_log("parse_a", "main"))["bucket"] == bucket["id"]
        assert flood.statuses == {201}
        flood.verify(nodes[1])
        nodes[0].command("check")
