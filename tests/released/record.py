"""Records what release 0.1.0 gives, on PoCL. After adding a job, run it on that release:

PYTHONPATH=tests .venv/bin/python -m released.record PATH/TO/tilepipe
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

from released import jobs


def record(program):
    def output_of(*args):
        return subprocess.check_output([program, *args], text=True)

    jobs.write_inputs()
    for name in jobs.APPROXIMATE:
        (image,) = jobs.run(program, name).values()
        Image.fromarray(image.squeeze()).save(jobs.HERE / f"pictures/{name}.png")
    recorded = {
        "files": jobs.kept_files(),
        "options": jobs.options(output_of("--help")),
        "filters": jobs.filters(output_of("--list-filters")),
        "report": jobs.kinds(json.loads(output_of("in.png", "a.png", "--stats-json", "-"))),
        "pixels": {name: jobs.digests(jobs.run(program, name)) for name in jobs.EXACT},
    }
    (jobs.HERE / "recorded.json").write_text(json.dumps(recorded, indent=1) + "\n")


if __name__ == "__main__":
    released = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        record(released)
