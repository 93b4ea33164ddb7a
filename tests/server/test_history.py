"""What the server keeps for the charts."""

from jupyterlab_gpu.server.history import History


def gpu(uuid, load, **more):
    return {"uuid": uuid, "utilization": load, "memory_used": 1, "system_memory": None, **more}


def kept(*lists):
    history = History()
    for gpus in lists:
        history.add(gpus)
    described = history.describe()
    return described["uuids"], [sample["gpus"] for sample in described["samples"]]


def test_readings_stay_with_their_gpu_when_the_list_changes():
    uuids, samples = kept([gpu("b", 20)], [], [gpu("a", 10), gpu("b", 30)], [])

    nothing = [None, None]
    assert uuids == ["a", "b"]
    assert samples == [[nothing, [20, 1]], [nothing] * 2, [[10, 1], [30, 1]], [nothing] * 2]


def test_partitions_with_one_uuid_are_kept_apart():
    assert kept([gpu("a", 10), gpu("a", 20)]) == (["a", "a"], [[[10, 1], [20, 1]]])


def test_unified_memory_is_the_systems():
    unified = gpu("a", 10, memory_used=None, system_memory={"used": 7, "total": 9})

    assert kept([unified]) == (["a"], [[[10, 7]]])
