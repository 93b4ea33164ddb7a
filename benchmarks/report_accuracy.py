"""How closely `report` agrees with a known load: python -m benchmarks.report_accuracy [ROUNDS]

Each round is a Slurm job on the test cluster that holds 400 MiB, while its simulated GPU's load
rises and falls for 27 seconds. Slurm's accounting looks at it each second.
"""

import sys

from benchmarks.cluster import fresh_rig
from benchmarks.figures import spread
from tests.flows.test_report import max_rss, report, run_ramp


def main(rounds: int) -> None:
    points, ratios = [], []
    for _ in range(rounds):
        with fresh_rig() as rig:
            true_mean, found = float(run_ramp(rig).stdout.split()[0]), report(rig, "login")
            points.append(abs(found["gpus"][0]["mean_utilization"] - true_mean))
            ratios.append(found["memory"]["peak"] / max_rss(rig, found["job_id"]))
    print(f"Mean utilisation is out by {spread(points, 'points', 1)}")
    print(f"Peak RAM is {spread(ratios, 'times MaxRSS', 3)}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 5)
