"""Whole commands, start included, on a small input and on one ten times the size.

    python benchmarks/commands.py

It needs the train extra, and a quiet machine. It exits non-zero if cost grows faster than the work.
Exports and seeking are in recording.py.
"""

import sys
import tempfile
from itertools import takewhile

from recording import timed

COMMANDS = {  # each with its small size
    "simulate -o {folder}/{size}.mcap --people 2 --seed 21 --seconds {size}": 1,
    "process {folder}/{size}.mcap -o {folder}/{size}.jsonl": 1,
    "eval simulator --mode rgbd --seed 21 --limit {size}": 10,
    "train fusion simulator -o {folder}/fusion{size} --from live --steps {size}": 1,
    "train lifter simulator -o {folder}/lifter{size} --steps {size}": 10,
}

if __name__ == "__main__":
    is_met = True
    with tempfile.TemporaryDirectory() as folder:
        for command, size in COMMANDS.items():
            small, large = (
                timed(*(word.format(folder=folder, size=each) for word in command.split()))
                for each in (size, 10 * size)
            )
            name = " ".join(takewhile(str.isalpha, command.split()))
            print(f"{name}: {size} in {small:.1f} s, {10 * size} in {large:.1f} s")
            is_met &= large <= 10 * small
    sys.exit(0 if is_met else "A target was missed.")
