"""Variables go from a real kernel to the next, through a session's real server."""

TRAINING = """
import random, numpy as np, torch, xml.dom.minidom
from torch import nn
random.seed(1); np.random.seed(2); torch.manual_seed(3)

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(8, 32), nn.Dropout(0.3), nn.Linear(32, 1))
    def forward(self, x):
        return self.layers(x) * scale

def train(steps):
    losses = []
    for _ in range(steps):
        x = torch.randn(16, 8) + random.random() + np.random.rand()
        loss = (model(x) - x.sum(1, keepdim=True)).square().mean()
        loss.backward()
        if scheduler.last_epoch % 2:
            optimizer.step()
            optimizer.zero_grad()
        scheduler.step()
        losses.append(loss.item())
    return losses

scale, model = 2, Net()
optimizer = torch.optim.Adam(model.parameters(), 0.01)
scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: 0.9 ** step)
log = open("log.txt", "w")
train(5)
"""


def test_training_goes_on_with_the_losses_of_an_unbroken_run(jobs):
    notebook = jobs.open()
    notebook.run(TRAINING)
    jobs.save()
    saved = {path: path.read_bytes() for path in jobs.files()}
    unbroken = notebook.evaluate("train(10)")
    jobs.shut_down()
    for path, content in saved.items():
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content)

    notebook = jobs.open(notebook.path)
    first = notebook.run("losses = train(10)")

    assert notebook.evaluate("losses") == unbroken
    assert first.count == 1
    assert first.text == (
        "gpunb: 11 variables came back from the last job: "
        "random, np, torch, xml, nn, Net, train, scale, model, optimizer, scheduler.\n"
        "Left out: log (an open file).\n"
    )
    assert notebook.evaluate("xml.dom.minidom.__name__, len(In), Out") == ("xml.dom.minidom", 4, {})
    assert jobs.files() == []
