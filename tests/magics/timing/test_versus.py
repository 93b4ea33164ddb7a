"""%gputime A --vs B."""

import random
import re

import pytest
from IPython.core.error import UsageError

from jupyterlab_gpu.magics.timing import options, uncertainty


def test_it_finds_five_percent_and_denies_a_difference_where_there_is_none(kernel):
    line = "%gputime -o -t 0.3 launch(1e-3) --vs launch(1.05e-3) --vs launch(1e-3)"

    text = kernel.run(line).said

    assert "By device time, B is 1.05x slower than A (1.050x to 1.050x, at 99% confidence)." in text
    assert "By device time, C and A cannot be told apart: any difference is under 1%." in text
    assert re.search(r"^B  launch\(1.05e-3\) .* 1.05 ms", text, re.M)
    assert kernel.evaluate("[round(each.device_seconds, 5) for each in _]") == [1e-3, 1.05e-3, 1e-3]


def test_each_is_charged_only_the_memory_that_it_adds(kernel):
    text = kernel.run("hold(100)\n%gputime -n1 -r2 hold(400) --vs hold(10)").said

    assert "A: At its peak the first call added at least 400 MiB on cuda:0." in text
    assert "B: At its peak the first call added at least 10 MiB on cuda:0." in text


def test_a_cell_has_one_set_up_and_its_pieces_take_turns(kernel):
    cell = "%%gputime -n2 -r3 seen = log; seen.append('s') --vs seen.append('c')\n"

    kernel.run("log = []")
    text = kernel.run(cell + "if 1:\n    seen.append('a')\n--vs\nseen.append('b')\n").said

    assert kernel.evaluate("''.join(log)") == "s" + "abc" + "aabbcc" + "ccbbaa" + "aabbcc"
    assert re.search(r"^A  if 1:\.\.\. ", text, re.M)
    assert "--> 3 1 / 0" in kernel.attempt("%%gputime\npass\n--vs\npass\n1 / 0").error
    assert "may be chance" in kernel.run("%gputime -n1 -r1 pass --vs pass").said


@pytest.mark.parametrize(
    ("line", "cell", "statements"),
    [
        ("f(' --vs ') --vs g()  # --vs h()", None, ["f(' --vs ')", "g()  # --vs h()"]),
        ("a--vs", None, ["a--vs"]),
        ("", 'a\n"""\n--vs\n"""\n', ['a\n"""\n--vs\n"""\n']),
        ("", "a\r\n--vs b\r\n", ["a\r\n", "b\r\n"]),
        (
            "",
            "!tool --vs it's --on\n%gputime a --vs b",
            ["!tool --vs it's --on\n%gputime a --vs b"],
        ),
        ("--vs b", "a", ["a", "b"]),
    ],
)
def test_only_a_word_of_its_own_divides_the_code(line, cell, statements):
    assert options.parse(line, cell).statements == statements


@pytest.mark.parametrize(
    ("line", "cell", "error"),
    [
        ("a --vs", None, "between two pieces"),
        ("--vs b a", None, "between two pieces"),
        ("", "# nothing\n--vs\nb", "between two pieces"),
        ("--on cpu a --vs b", None, "do not go together"),
        ("--profile a --vs b", None, "do not go together"),
        (" --vs ".join("a" * 27), None, "26 statements at most"),
    ],
)
def test_what_cannot_be_compared_is_refused(line, cell, error):
    with pytest.raises(UsageError, match=error):
        options.parse(line, cell)


def compare_noisy(difference, seed):
    """As the timer does, on runs with 2% of noise, a drift and an outlier in ten."""
    chance, runs = random.Random(seed), ([], [])
    while len(runs[0]) < 32 and not all(map(uncertainty.has_settled, runs)):
        for times, true in zip(runs, (1 + difference, 1), strict=True):
            outlier = chance.uniform(1, 3) if chance.random() < 0.1 else 1
            times.append(true * chance.gauss(1, 0.02) * outlier * 1.005 ** len(times))
    return uncertainty.ratio(*runs)


def test_through_noise_five_percent_is_found_and_nothing_is_not():
    slower = [compare_noisy(0.05, seed) for seed in range(100)]
    same = [compare_noisy(0, seed) for seed in range(100)]

    assert sum(ratio.tells_apart for ratio in slower) >= 75
    assert sum(ratio.low < 1.05 < ratio.high for ratio in slower) >= 97
    assert sum(ratio.tells_apart for ratio in same) <= 1
