"""Scales each picture of a job with ImageMagick."""

import json
import os
import subprocess
from pathlib import Path

job = json.loads(Path(os.environ["BUNDLEFARM_JOB"]).read_text(encoding="utf-8"))
for cook in job["bundles"]:
    (picture,) = cook["assets"]
    options = cook["options"]
    sidecar = Path(f"{picture}.import")
    if sidecar.exists():
        options |= json.loads(sidecar.read_text(encoding="utf-8"))
    size = f"{options['size']}x{options['size']}"
    # Without -strip, ImageMagick writes the time into a PNG.
    command = ["convert", f"./{picture}", "-resize", size, "-strip", cook["output"]]
    subprocess.run(command, check=True)
