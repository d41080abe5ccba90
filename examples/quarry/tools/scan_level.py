"""Prints what a level refers to. Each line of a level is a word and a path in the project."""

import sys
from pathlib import Path

for line in Path(sys.argv[1]).read_text(encoding="utf-8").splitlines():
    if line.strip():
        word, path = line.split(maxsplit=1)
        # The next level is loaded only when the player leaves this one.
        print(f"soft: /{path}" if word == "exit" else f"/{path}")
