"""Prints each BUNDLE's objects as UnityPy sees them, and saves their bytes in FOLDER."""

import sys
from pathlib import Path

import UnityPy

folder, *bundles = sys.argv[1:]
for number, bundle in enumerate(bundles):
    for item in UnityPy.load(bundle).objects:
        name = f"{number} {item.path_id}"
        Path(folder, name).write_bytes(item.get_raw_data())
        print(name, item.type.name, item.container or "", sep="\t")
