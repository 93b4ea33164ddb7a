"""What real schedulers printed. A file named described-* is written from a manual instead."""

from pathlib import Path

RECORDED = Path(__file__).with_name("recorded")


def recorded(name):
    return (RECORDED / name).read_text()
