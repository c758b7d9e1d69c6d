"""The table of bench/kernels. Every figure is a median over the seeds."""

from dataclasses import dataclass, field
from statistics import geometric_mean, median, median_high
from typing import Any

from corpus import Kernel

SEARCHES = ("stoke", "supo")
COMPILERS = ("gcc", "clang")
Run = dict[str, Any]


@dataclass
class Row:
    kernel: Kernel
    counts: dict[str, int]
    known: int | None
    runs: dict[str, list[Run]] = field(default_factory=dict)

    @property
    def to_beat(self) -> int:
        return min(self.counts[compiler] for compiler in COMPILERS)

    @property
    def compilers_lose(self) -> bool:
        return self.known is not None and self.known < self.to_beat

    def count(self, search: str) -> int:
        return median_high(int(run["instructions"]) for run in self.runs[search])

    def timed(self, search: str) -> list[Run]:
        return [run for run in self.runs.get(search, []) if all(run["timing"].values())]

    def speedup(self, search: str, kind: str) -> float | None:
        """Over whichever compiler's code is faster."""
        ratios = [
            min(ratio(run["timing"][compiler][kind]) for compiler in COMPILERS)
            for run in self.timed(search)
        ]
        return median(ratios) if ratios else None

    def is_slower(self, search: str) -> bool:
        """Whether any seed's result is, beyond the noise."""
        timings = [
            run["timing"]["target"]["speed"]
            for run in self.runs[search]
            if run["result"]["status"] == "improved" and run["timing"]["target"]
        ]
        return any(ratio(timing) * (1 + timing["noise"]) < 1 for timing in timings)


def ratio(timing: dict[str, float]) -> float:
    return timing["before_ns"] / timing["after_ns"]


def count_cell(row: Row, search: str) -> str:
    if search not in row.runs:
        return ""
    count = row.count(search)
    return f"**{count}**" if count < row.to_beat else str(count)


def nanoseconds_cell(row: Row, kind: str) -> str:
    def cell(search: str, compiler: str, side: str) -> str:
        times = [run["timing"][compiler][kind][side] for run in row.timed(search)]
        return f"{median(times):.1f}" if times else "-"

    timed = [search for search in SEARCHES if row.timed(search)]
    if not timed:
        return ""
    cells = [cell(timed[-1], compiler, "before_ns") for compiler in COMPILERS]
    return " / ".join(cells + [cell(search, "gcc", "after_ns") for search in SEARCHES])


def seconds_cell(row: Row, name: str) -> str:
    """Of the seeds that did as well as the median."""

    def cell(search: str) -> str:
        runs = [run for run in row.runs.get(search, []) if run["instructions"] <= row.count(search)]
        reports = [run["result"].get("search", {}) for run in runs]
        times = [report[name] for report in reports if name in report]
        return f"{median(times):.2f}" if times else "-"

    return " / ".join(map(cell, SEARCHES))


def cells_of(row: Row, shows_target: bool) -> dict[str, object]:
    speedup = row.speedup("supo", "speed")
    return {
        "Kernel": row.kernel.name,
        **({"Target": row.counts["target"]} if shows_target else {}),
        **{compiler: row.counts[compiler] for compiler in COMPILERS},
        "Known": "" if row.known is None else row.known,
        **{search: count_cell(row, search) for search in SEARCHES},
        "Latency, ns": nanoseconds_cell(row, "latency"),
        "Throughput, ns": nanoseconds_cell(row, "throughput"),
        "Speed-up": f"{speedup:.2f}" if speedup else "",
        "Found after, s": seconds_cell(row, "found_after"),
        "Proof, s": seconds_cell(row, "proof_seconds"),
    }


def summarise(rows: list[Row], search: str) -> None:
    losing = [row for row in rows if row.compilers_lose]
    beaten = sum(row.count(search) < row.to_beat for row in losing)
    reached = sum(row.count(search) <= (row.known or 0) for row in losing)
    speedups = [speedup for row in losing if (speedup := row.speedup(search, "speed"))]
    slower = [row.kernel.name for row in rows if row.is_slower(search)]
    seeds = min(len(row.runs[search]) for row in rows)
    print(f"\n{search}, on {len(rows)} kernels with at least {seeds} seeds each:\n")
    total = sum(row.count(search) for row in rows)
    print(f"- {total} instructions; the better compiler needs {sum(r.to_beat for r in rows)}.")
    print(f"- Of the {len(losing)} where both compilers lose, it beats both on {beaten}", end=" ")
    print(f"and reaches the known count on {reached}.")
    if speedups:
        print(f"- On the {len(speedups)} of those that were timed, the geometric mean", end=" ")
        print(f"of the speed-ups over the better compiler is {geometric_mean(speedups):.2f}.")
    print(f"- Measured slower than the target, with any seed: {', '.join(slower) or 'none'}.")


def print_table(rows: list[Row], shows_target: bool) -> None:
    table = [cells_of(row, shows_target) for row in rows]
    print("|", " | ".join(table[0]), "|")
    print("|" + "---|" * len(table[0]))
    for cells in table:
        print("|", " | ".join(map(str, cells.values())), "|")
    print("\nNanoseconds are for gcc / clang / stoke / supo, and seconds for stoke / supo.")
    print("The speed-up is supo's over the faster compiler, in the mean of latency and throughput.")
    for search in SEARCHES:
        if searched := [row for row in rows if search in row.runs]:
            summarise(searched, search)
