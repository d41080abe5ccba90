#!/usr/bin/env python3
"""A Bundlefarm builder for Godot 3 and 4: the engine imports, and then packs each bundle.

Usage, as a builder's command: builder.py PATH_OF_GODOT
"""

import json
import os
import re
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


def pack(godot: str, packs: dict[str, list[str]], scratch: Path) -> None:
    """Runs in an empty project, so that none of the game's own code starts."""
    packer = scratch / "packer"
    packer.mkdir()
    (packer / "project.godot").write_text(f"config_version={4 if is_godot_3() else 5}\n")
    (packer / "pack.gd").write_bytes(Path(__file__).with_name("pack.gd").read_bytes())
    listed = [{"output": output, "files": files} for output, files in packs.items()]
    job = f"[job]\npacks={json.dumps(listed, ensure_ascii=False)}\n"
    (packer / "packs.cfg").write_text(job, encoding="utf-8")
    window = "--no-window" if is_godot_3() else "--headless"
    environment = {**os.environ, "BUNDLEFARM_SOURCES": Path.cwd().as_posix()}
    subprocess.run([godot, window, "--path", packer, "-s", "pack.gd"], check=True, env=environment)


def main() -> None:
    godot, job_file = sys.argv[1], Path(os.environ["BUNDLEFARM_JOB"])
    job = json.loads(job_file.read_text(encoding="utf-8"))
    import_project(godot, job_file.parent)
    packs, failed = {}, []
    for bundle in job["bundles"]:
        try:
            files = {file for asset in bundle["assets"] for file in files_of(asset)}
            packs[bundle["output"]] = sorted(files)
        except NotImportedError as error:
            failed.append({"name": bundle["name"], "error": str(error)})
    pack(godot, packs, job_file.parent)
    Path(job["report"]).write_text(json.dumps({"bundles": failed}), encoding="utf-8")


if __name__ == "__main__":
    main()
