"""Real frameworks start a worker for each device, here two CPU ones, as they do outside a job."""

import pytest

pytestmark = [pytest.mark.thorough, pytest.mark.long, pytest.mark.timeout(600)]

MODEL = """
import lightning, torch

class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(1, 1)

    def training_step(self, batch):
        workers = torch.ones(1)
        torch.distributed.all_reduce(workers)
        with open("workers", "a") as file:
            print(self.trainer.world_size, int(workers), file=file)
        return self.layer(batch).sum()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)

def train(strategy):
    quiet = dict(logger=False, enable_checkpointing=False, enable_progress_bar=False)
    wanted = dict(accelerator="cpu", devices=2, strategy=strategy, max_steps=1)
    trainer = lightning.Trainer(**wanted, **quiet)
    trainer.fit(Model(), torch.utils.data.DataLoader(torch.ones(4, 1)))
"""
ACCELERATE = """
import accelerate, os, torch
accelerator = accelerate.Accelerator(cpu=True)
with open("workers", "a") as file:
    print(accelerator.num_processes, int(accelerator.reduce(torch.ones(1), "sum")), file=file)
accelerator.wait_for_everyone()
os._exit(0)  # gloo's threads sometimes abort a Python that is shutting down
"""
TWO_WORKERS = "2 2\n2 2\n"


@pytest.fixture
def job(rig, lightning):
    rig.write("alice", "model.py", MODEL)
    rig.write("alice", "train.py", "import model; model.train('ddp')\n")
    rig.write("alice", "accelerated.py", ACCELERATE)
    return ("login", "-G", "2", "-c", "2", "--mem", "6G", "--venv", lightning)


@pytest.mark.parametrize("launch", ["sbatch", "srun"])
def test_lightning_trains_on_both_devices_in_a_batch_job(rig, job, launch):
    done = rig.gpunb("submit", *job, "--launch", launch, "--wait", "--", "python", "train.py")

    assert (done.status, (rig.home() / "workers").read_text()) == (0, TWO_WORKERS)


@pytest.mark.parametrize("launch", ["sbatch", "srun"])
def test_lightning_trains_on_both_devices_in_a_cell(rig, job, launch):
    jupyter = rig.jupyter(rig.connect(*job, "--launch", launch))

    jupyter.run("import model; model.train('ddp_notebook')")

    assert (rig.home() / "workers").read_text() == TWO_WORKERS


def test_torchrun_and_accelerate_start_both_workers_where_srun_speaks_pmi(rig, job):
    request = (*job, "--launch", "srun", "--scheduler-arg=--mpi=pmi2", "--wait")
    torchrun = ("torchrun", "--standalone", "--nproc-per-node=2")

    done = rig.gpunb("submit", *request, "--", *torchrun, "accelerated.py")

    assert (done.status, (rig.home() / "workers").read_text()) == (0, TWO_WORKERS)
