"""soak_warm.py BUILD [SECONDS [SEED [brief]]]: mixed jobs for one warm process, whose memory must
stay flat.

Each job must make what it made the first time. Some are killed, and some fail. Run it as
./dev soak warm. A brief soak has few kinds of jobs, so that little is compiled, and kills none.
"""

import hashlib
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from background import Background, open_files, wait_until
from soak import CHAINS, JOBS, SIZES, judge, report, write_inputs

FILE_JOBS = [job for job in JOBS if job[1]] + [
    ("{}/0.png", "out/a.webp", {}),
    ("{}/pages.tif", "out/a.zarr", {}),
    ("{}/%d.png", "out/a.mkv", {"codec": "ffv1"}),
    ("{}/0.png", "out/a.png", {"profile": "p3"}),
    ("-", "-", {}),
]
MODES = {
    "queues": ["3", "1", "ooo"],
    "transfer": ["auto", "pinned", "mapped", "pageable"],
    "notify": ["event", "mailbox"],
    "tiles": ["1", "5", "3x4"],
    "threads": ["1", "4"],
    "memory": ["200M"],
    "trace": ["trace.json"],
}
# The resident size swings by some 15 MiB either way, with the free tops of the threads' heaps. How
# many threads a job starts depends on which of them are idle in time.
ALLOWED_GROWTH = {"heap": 1 << 20, "resident": 32 << 20, "descriptors": 0, "threads": 2}
STACKS = {1: "mean", 2: "median"}


class Soak:
    def __init__(self, background, seed, brief):
        self.background, self.random, self.brief = background, random.Random(seed), brief
        self.sizes = SIZES[:1] if brief else SIZES
        for size in self.sizes:
            write_inputs(size, Path("{}x{}".format(*size)))
        self.known, self.endings = {}, Counter()

    def start(self, *words):
        command = [self.background.program, *words, "--keep-warm", "600"]
        # A script's environment differs from run to run.
        env = self.background.env | {"COUNTER": str(self.endings.total()) * 1000}
        return subprocess.Popen(command, env=env, stdin=-1, stdout=-1, stderr=-1)

    def pick_job(self):
        pick = self.random.choice
        source, target, settings = pick(FILE_JOBS[:6] if self.brief else FILE_JOBS)
        stages = ["copy"] if self.brief else pick(CHAINS)
        if settings and stages[0].startswith(("resize", "smooth")):
            stages = CHAINS[0]  # a chain to repeat must keep the size, and have no frames
        words = [source.format("{}x{}".format(*pick(self.sizes))), target]
        words += [f"--filter={stage}" for stage in stages]
        for key, value in settings.items():
            words.append(f"--{key}={STACKS[value] if key == 'stack' else value}")
        return words

    def killed_job(self):
        """It has been sent most of its input, which is more than a pipe holds."""
        pid = self.background.pid
        with self.start("-", "killed.png", "-f", "copy", "--trace", "trace.json") as process:
            process.stdin.write(Path("{}x{}/0.png".format(*SIZES[-1])).read_bytes()[:-1000])
            process.stdin.flush()
            self.random.choice([process.kill, process.terminate])()
            process.stdout.read()
        wait_until(lambda: os.readlink(f"/proc/{pid}/cwd") == "/")
        self.endings["killed"] += 1

    def one_job(self):
        if not self.brief and self.random.randrange(20) == 0:
            self.killed_job()
            return
        job = self.pick_job()
        modes = self.random.sample(sorted(MODES), self.random.randrange(3))
        modes = [f"--{name}={self.random.choice(MODES[name])}" for name in modes]
        os.mkdir("out")
        with self.start(*job, *modes) as process:
            made, message = process.communicate(Path("32x18/0.png").read_bytes())
        assert process.returncode == ("cut" in job[0]), f"{job} {modes}: {message.decode()}"
        files = [path for path in sorted(Path("out").rglob("*")) if path.is_file()]
        # Matroska has a random identifier.
        made += b"".join(path.read_bytes() for path in files if path.suffix != ".mkv")
        shutil.rmtree("out")
        digest = hashlib.sha1(made).digest()
        assert self.known.setdefault(tuple(job), digest) == digest, f"{job} {modes}"
        self.endings["refused" if process.returncode else "done"] += 1

    def measure(self):
        """After a job with a budget, which makes the process give back its spare memory."""
        job = ["32x18/0.png", "/dev/null", "-f", "copy", "--memory=200M", "--threads=1"]
        for _ in range(2):  # the heap is probed as a job arrives
            with self.start(*job) as process:
                process.communicate()
            assert process.returncode == 0
        pid = self.background.pid
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        return {
            "heap": int(Path("heap").read_text()),
            "resident": pages * os.sysconf("SC_PAGESIZE"),
            # Between jobs it reads its limits, and may not have hung up yet.
            "descriptors": min(len(open_files(pid)) for _ in range(50)),
            "threads": len(os.listdir(f"/proc/{pid}/task")),
        }


def main(build, seconds="600", seed="1", brief=""):
    program, samples, start = Path(build, "tilepipe").resolve(), [], time.monotonic()
    env = dict(os.environ)
    # AddressSanitizer holds freed memory back.
    env["ASAN_OPTIONS"] = env.get("ASAN_OPTIONS", "") + ":quarantine_size_mb=0"
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        env["LD_PRELOAD"] = f"{env.get('LD_PRELOAD', '')} {program.parent}/tests/libheap_probe.so"
        env["HEAP_PROBE"] = f"{folder}/heap"
        with Background(program, Path(folder, "runtime"), env) as background:
            soak = Soak(background, int(seed), brief)
            soak.measure()
            pid = background.pid
            while time.monotonic() < start + float(seconds) or len(samples) < 9:
                for _ in range(10 if brief else 100):
                    soak.one_job()
                samples.append(soak.measure())
                report(start, soak.endings, samples[-1])
                assert background.pid == pid, "the process was replaced"
    judge(soak.endings, samples, ALLOWED_GROWTH | ({"resident": 16 << 20} if brief else {}))


if __name__ == "__main__":
    main(*sys.argv[1:])
