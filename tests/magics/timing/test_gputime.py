"""%gputime in a real kernel.

The simulated GPU's work takes a known time on the clock, so that is a floor. Ceilings are several
times as high, and only tell right work from wrong.
"""

import re

import pytest

from tests.driver.simulator import MIB, card
from tests.magics.timing.results import timed


def test_it_waits_for_side_streams_and_two_devices_where_time_does_not(kernel):
    work = "launch(0.1); launch(0.3, side_stream=True); launch(1, device=2, side_stream=True)"

    wall = re.search(r"Wall time: [\d.]+ (\S+)", kernel.run(f"%time {work}").said)[1]
    text, result = timed(kernel, f"%%gputime -o\n{work}")

    assert wall != "s"
    assert result["launch"] < 0.5 < 1 <= result["seconds"] < 1.9
    assert "GPU-bound" in text
    assert result["peak_memory"].keys() == {0, 2}  # it has not started CUDA on the one between


def test_work_left_by_an_earlier_cell_is_not_counted(kernel):
    kernel.run("launch(2, device=1)")

    _, result = timed(kernel, "%%gputime -o\nlaunch(0.1)")

    assert 0.1 <= result["seconds"] < 1


def test_a_statement_is_warmed_up_repeated_and_its_first_call_kept_apart(kernel):
    kernel.run("calls = []\ndef step(): calls.append(launch(0.02 if calls else 0.5)); hold(1)")

    text, result = timed(kernel, "%gputime -o -n 5 -r 3 step()")

    calls = kernel.evaluate("len(calls)")
    assert calls > 1 + 5 * 3  # the rest are for device time
    assert (result["loops"], len(result["times"])) == (5, 3)
    assert result["peak_memory"] == {0: calls * MIB}
    assert 0.02 <= result["seconds"] < 0.1 < 0.5 <= result["first"]
    headings, row = (re.split(r"  +", line.strip()) for line in text.splitlines()[:2])
    shown = dict(zip(headings, row, strict=True))
    assert (shown["Device time"], shown["Runs x calls"]) == ("20 ms", "3 x 5")
    assert shown.keys() > {"Wall time", "Host launch", "First call", "Spread"}


def test_the_budget_sets_the_number_of_calls(kernel):
    _, quick = timed(kernel, "%gputime -o -t 0.4 pass")
    _, slow = timed(kernel, "%gputime -o -t 0.05 launch(0.3)")

    assert quick["loops"] > 1000
    assert (slow["loops"], len(slow["times"])) == (1, 1)


def test_a_warm_up_of_several_calls_is_not_taken_for_the_steady_state(kernel):
    kernel.run("calls = []\ndef step(): calls.append(launch(0.5 if len(calls) < 2 else 0.001))")

    _, result = timed(kernel, "%gputime -o -t 0.4 step()")

    assert max(result["times"]) < 0.3 < 0.5 <= result["first"]


def test_the_verdict_claims_only_what_was_measured_and_flags_the_card(gpus, kernel):
    assert "No GPU is in use in this kernel" in kernel.run("%%gputime\nx = 1").said
    assert not kernel.evaluate("__import__('workload')._driver.cuDeviceGetCount(b'1234') == 0")
    gpus.set(card(throttle=0x40), card(throttle=0x40), card())

    text = kernel.run("%gputime -n 1 -r 3 launch(0.001); time.sleep(0.1)").said

    assert "Launch-bound" in text
    assert re.findall("Warning: (.*),", text) == ["cuda:0 was throttled"]
    assert "gave the GPU no work" in kernel.run("%gputime -n 100 pass").said
    assert "does not show whether" in kernel.run("%%gputime\ntime.sleep(0.5)").said


def test_a_shared_card_is_flagged(gpus, start_kernel):
    gpus.set(card())
    kernel = start_kernel("0", SLURM_SHARDS_ON_NODE="1")

    assert "cuda:0 is shared" in kernel.run("%%gputime\nimport workload; workload.launch(0)").said


def test_a_cell_runs_once_as_a_normal_cell(kernel):
    worked = kernel.run("%%gputime\nruns = globals().get('runs', 0) + 1\n!echo {runs}\nruns + 41")
    hidden = kernel.run("%%gputime\nruns;  # quiet")
    failed = kernel.attempt("%%gputime\nkept = 1\nraise KeyError('mine')")

    assert (worked.said.split()[0], worked.value, hidden.value) == ("1", "42", None)
    assert "Wall time\n" in worked.said
    assert not failed.ok
    assert "2 raise KeyError('mine')" in failed.error
    assert "contextlib" not in failed.error
    assert kernel.evaluate("kept") == 1


