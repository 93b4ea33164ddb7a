"""The `gpunb` command: its list of verbs, and the one place where errors are reported."""

import importlib
import threading
import traceback
from functools import partial

import click

from ... import __version__
from ...wire import open_files
from ..cancellation import Cancelled, LeftRunning
from ..errors import BAD_INPUT, CANCELLED, Failure, suggest
from .invocation import Invocation

#: Each verb's line of help, under its task. The verb itself is the `command` in verbs/<verb>.py.
VERBS_BY_TASK = {
    "Start a notebook session, return to it, and end it": {
        "connect": "Get a GPU node, start Jupyter there, and open it here.",
        "open": "Show a session in your browser again.",
        "attach": "The same, and keep it connected from this terminal.",
        "renew": "Continue in a new job, for more time or other GPUs.",
        "detach": "Disconnect this computer, and leave the job running.",
        "stop": "End a session and give its GPUs back.",
    },
    "Work inside the job": {
        "shell": "Open a terminal there, or run one command.",
        "code": "Open VS Code, or another editor, there.",
        "forward": "Reach one of its ports, such as TensorBoard's.",
        "url": "Print Jupyter's address, for VS Code and other clients.",
        "ssh-config": "Make 'ssh NAME.gpunb' lead into a job.",
    },
    "Run a batch job or a project (a folder with a gpunb.toml)": {
        "submit": "Run a command, a notebook or a job script as a batch job.",
        "push": "Send the project's changed files to the cluster.",
        "pull": "Bring back the files that have changed there.",
        "trust": "Show the project's gpunb.toml, and approve it.",
    },
    "See what is happening": {
        "list": "Show your sessions and batch jobs.",
        "logs": "Print a job's log, or its notebooks' output.",
        "report": "Show how a job used its GPUs, cores, RAM and time.",
        "gpus": "Show a cluster's GPUs, and how many are free.",
    },
    "Set up": {
        "init": "Look at a cluster, and save it as a site with a short name.",
        "sites": "Show the sites that gpunb knows, or add a published one.",
        "install": "Install JupyterLab for yourself on a cluster.",
        "doctor": "Check that gpunb can work on a cluster, without taking a GPU.",
        "completion": "Print the script for Tab completion in your shell.",
    },
}
VERBS = [verb for verbs in VERBS_BY_TASK.values() for verb in verbs]

#: Verbs that only ssh runs.
_HIDDEN_VERBS = ("ssh-proxy", "ssh-attach")

#: What other programs call these verbs, to suggest ours for a word that is not one.
_OTHER_NAMES = {
    "connect": ("start", "new", "up", "launch", "lab", "notebook", "jupyter", "create"),
    "attach": ("reconnect", "resume", "join"),
    "open": ("show", "browse", "login"),
    "detach": ("disconnect", "leave", "close"),
    "forward": ("tunnel", "port", "ports", "proxy", "expose"),
    "renew": ("extend", "prolong", "continue", "restart", "move", "resize"),
    "shell": ("ssh", "exec", "sh", "bash", "terminal", "console"),
    "code": ("edit", "editor", "vscode"),
    "submit": ("run", "batch"),
    "push": ("sync", "upload", "send", "put"),
    "pull": ("download", "fetch", "get"),
    "list": ("ls", "ps", "status", "jobs", "queue", "sessions"),
    "stop": ("kill", "cancel", "end", "down", "rm", "delete", "quit", "release", "shutdown"),
    "logs": ("tail", "output"),
    "report": ("stats", "usage", "efficiency", "summary"),
    "trust": ("approve", "allow"),
    "sites": ("clusters", "hosts", "profiles"),
    "gpus": ("free", "avail", "nodes"),
    "init": ("setup", "config", "configure", "add"),
    "doctor": ("check", "test", "diagnose"),
}


class Verbs(click.Group):
    """The group of verbs. It imports one only to run it, which keeps --help quick."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(VERBS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in VERBS and ctx.resilient_parsing:
            return None
        if cmd_name not in (*VERBS, *_HIDDEN_VERBS):
            ctx.fail(f"There is no command '{cmd_name}'. {_did_you_mean(cmd_name)}")
        module = importlib.import_module(f".verbs.{cmd_name.replace('-', '_')}", __package__)
        command: click.Command = module.command
        return command

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Lists the verbs by task. The two options are in the usage line."""
        width = max(map(len, VERBS))
        for task, verbs in VERBS_BY_TASK.items():
            with formatter.section(task):
                formatter.write_dl([(verb.ljust(width), line) for verb, line in verbs.items()])


def _did_you_mean(word: str) -> str:
    from ..state.projects import sites_here

    if word in ("help", "version"):
        return f"Did you mean 'gpunb --{word}'?"
    if "@" in word or word in sites_here():
        return f"Did you mean 'gpunb connect {word}'?"
    meant = (verb for verb, names in _OTHER_NAMES.items() if word.lower() in names)
    return suggest(next(meant, word), VERBS)


@click.group(
    cls=Verbs,
    options_metavar="[-h | --help] [--version]",
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, message="gpunb %(version)s")
def gpunb() -> None:
    """One command from a laptop to JupyterLab on a cluster GPU.

    \b
    To begin:
      gpunb connect local                  # try it on this computer
      gpunb connect me@login.example.org   # on any cluster that ssh reaches
      gpunb connect --help                 # each command has examples
    """


def main() -> int:
    """Runs the command line, reports any error, and returns the exit status."""
    open_files.raise_limit()  # before ssh starts, which inherits it
    invocation = Invocation()
    threading.excepthook = partial(_report_thread_error, invocation)
    try:
        return int(gpunb.main(prog_name="gpunb", standalone_mode=False, obj=invocation) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return BAD_INPUT
    except click.UsageError as error:
        usage = f"See '{error.ctx.command_path if error.ctx else 'gpunb'} --help'."
        failure = Failure(error.format_message(), advice=usage, status=BAD_INPUT)
    except LeftRunning:
        return 0
    except (Cancelled, KeyboardInterrupt, click.Abort):
        return CANCELLED
    except Exception as error:
        if invocation.verbose:
            traceback.print_exc()
        failure = error if isinstance(error, Failure) else _bug(error)
    invocation.view.fail(failure)
    return failure.status


def _report_thread_error(invocation: Invocation, thread: threading.ExceptHookArgs) -> None:
    """Warns of a bug on another thread. The command goes on, as its session may be unharmed."""
    from ..events import Notice

    if invocation.verbose:
        traceback.print_exception(thread.exc_value)
    if not threading.main_thread().is_alive():
        return  # Python is exiting, and will no longer let a thread start another
    bug = _bug(thread.exc_value)
    invocation.view.show(Notice(f"{bug.what}\n    {bug.evidence}\n{bug.advice}", warning=True))


def _bug(error: BaseException | None) -> Failure:
    return Failure(
        "gpunb met an error that it does not expect.",
        evidence=f"{type(error).__name__}: {error}",
        advice="Run it again with -v, and report what that prints. 'gpunb list' shows any session.",
    )
