"""The kernels of the corpora: compiling them, counting their instructions and searching them."""

import json
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agree import agrees

ROOT = Path(__file__).resolve().parent.parent
FLAGS = [
    "-g",
    "-mprefer-vector-width=512",
    "-fno-stack-protector",
    "-fcf-protection=none",
    "-ffp-contract=off",
]
UNCOUNTED = re.compile(r"ret|vzeroupper|endbr64|(data16 |cs )*nop|xchg +%ax,%ax|int3")


@dataclass(frozen=True)
class Kernel:
    corpus: Path
    march: str
    name: str
    prototype: str


def read_corpus(name: str) -> list[Kernel]:
    path = Path(name) if name.endswith(".c") else ROOT / "corpora" / f"{name}.c"
    source = path.read_text()
    march = source.partition("\n")[0].removeprefix("// -march=")
    definitions = re.finditer(r"^(?!static)(\w[\w *]*?(\w+)\([^{;]*?\))\s*\{", source, re.MULTILINE)
    return [Kernel(path, march, found[2], found[1]) for found in definitions]


def read_known() -> dict[tuple[str, str], int]:
    lines = (ROOT / "corpora" / "known.txt").read_text().splitlines()
    rows = [line.split() for line in lines if line and not line.startswith("#")]
    return {(corpus, name): int(count) for corpus, name, count in rows}


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def build(kernel: Kernel, compiler: str, level: str, folder: Path) -> Path:
    result = folder / f"{kernel.corpus.stem}-{compiler}{level}.o"
    if not result.exists():
        march = f"-march={kernel.march}"
        output_of(compiler, level, march, *FLAGS, "-c", kernel.corpus, "-o", result)
    return result


def count_instructions(kernel: Kernel, compiled: Path) -> int:
    listing = output_of("objdump", "--no-show-raw-insn", f"--disassemble={kernel.name}", compiled)
    instructions = re.findall(r"^ +[0-9a-f]+:\t(.*)", listing, re.MULTILINE)
    return sum(not UNCOUNTED.match(text) for text in instructions)


def search(supo: Path, kernel: Kernel, compiled: Path, options: list[str]) -> dict[str, Any]:
    command = ["search", "--json", "--target", str(compiled), "--signature", kernel.prototype]
    if "--cpu" not in options and "avx512" in kernel.corpus.stem:
        command += ["--cpu", kernel.march]
    # An earlier result would compete with this search's.
    shutil.rmtree(compiled.parent / "out", ignore_errors=True)
    answer = output_of(supo, *command, "--out", compiled.parent / "out", *options)
    result: dict[str, Any] = json.loads(answer)["results"][0]
    if result["status"] == "improved":
        rewrite = compiled.parent / "out" / f"{kernel.name}.o"
        result["agrees"] = agrees(kernel.prototype, kernel.name, kernel.march, compiled, rewrite)
        if result["agrees"] is False:
            raise SystemExit(f"{kernel.name} was proved, yet differs: {result['after']['listing']}")
    return result
