"""python -m benchmarks.compare [--rounds N] [MEASURE...], as root, after `scripts/cluster up`."""

import argparse

from benchmarks.cluster import fresh_rig

from . import contestants, outage, queries, second_session, starting, tunnels

MEASURES = {
    "start": starting.first_answer,
    "slow-start": starting.first_answer_with_upload,
    "reattach": starting.coming_back,
    "second-session": second_session.page_and_first_cell,
    "page": tunnels.page_load,
    "cell": tunnels.round_trip,
    "transfer": tunnels.throughput,
    "outage": outage.first_answer,
    "memory": tunnels.memory,
    "queries": queries.scheduler_queries,
    "help": starting.asking_for_help,
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--rounds", type=int, default=5, help="three times as many for the starts")
parser.add_argument("measures", nargs="*", metavar="MEASURE", help=", ".join(MEASURES))
arguments = parser.parse_args()
if unknown := set(arguments.measures) - set(MEASURES):
    parser.error(f"there is no measure {unknown.pop()}: choose from {', '.join(MEASURES)}")
for name in arguments.measures or MEASURES:
    with fresh_rig() as rig:
        contestants.offer_usual_jupyter(rig)
        MEASURES[name](rig, arguments.rounds)
