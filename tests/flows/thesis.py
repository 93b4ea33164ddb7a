"""A project on the laptop, which has been approved."""

from tests.flows.ssh_host import start


class Thesis:
    def __init__(self, rig, settings="", user="alice"):
        self.rig, self.here, self.there = rig, rig.home("dev") / "thesis", rig.home(user) / "thesis"
        self.write("gpunb.toml", f'site = "login"\nuser = "{user}"\n{settings}\n')
        assert self.gpunb("trust").status == 0

    def write(self, name, text):
        self.rig.write("dev", f"thesis/{name}", text)

    def start(self, *words, folder="."):
        enter = f'cd thesis/{folder} && exec gpunb "$@"'
        return start(self.rig, "sh", "-c", enter, "-", *words)

    def gpunb(self, *words, folder="."):
        return self.start(*words, folder=folder).finish()