def test_repeated_code_is_the_users_text_in_the_users_scope(kernel):
    kernel.run("x, seen = 1, []\ndef f(local):\n    %gputime -n1 -r1 seen.append(local)")

    kernel.run("%gputime -n2 -r1 x += 1; seen.append(f'{x} $x  -o')")
    kernel.run("f('inner')")
    kernel.run("%gputime -n1 -r1 -- -x")

    assert kernel.evaluate("seen") == ["2 $x  -o", "3 $x  -o", "4 $x  -o", "inner", "inner"]
    assert kernel.evaluate("x") == 1
    assert "--> 1 x / 0" in kernel.attempt("%gputime x / 0").error


def test_on_binds_device_in_turn_with_untimed_set_up_and_prints_the_speed_up(kernel):
    kernel.run(
        "device, made = 'mine', []\n"
        "def step(): time.sleep(0.2) if device == 'cpu' else launch(0.01)"
    )

    cell = "%%gputime -o -n 1 -r 7 --on cpu,cuda made.append(device); launch(1)\nstep()"
    text = kernel.run(cell).said

    assert kernel.evaluate("(device, made)") == ("mine", ["cpu", "cuda"])
    assert kernel.evaluate("_['cuda'].first < 0.9 and _['cuda'].seconds < 0.2 <= _['cpu'].seconds")
    assert re.search(r"^cpu  .*^cuda  .*^cuda is [\d.]+x faster than cpu", text, re.S | re.M)


def test_on_refuses_a_gpu_that_the_kernel_does_not_have(kernel):
    said = kernel.refuse("%gputime --on cpu,cuda:7 print('ran')")

    assert said.endswith(
        "cuda:7 cannot be timed, as this kernel has 3 GPUs of the job's: cuda:0, cuda:1, cuda:2.\n"
    )


def test_a_syntax_error_shows_its_line_and_none_of_our_frames(kernel):
    for code, line in {
        "%%gputime\nx = 1\nif x": "if x",
        "%%gputime -n1 set up\npass": "set up",
        "%%gpuinfo\nreturn 1": "return 1",
        "%gputime break": "break",
        "%gputime f(x) --vs g(x": "g(x",
    }.items():
        said = kernel.refuse(code).splitlines()

        assert said[0].startswith("UsageError: SyntaxError: ")
        assert said[1:] == [f"    {line}"]


def test_the_result_is_a_table_with_a_tick_for_each_run_and_the_users_code_as_text(kernel):
    (shown,) = kernel.run("%gputime -n1 -r4 '<b>' --vs pass").displays

    assert shown["text/html"].count("v12") == 2 * 4
    assert "&lt;b&gt;" in shown["text/html"]
    assert "<" not in shown["text/plain"].replace("'<b>'", "")


def test_repeated_code_may_import_and_define_what_it_also_reads(kernel):
    kernel.run("%%gputime -n1 -r1\nlaunch(0); os.sep\n--vs\nimport os.path\ndef launch(_): pass")

    assert "Move that line to an earlier cell" in kernel.refuse("%gputime from math import *")


@pytest.mark.parametrize("fails_from", [1, 3], ids=["first call", "behind a hold"])
def test_a_fault_in_gpu_code_gets_one_line(gpus, kernel, tmp_path, fails_from):
    kernel.run(f"""
made = []
def step():
    made.append(1)
    if len(made) == {fails_from}: open("gpus.ini", "w").write("[gpu]\\nkernel_error = 700\\n")
    launch(0.001)
""")

    said = kernel.refuse("%gputime -n1 -r1 step()")

    assert re.fullmatch(r"UsageError: Work on the GPU failed with .*restart the kernel.*\n", said)


def test_each_magic_says_so_when_the_card_cannot_be_read(gpus, kernel):
    kernel.run("hold(100)\n%gpuinfo")
    gpus.set(card(error=15), card(), card())

    for code in ("%gputime -n1 -r1 launch(0.001)", "%%gpuinfo\npass", "%gpumem"):
        assert re.search(r"^Warning: .*lost", kernel.run(code).said, re.M), code


