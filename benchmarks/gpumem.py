"""What %gpumem's walk costs: python -m benchmarks.gpumem

In IPython, with real tensors on the CPU. Each case is one variable, with a tensor at its far end.
"""

import time

from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from benchmarks.figures import spread
from jupyterlab_gpu.magics.gpumem import survey

ROUNDS = 5
SET_UP = """
import functools, torch
class Point:
    def __init__(self, x): self.x = x
def trained(layers):
    model = torch.nn.Sequential(*(torch.nn.Linear(4, 4) for _ in range(layers)))
    optimizer = torch.optim.Adam(model.parameters())
    model(torch.ones(4)).sum().backward()
    optimizer.step()
    return [model, optimizer, model(torch.ones(4)).sum()]
"""
CASES = {
    "a million ints": "list(range(10**6))",
    "a million small tuples": "[(i, str(i)) for i in range(10**6)]",
    "a million small dicts": "[{'id': i, 'score': i / 2} for i in range(10**6)]",
    "a million references to one tensor": "[torch.ones(1)] * 10**6",
    "a million small lists": "[[i, i] for i in range(10**6)]",
    "a million instances": "[Point(i) for i in range(10**6)]",
    "lists nested 100,000 deep": "functools.reduce(lambda a, _: [a], range(10**5), [])",
    "100,000 tensors": "[torch.ones(1) for _ in range(10**5)]",
    "1,000 layers, with Adam and an autograd graph": "trained(1000)",
}

if __name__ == "__main__":
    shell = InteractiveShell(config=Config(HistoryManager={"enabled": False}))
    shell.run_cell(SET_UP).raise_error()
    for name, code in CASES.items():
        shell.run_cell(f"data = {code}; data.append(torch.ones(1))").raise_error()
        times = []
        for _ in range(ROUNDS):
            began = time.perf_counter()
            found = survey.take(shell)
            times.append(time.perf_counter() - began)
            assert [root.name for root in found.roots] == ["data"]
        print(f"{name}: {spread(times)}")
