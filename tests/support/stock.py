"""FuzzManager's own client library."""

from typing import Any

from FTB.ProgramConfiguration import ProgramConfiguration
from FTB.Signatures.CrashInfo import CrashInfo


def crash_info(stderr: bytes | str, product: str = "demo", version: str | None = "1.0", **extra: Any) -> Any:
    """A log as a harness hands it to `Collector.submit`. `extra` is `env`, `args` or `metadata`."""
    text = stderr.decode(errors="replace") if isinstance(stderr, bytes) else stderr
    configuration = ProgramConfiguration(product, "x86-64", "linux", version, **extra)
    return CrashInfo.fromRawCrashData([], text.splitlines(), configuration)