def test_on_beats_a_local_device_and_set_up_may_reassign_it(kernel):
    kernel.run("seen = []\ndef f(device):\n    %gputime -n1 -r1 --on cpu,cuda seen.append(device)")

    kernel.run("f('mine')")
    kernel.run("%%gputime -n1 -r1 --on cuda:1 device = device.upper()\nseen.append(device)")

    assert kernel.evaluate("seen") == ["cpu", "cpu", "cuda", "cuda", "CUDA:1", "CUDA:1"]


def test_with_no_gpu_it_times_on_the_cpu_and_says_so(gpus, start_kernel):
    gpus.set(nvml_error=9, cuda_error=100)

    text = start_kernel().run("%gputime -t 0.1 --on cpu,cuda assert device == 'cpu'").said

    assert text.startswith("This kernel has no GPU, so only the CPU is timed.")
    assert "so this is time on the CPU" in text


@pytest.mark.parametrize("form", ["%%gputime\n{}", "%gputime --on cuda {}"])
def test_ctrl_c_ends_a_wait_for_the_gpu_and_leaves_the_kernel_usable(kernel, form):
    code = form.format("launch(600); print('queued', flush=True)")

    output = kernel.attempt(code, on_text=lambda text: kernel.manager.interrupt_kernel())

    assert "KeyboardInterrupt" in output.error
    assert "synchronize.py" not in output.error
    assert kernel.evaluate("'device' in globals()") is False


def test_bad_options_get_the_usage_and_the_help_has_examples(kernel):
    for line in (
        "",
        "f() --cold",
        "f() -r 3",
        "-x f()",
        "-n 0 f()",
        "-n f()",
        "-r",
        "-t 0 f()",
        "--on gpu f()",
        "--once f()",
    ):
        assert "Usage: %gputime [-n LOOPS]" in kernel.refuse(f"%gputime {line}")

    assert "--on cpu,cuda" in kernel.evaluate("get_ipython().object_inspect_text('%gputime')")


def test_real_cpu_torch_takes_as_long_as_its_own_clock_says(kernel):
    kernel.run("""
import torch
a, spans = torch.rand(600, 600), []
def step():
    began = time.perf_counter(); a @ a; spans.append(time.perf_counter() - began)
""")

    text, result = timed(kernel, "%gputime -o -n 4 -r 3 step()")
    both = kernel.run("%gputime -t 0.1 --on cpu,cuda torch.ones(3, device=device)").said

    inside = sum(kernel.evaluate("spans[1:]"))
    assert inside <= 4 * sum(result["times"]) < 2 * inside + 0.1
    assert "so this is time on the CPU" in text
    assert "torch cannot use the GPU, so only the CPU is timed" in both


def test_real_jax_is_waited_for_even_when_its_result_is_dropped(kernel):
    kernel.run("import jax, jax.numpy as jnp\n%gputime -n1 -r1 pass")
    assert not kernel.evaluate("bool(jax._src.xla_bridge._backends)")  # asking claimed no device
    kernel.run("""
step = jax.jit(lambda a: jax.lax.fori_loop(0, 8, lambda _, b: jnp.tanh(b @ a), a))
a = jnp.ones((700, 700))
def waited():
    began = time.perf_counter(); step(a).block_until_ready(); return time.perf_counter() - began
least = min(waited() for _ in range(5))
""")

    text = kernel.run("%%gputime\nkept = step(a)").said
    assert kernel.evaluate("kept.is_ready()")
    _, statement = timed(kernel, "%gputime -o -n 4 -r 2 step(a)")
    _, cell = timed(kernel, "%%gputime -o\nfor _i in range(2): step(a)")
    kernel.run("many = [jnp.zeros(()) + n for n in range(3000)]")
    _, nothing = timed(kernel, "%gputime -o -t 0.2 pass")

    # Unwaited, a call reads about a thousandth of this.
    assert min(statement["seconds"], cell["seconds"]) > kernel.evaluate("least") / 4
    assert nothing["seconds"] < 1e-3  # looking through the arrays is not taken for its time
    assert "after waiting for JAX" in text


def test_the_cell_that_starts_jax_does_not_count_our_own_compiling(kernel):
    kernel.run("""
import jax
jit = jax.jit
def slow_for_us(function, **options):
    time.sleep(3 * function.__module__.startswith("jupyterlab_gpu"))
    return jit(function, **options)
jax.jit = slow_for_us
""")
    cell = "began = time.perf_counter(); a = jax.numpy.ones(3); took = time.perf_counter() - began"

    text, result = timed(kernel, f"%%gputime -o\n{cell}")

    assert result["seconds"] < kernel.evaluate("took") + 2
    assert "after waiting for JAX" in text
