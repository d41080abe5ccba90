"""Packs the files that LIST names into PAK with repak and zlib, and prints the seconds it took."""

import sys
import time
from pathlib import Path

import repak


def write(paths: list[str], pak: str) -> None:
    builder = repak.PakBuilder().compression([repak.Compression.ZLIB])
    with builder.writer(pak, version=repak.Version.V11) as writer:
        for path in paths:
            writer.write_file(path, Path(path).read_bytes())


listing, output = sys.argv[1:]
names = Path(listing).read_text(encoding="utf-8").splitlines()
start = time.perf_counter()
write(names, output)
print(time.perf_counter() - start)
