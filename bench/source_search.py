"""Searches a kernel's C source, and times the result against the compilers by calling it."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from corpus import ROOT, Kernel, output_of

COMPILERS = ("gcc", "clang-19")


@dataclass(frozen=True)
class Outcome:
    result: dict[str, Any]
    reported: float
    """The speed-up over the better -O3, by supo's own timer."""
    called: float | None
    """The same by bench/calls.c, if that can call the kernel."""

    @property
    def speedup(self) -> float:
        return self.called or self.reported


def nanoseconds(kernel: Kernel, compiled: Path, folder: Path) -> float:
    renamed, program = folder / "kernel.o", folder / "calls"
    output_of("objcopy", f"--redefine-sym={kernel.name}=kernel", compiled, renamed)
    length = ["-DHAS_LENGTH"] if "(size_t n" in kernel.prototype else []
    output_of("gcc", "-O2", *length, ROOT / "bench" / "calls.c", renamed, "-o", program)
    return min(float(output_of(program)) for _ in range(5))


def called_speedup(kernel: Kernel, rewrite: Path, folder: Path) -> float | None:
    if "[static" not in kernel.prototype:
        return None
    times = []
    for compiler in COMPILERS:
        compiled = folder / "compiled.o"
        flags = ["-O3", "-march=native", "-falign-functions=64"]
        output_of(compiler, *flags, "-c", kernel.corpus, "-o", compiled)
        times.append(nanoseconds(kernel, compiled, folder))
    if not rewrite.exists():
        rewrite = folder / "target.o"
        output_of("gcc", "-O2", "-march=native", "-c", kernel.corpus, "-o", rewrite)
    return min(times) / nanoseconds(kernel, rewrite, folder)


def search_source(kernel: Kernel, options: list[str], folder: Path) -> Outcome:
    out = folder / kernel.name
    shutil.rmtree(out, ignore_errors=True)
    target = ["--target", str(kernel.corpus), "--function", kernel.name, "--cpu", "native"]
    answer = output_of(ROOT / "build" / "supo", "search", "--json", *target, "--out", out, *options)
    result: dict[str, Any] = json.loads(answer)["results"][0]
    reported = float(result["compilers"]["o3"]["speedup"])
    return Outcome(result, reported, called_speedup(kernel, out / f"{kernel.name}.o", folder))


def row(*cells: object) -> None:
    texts = (f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)
