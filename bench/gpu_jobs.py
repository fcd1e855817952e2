"""Has gpu_peers.py do a library's jobs, all in one process, since starting CUDA takes seconds."""

import importlib.util
import json
import subprocess
import sys
from dataclasses import dataclass

import gpu_peers
import numpy as np
from harness import Bench
from workloads import Pixels


@dataclass
class Outcome:
    seconds: float  # a call, of many back to back
    single_seconds: float  # of one call between two of the device's timestamps
    pixels: Pixels


def ask_gpu_peer(bench: Bench, peer: str, jobs: dict[str, Pixels]) -> dict[str, Outcome | str]:
    """For each job that the peer has: its outcome, or why it failed."""
    names = [name for name in jobs if name in gpu_peers.JOBS[peer]]
    if peer not in bench.peers or not importlib.util.find_spec("cupy"):
        return {}
    files = {name: bench.workloads.folder / f"job-{n}.npy" for n, name in enumerate(names)}
    for name, file in files.items():
        np.save(file, jobs[name])
    words = [str(word) for pair in files.items() for word in pair]
    command = [sys.executable, gpu_peers.__file__, peer, *words]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    last_words = (result.stderr.strip().splitlines() or ["no message"])[-1]
    outcomes: dict[str, Outcome | str] = dict.fromkeys(names, f"failed: {last_words[:100]}")
    for line in map(json.loads, result.stdout.splitlines()):
        outcomes[line["job"]] = (
            Outcome(line["seconds"], line["single_seconds"], np.load(files[line["job"]]))
            if "seconds" in line
            else f"failed: {line['failure'][:100]}"
        )
    return outcomes
