"""How long `gpunb gpus` takes to parse each scheduler's listing of 5,000 generated nodes.

python -m benchmarks.listing
"""

import random
import timeit

from benchmarks.figures import spread
from jupyterlab_gpu.client.schedulers import SCHEDULERS
from jupyterlab_gpu.client.schedulers.asking import Answer

NODES = 5000
KINDS = ("A100", "H100", "V100", "L40S", "1g.10gb")
COMPLEXES = "gpu gpu INT <= YES YES 0 0\ngpu_type gpu_type RESTRING == YES NO NONE 0\n"


def slurm_node(number, kind, used):
    """In three partitions, with a feature that makes its lines unlike any other node's."""
    gres = f"gpu:{kind}:8(S:0-1),shard:64 gpu:{kind}:{used}(IDX:0-{used}),shard:0"
    return "".join(f"{p} mix 1-00:00:00 NO {gres} ib,n{number}\n" for p in ("gpu*", "long", kind))


def grid_engine_node(number, kind, used):
    job = '<job_list><slots>1</slots><hard_request name="gpu">1</hard_request></job_list>'
    return (
        f"<Queue-List><name>gpu.q@n{number}</name><slots_used>{used}</slots_used>"
        f'<slots_total>64</slots_total><resource name="gpu" type="hc">{8 - used}</resource>'
        f'<resource name="gpu_type" type="hf">{kind}</resource>{job * used}</Queue-List>\n'
    )


def measure(name, listing):
    def parse():
        return SCHEDULERS[name].gpu_pools(
            lambda c: Answer(0, COMPLEXES if "qconf" in c else listing)
        )

    assert sum(offer.total for offer in parse() if offer.place in ("gpu", "gpu.q")) == 8 * NODES
    print(f"{name:12} {spread(timeit.repeat(parse, number=1, repeat=7))}")


if __name__ == "__main__":
    chance = random.Random(0)
    nodes = [(number, chance.choice(KINDS), chance.randint(0, 8)) for number in range(NODES)]
    measure("slurm", "".join(slurm_node(*node) for node in nodes))
    queues = "".join(grid_engine_node(*node) for node in nodes)
    measure("gridengine", f"<job_info>{queues}</job_info>")
