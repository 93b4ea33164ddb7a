"""%gputime --profile, with torch's real profiler. It has no GPU here, so kernels are added."""

import json
import re

ADD_KERNELS = """
import json, torch
export = torch.profiler.profile.export_chrome_trace
def with_kernels(self, path):
    export(self, path)
    trace = json.load(open(path))
    (window,) = [e for e in trace["traceEvents"] if e.get("name") == "%gputime"]
    window["dur"] = 1000
    def add(cat, name, start, length):
        span = dict(ph="X", cat=cat, name=name, ts=window["ts"] + start, dur=length)
        trace["traceEvents"].append(dict(span, args={"device": 0}))
    for start in (0, 500):
        add("kernel", "void at::native::(anonymous namespace)::add<float>(int)", start, 100)
        add("gpu_memcpy", "Memcpy HtoD (Pageable -> Device)", start + 50, 300)
    add("gpu_user_annotation", "%gputime", 0, 850)
    json.dump(trace, open(path, "w"))
torch.profiler.profile.export_chrome_trace = with_kernels
"""


def test_it_lists_what_took_the_time_and_saves_a_trace(kernel, tmp_path):
    kernel.run("import torch; a = torch.rand(300, 300)")
    once = kernel.run("%%gputime --profile\nkept = a @ a\n6 * 7")
    kernel.run(ADD_KERNELS)
    text = kernel.run("%gputime --profile -n 2 -r 2 launch(1e-3)").said

    assert (once.value, kernel.evaluate("len(kept)")) == ("42", 300)
    assert re.search(
        r"no kernels to list.\nOperator on the CPU .*^aten::mm +1 ", once.said, re.S | re.M
    )
    assert [" ".join(line.split()) for line in text.splitlines()[-5:-1]] == [
        "Kernel or copy Runs per call Time per call Share",
        "Memcpy HtoD (Pageable -> Device) 1 300 us 75%",
        "add<float>(int) 1 100 us 25%",
        "GPU 0 was idle for 30% of the 1 ms that 2 calls took under the profiler, which slows the "
        "host.",
    ]
    traces = {re.search(r"trace is in (\S+)\. ", said)[1] for said in (once.said, text)}
    assert traces == set(map(str, tmp_path.glob("gputime-*.json")))
    assert len(traces) == 2
    assert all(json.loads((tmp_path / trace).read_text())["traceEvents"] for trace in traces)

    failed = kernel.attempt("%%gputime --profile\n1 / 0")
    unsaved = kernel.run("os.chdir('/proc')\n%gputime --profile -n1 -r1 a @ a").said

    assert "ZeroDivisionError" in failed.error
    assert "The trace could not be saved here" in unsaved


def test_it_keeps_out_of_the_way_of_the_users_own_profiler(kernel):
    kernel.run("import torch; a = torch.rand(9, 9)")

    inside = kernel.run("%%gputime --profile\nwith torch.profiler.profile(): a @ a").said
    kernel.run("mine = torch.profiler.profile(); mine.start(); a @ a")
    around = kernel.attempt("%gputime --profile a @ a").text

    assert "There is no profile, because the code runs torch's profiler itself." in inside
    assert "already running" in around
    assert kernel.evaluate("mine.stop() or len(mine.events())") > 0


def test_torchs_warning_about_cycles_is_not_shown_but_others_are(kernel):
    kernel.run("""
import torch, warnings
start = torch.profiler.profile.start
def as_in_torch_2_11(self):
    warnings.warn("Warning: Profiler clears events at the end of each cycle.Only events from...")
    warnings.warn("CUPTI is not available")
    start(self)
torch.profiler.profile.start = as_in_torch_2_11
""")

    text = kernel.run("%gputime --profile -n1 -r1 pass").text

    assert "CUPTI is not available" in text
    assert "clears events" not in text


def test_for_another_framework_it_says_what_to_use(kernel):
    assert "nsys profile" in kernel.refuse("%gputime --profile print('ran')")
    assert "jax.profiler.trace" in kernel.refuse("sys.modules['jax'] = os\n%gputime --profile pass")
    assert not kernel.evaluate("'torch' in sys.modules")
