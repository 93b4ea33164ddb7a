"""The magics load unasked in a session's kernels, with nothing installed."""

import json

import pytest

from tests.cluster.rig import SOFTWARE

DRIVER = f"import sys; sys.path.append('{SOFTWARE}/driver')"


def start(jupyter, name):
    return jupyter.request("POST", "api/kernels", json={"name": name}).json()["id"]


@pytest.mark.parametrize(("site", "old"), [("zrek", True), ("grete", False)])
def test_each_magic_runs_on_python_3_6_and_on_the_newest_ipython(rig, site, old):
    jupyter = rig.jupyter(rig.connect(site, "--host", "login"))

    assert jupyter.evaluate("(sys.version_info[:2] == (3, 6))") == old
    assert jupyter.run("%gpuselect 0").startswith("cuda:0 is Simulated A100")
    jupyter.run(f"{DRIVER}; import workload")
    for code, said in {
        "%%gpuinfo\nworkload.hold(64);": "64 MiB",
        "%%gputime\nworkload.launch(0.5)": "GPU-bound",
        "%gputime -t 0.2 --cold --on cuda workload.launch(0.01)": "cache was cleared",
        "%gputime -t 0.2 workload.launch(0.01) --vs workload.launch(0.02)": "B is 2.00x slower",
        "%gpumem": "64 MiB",
    }.items():
        assert said in jupyter.run(code, displays=True)
    assert jupyter.run("%gpuinfo --why").startswith("Nothing is wrong")
    jupyter.run("%gpuinfo\n%gpuinfo --watch\n%gpuinfo --stop")
    status = json.loads(jupyter.run("%gpuinfo --json"))
    assert [gpu["kernel_memory"] for gpu in status["gpus"]] == [64 << 20]
    assert status["job"]["site"] == site


@pytest.mark.thorough
def test_other_environments_kernels_get_them_and_keep_the_users_start_up_files(rig):
    rig.write("alice", ".profile", "export PYTHONSTARTUP=~/startup/mine.py\n")
    rig.write("alice", "startup/mine.py", "from sibling import also\nmine = __file__\n")
    rig.write("alice", "startup/sibling.py", "also = 1\n")
    rig.write("alice", ".ipython/profile_default/startup/also.py", "also += 1\n")
    science = SOFTWARE / "conda/envs/science/bin/python"
    rig.add_kernel(
        "isolated", [science, "-I"], env={"PYTHONPATH": "/x", "CUDA_VISIBLE_DEVICES": "2"}
    )
    rig.add_kernel("ancient", [SOFTWARE / "python27/bin/python"])
    jupyter = rig.jupyter(rig.connect("solo", "--devices", "0"))  # no cgroup hides the others
    isolated, ancient = start(jupyter, "isolated"), start(jupyter, "ancient")
    look = """
ours = [n for n in list(globals()) if "gpunb" in n]
loaded = bool(get_ipython().find_magic("gputime"))
print("%s %s %s %s" % (mine, also, ours, loaded))
"""

    assert jupyter.run(look, kernel=isolated) == "/home/alice/startup/mine.py 2 [] True\n"
    assert jupyter.run(look, kernel=ancient) == "/home/alice/startup/mine.py 2 [] False\n"
    traces = "print('session' in __doc__, [p for p in __import__('sys').path if '.gpunb' in p])"
    assert jupyter.run(traces, kernel=isolated) == "False []\n"
    (warning,) = json.loads(jupyter.run("%gpuinfo --json", kernel=isolated))["warnings"]
    assert "not one of the job's GPUs" in warning  # its kernelspec chose another card
    plain = jupyter.run(
        "!echo 'print(mine)' | PYTHONPATH=startup python3 -qi 2>&1", kernel=isolated
    )
    assert plain.split() == [">>>", "/home/alice/startup/mine.py", ">>>"]
