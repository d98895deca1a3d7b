"""Measures how the channel's residual and its adjoint gain from a second rank, and models 1,000 ranks.

Usage: ranks.py PROGRAM, which is the build's tests/bench_ranks. It needs two idle cores.
"""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

ROUNDS = 5
SECONDS = 0.4  # For each grid, in each round.
SIDES = (256, 1024, 2000)
LEAST_SHARE_OF_SPEED_UP = 0.9
MODES = ("original", "adjoint")
MODEL_RANKS = 1000
MODEL_BLOCKS = (32, 64, 256, 1024)

Launch = dict[str, Any]  # What the program prints.


@dataclass
class Network:
    latency: float  # Seconds.
    bandwidth: float  # Bytes a second, for each rank.

    def seconds(self, traffic: dict[str, float]) -> float:
        return traffic["messages"] * self.latency + traffic["bytes"] / self.bandwidth


ASSUMED_NETWORK = Network(2e-6, 1e9)


def launch(ranks: int, seconds: float, sides: Sequence[int]) -> Launch:
    command = ["mpirun", "--allow-run-as-root", "--timeout", "120", "--oversubscribe", "-n", str(ranks)]
    printed = subprocess.run(
        [*command, sys.argv[1], str(seconds), *map(str, sides)],
        env={**os.environ, "OMP_NUM_THREADS": "1"},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    ).stdout
    return dict(json.loads(printed))


def best_seconds(launches: list[Launch], side: int, mode: str) -> float:
    return min(float(run[str(side)][mode]["seconds"]) for run in launches)


def adjoint_scales(alone: list[Launch], pairs: list[Launch], side: int) -> bool:
    speed_ups = {}
    for mode in MODES:
        one, two = best_seconds(alone, side, mode), best_seconds(pairs, side, mode)
        speed_ups[mode] = one / two
        traffic = pairs[0][str(side)][mode]
        print(
            f"{side}², {mode}: {one * 1e3:.2f} ms on one rank, {two * 1e3:.2f} ms on two,"
            f" speed-up {one / two:.2f};"
            f" a rank's messages: {traffic['messages']}, bytes: {traffic['bytes']:,}"
        )
    share = speed_ups["adjoint"] / speed_ups["original"]
    print(
        f"{side}²: the adjoint has {share:.0%} of that speed-up; the limit is {LEAST_SHARE_OF_SPEED_UP:.0%}"
    )
    return share >= LEAST_SHARE_OF_SPEED_UP


def print_model(alone: list[Launch], measured: Network) -> None:
    # The middle one of nine blocks has as many neighbours as any of a thousand.
    nine = launch(9, 0, [3 * block for block in MODEL_BLOCKS])
    print(
        f"\nA model of {MODEL_RANKS:,} ranks, not a measurement: efficiency with nothing overlapped."
        f"\nThe assumed link has {ASSUMED_NETWORK.latency * 1e6:g} µs"
        f" and {ASSUMED_NETWORK.bandwidth / 1e9:g} GB/s\n"
    )
    print("| Block | Routine | Messages | Bytes | Computing | Measured link | Assumed link |")
    print("| --- " * 7 + "|")
    for block in MODEL_BLOCKS:
        for mode in MODES:
            traffic, computing = nine[str(3 * block)][mode], best_seconds(alone, block, mode)
            shares = [computing / (computing + link.seconds(traffic)) for link in (measured, ASSUMED_NETWORK)]
            print(
                f"| {block}² | {mode} | {traffic['messages']} | {traffic['bytes']:,}"
                f" | {computing * 1e6:,.0f} µs | {shares[0]:.0%} | {shares[1]:.0%} |"
            )


def main() -> int:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    alone, pairs = [], []
    for _ in range(ROUNDS):
        alone.append(launch(1, SECONDS, sorted({*SIDES, *MODEL_BLOCKS})))
        pairs.append(launch(2, SECONDS, SIDES))
    verdicts = [adjoint_scales(alone, pairs, side) for side in SIDES]
    link = Network(min(run["latency"] for run in pairs), max(run["bandwidth"] for run in pairs))
    print(f"measured link: {link.latency * 1e6:.2f} µs for 8 B, {link.bandwidth / 1e9:.1f} GB/s for 64 KB")
    print_model(alone, link)
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
