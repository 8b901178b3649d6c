"""What people would notice of a full server: its answers, its first paint and its size."""

import json
import statistics
from typing import Any

import workload
from driver import seconds, show
from support.server import ADMIN, PASSWORD, Client, Server
from support.tools import require

SAMPLES = 40
# A new browser window keeps both cores busy for a while.
BROWSER_SETTLES_MS = 2000
# A timer set in an animation frame fires once that frame is painted.
WATCH_FOR_ROWS = """
window.painted = new Promise((resolve) => {
  const observer = new MutationObserver(() => {
    if (!document.querySelector(".row-link")) return;
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
  });
  observer.observe(document, { childList: true, subtree: true });
});
"""


def largest_bug(server: Server, kind: str) -> Any:
    return server.get("/bugs", sort="count", kind=kind)["bugs"][0]


def api_paths(server: Server) -> list[str]:
    bucket, group = largest_bug(server, "bucket"), largest_bug(server, "group")
    middle = server.get(f"/crashes/{server.get('/crashes')['total'] // 2}")["crash"]["created"]
    bugs = "sort=rank sort=count sort=last_seen product=engine1 product=engine1&version=1.3 kind=bucket"
    crashes = f"""sort=newest sort=oldest sort=smallest product=engine1&tool=fuzzer2 version=1.3 placement=unbucketed
        bug={bucket["id"]} bug={group["id"]} since={middle} until={middle}&product=engine1"""
    searches = ["search=glyph", "search=parse_header", "search=scan_token_layer", "search=absent"]
    return [
        *(f"/bugs?{it}" for it in bugs.split() + searches),
        *(f"/crashes?{it}" for it in crashes.split() + searches),
        *(f"/bugs/{bucket['id']}{it}" for it in ("", "/lifecycle", "/evidence", "/repro")),
        *(f"/groups/{group['group']}", f"/buckets/{bucket['buckets'][0]}", "/crashes/5000"),
        *("/filter-values", "/overview?product=engine1", "/campaigns", "/inbox", "/events"),
    ]


def stock_paths(server: Server) -> list[str]:
    tests = [{}, {"bucket": largest_bug(server, "bucket")["buckets"][0]}, {"tool__name": "fuzzer2"}]
    return [
        f"/crashmanager/rest/crashes/?include_raw=0&query={json.dumps({'op': 'AND'} | it)}" for it in tests
    ]


def p95(client: Client, path: str) -> float:
    times = [seconds(lambda: client.request("GET", path).raise_for_status()) for _ in range(SAMPLES)]
    return statistics.quantiles(times, n=20, method="inclusive")[-1]


def queries(server: Server, when: str) -> None:
    token = server.post("/account/tokens", label="bench", scope={"products": ["engine1"]})["secret"]
    restricted = Client(server.url, token)
    paths = [f"/api/v1{path}" for path in api_paths(server)] + stock_paths(server)
    times = {path: p95(server, path) for path in paths}
    times |= {
        f"{path}, restricted token": p95(restricted, path) for path in ("/api/v1/bugs", "/api/v1/crashes")
    }
    show(
        f"p95 of {len(times)} API calls {when}: median", f"{statistics.median(times.values()) * 1000:.0f} ms"
    )
    for rank, (path, time) in enumerate(sorted(times.items(), key=lambda item: -item[1])):
        if rank < 3 or time > 0.05:
            show(f"  {path}", f"{time * 1000:.0f} ms")


def bucket_work(server: Server) -> None:
    bug = largest_bug(server, "bucket")
    id = bug["buckets"][0]
    signature = server.get(f"/buckets/{id}")["signature"]
    server.delete(f"/buckets/{id}")
    show(
        f"preview of a bucket of {bug['count']} crashes",
        f"{seconds(lambda: server.post('/bucket-previews', signature=signature)):.2f} s",
    )
    saved: dict[str, Any] = {}
    show("Save", f"{seconds(lambda: saved.update(server.post('/buckets', signature=signature))):.2f} s")
    path = f"/buckets/{saved['id']}/optimizations"
    show("Optimize", f"{seconds(lambda: server.get(path)):.2f} s")


def first_paint(server: Server) -> float:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=require("chromium"), args=["--disable-gpu", "--disable-background-networking"]
        )
        times = []
        for _ in range(5):
            page = browser.new_context(base_url=server.url).new_page()
            page.request.post("/api/v1/session", data={"username": ADMIN, "password": PASSWORD})
            page.add_init_script(WATCH_FOR_ROWS)
            page.wait_for_timeout(BROWSER_SETTLES_MS)
            page.goto("/")
            times.append(page.evaluate("window.painted") / 1000)
            page.context.close()
        return float(statistics.median(times))


def disk(server: Server) -> None:
    total = server.get("/crashes", limit=1)["total"]
    server.stop()
    used = sum(path.stat().st_size for path in server.data.rglob("*") if path.is_file()) / total
    server.start()
    log = statistics.mean(
        len(server.request("GET", f"/api/v1/crashes/{id}/log?stream=stderr").content)
        for id in range(1, total, total // 300)
    )
    testcase = len(workload.TESTCASE) * 3 // 4
    show(
        "disk for a crash, less its testcase",
        f"{used - testcase:.0f} B, {(used - testcase) / log:.2f} of its log",
    )
