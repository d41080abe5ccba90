#!/usr/bin/env python3
"""A Bundlefarm builder for Godot 3 and 4: the engine imports, and then packs each bundle.

Usage, as a builder's command: builder.py PATH_OF_GODOT PATH_OF_PACK_GD
"""

import hashlib
import json
import os
import re
import struct
import subprocess
import sys
from pathlib import Path

# Godot 3 imports only on the way to an export, and crashes on one that holds no file.
SMALLEST_PRESET = """[preset.0]
name="import"
platform="Linux/X11"
runnable=false
export_filter="resources"
export_files=PoolStringArray()
include_filter="project.godot"
exclude_filter=""
patch_list=PoolStringArray()
[preset.0.options]
texture_format/s3tc=true
"""

# An export holds these in another form, behind a .remap that would win over a pack's copy.
REMAPPED = (".gd", ".tscn", ".tres", ".scn", ".res")


class NotImportedError(Exception):
    """The engine made nothing of an asset that it should have converted."""


def is_godot_3() -> bool:
    settings = Path("project.godot").read_text(encoding="utf-8-sig")
    return re.search(r"^config_version\s*=\s*4\b", settings, re.MULTILINE) is not None


def import_project(godot: str, scratch: Path) -> None:
    if is_godot_3():
        Path("export_presets.cfg").write_text(SMALLEST_PRESET, encoding="utf-8")
        arguments = ["--no-window", "--export-pack", "import", str(scratch / "unused.pck")]
    else:
        # A headless editor crashes on its way out if it had to find an extension by itself.
        extensions = sorted(Path().glob("**/*.gdextension"))
        if extensions:
            Path(".godot").mkdir(exist_ok=True)
            listed = "".join(f"res://{path.as_posix()}\n" for path in extensions)
            Path(".godot/extension_list.cfg").write_text(listed, encoding="utf-8")
        arguments = ["--headless", "--import"]
    subprocess.run([godot, "--path", ".", *arguments], check=True)


def files_of(asset: str) -> list[str]:
    """What a pack needs for an asset: its imported files if it has any, and else itself."""
    settings_file = Path(asset + ".import")
    if not settings_file.exists():
        return [asset]
    settings = settings_file.read_text(encoding="utf-8-sig")
    if re.search(r'^importer="keep"', settings, re.MULTILINE):
        return [asset]
    listed = re.search(r"^dest_files=(\[.*\])", settings, re.MULTILINE)
    outputs = [path.removeprefix("res://") for path in json.loads(listed[1])] if listed else []
    if not outputs or not all(Path(output).is_file() for output in outputs):
        raise NotImportedError(f"Godot did not import {asset}")
    return [asset + ".import", *outputs]


class Caches:
    """What Godot 4 knows of uids and classes. It adds a pack's own rows to these on mounting."""

    def __init__(self) -> None:
        self.folder = ".godot" if Path(".godot").is_dir() else "godot"
        self.uids: dict[str, bytes] = {}
        table, start = self.read("uid_cache.bin"), 4
        while start < len(table):
            end = start + 12 + struct.unpack_from("<I", table, start + 8)[0]
            self.uids[table[start + 12 : end].decode()] = table[start:end]
            start = end
        listed = self.read("global_script_class_cache.cfg").decode()
        rows = re.finditer(r'\{\n.*?^"path": "(.*?)"\n\}', listed, re.DOTALL | re.MULTILINE)
        self.classes = {row[1]: row[0] for row in rows}

    def read(self, name: str) -> bytes:
        file = Path(self.folder, name)
        return file.read_bytes() if file.exists() else b""

    def of(self, assets: list[str]) -> dict[str, bytes]:
        paths, files = [f"res://{asset}" for asset in sorted(assets)], {}
        if uids := [self.uids[path] for path in paths if path in self.uids]:
            files[f"{self.folder}/uid_cache.bin"] = struct.pack("<I", len(uids)) + b"".join(uids)
        if classes := [self.classes[path] for path in paths if path in self.classes]:
            listing = f"list=[{', '.join(classes)}]\n"
            files[f"{self.folder}/global_script_class_cache.cfg"] = listing.encode()
        return files


def remaps(assets: list[str]) -> dict[str, bytes]:
    """Each leads to the file itself."""
    text = "[remap]\n\npath={}\n"
    return {
        f"{asset}.remap": text.format(json.dumps(f"res://{asset}", ensure_ascii=False)).encode()
        for asset in assets
        if asset.lower().endswith(REMAPPED)
    }


def entries(assets: list[str], caches: Caches, scratch: Path) -> list[tuple[str, str]]:
    """Each path in the pack, with the file that has its content."""
    files = {}
    for path, content in (remaps(assets) | caches.of(assets)).items():
        files[path] = scratch / hashlib.sha256(content).hexdigest()
        files[path].write_bytes(content)
    files |= {path: Path(path) for asset in assets for path in files_of(asset)}
    return sorted((path, file.absolute().as_posix()) for path, file in files.items())


def pack(godot: str, script: Path, packs: dict[str, list[tuple[str, str]]], scratch: Path) -> None:
    """Runs in an empty project, so that none of the game's own code starts."""
    packer = scratch / "packer"
    packer.mkdir()
    (packer / "project.godot").write_text(f"config_version={4 if is_godot_3() else 5}\n")
    (packer / "pack.gd").write_bytes(script.read_bytes())
    listed = [{"output": output, "files": files} for output, files in packs.items()]
    job = f"[job]\npacks={json.dumps(listed, ensure_ascii=False)}\n"
    (packer / "packs.cfg").write_text(job, encoding="utf-8")
    window = "--no-window" if is_godot_3() else "--headless"
    subprocess.run([godot, window, "--path", packer, "-s", "pack.gd"], check=True)


def main() -> None:
    godot, script, job_file = sys.argv[1], Path(sys.argv[2]), Path(os.environ["BUNDLEFARM_JOB"])
    job = json.loads(job_file.read_text(encoding="utf-8"))
    import_project(godot, job_file.parent)
    caches, packs, failed = Caches(), {}, []
    for bundle in job["bundles"]:
        try:
            packs[bundle["output"]] = entries(bundle["assets"], caches, job_file.parent)
        except NotImportedError as error:
            failed.append({"name": bundle["name"], "error": str(error)})
    pack(godot, script, packs, job_file.parent)
    Path(job["report"]).write_text(json.dumps({"bundles": failed}), encoding="utf-8")


if __name__ == "__main__":
    main()
