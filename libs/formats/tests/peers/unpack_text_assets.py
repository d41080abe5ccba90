"""Unpacks BUNDLE's TextAssets into FOLDER with UnityPy, and prints what it says of itself."""

import sys
import zlib
from pathlib import Path

import UnityPy

bundle, folder = sys.argv[1:]
environment = UnityPy.load(bundle)
objects = {item.path_id: item for item in environment.objects}
index = objects[1].read_typetree()
for key, place in index["m_Container"]:
    if index["m_PreloadTable"][place["preloadIndex"]] != place["asset"]:
        sys.exit(f"{key} preloads another object")
    asset = objects[place["asset"]["m_PathID"]].read_typetree()
    path = Path(folder, key)
    if asset["m_Name"].lower() != path.stem:
        sys.exit(f"{key} is named {asset['m_Name']}")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(asset["m_Script"].encode("utf-8", "surrogateescape"))

[(name, file)] = environment.file.files.items()
crc = zlib.crc32(file.reader.bytes)
print(name, index["m_Name"], *index["m_Dependencies"], file.target_platform.name, crc)
