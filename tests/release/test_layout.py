"""Each thing has one home. docs/architecture.md gives the reasons."""

import re
from pathlib import Path

from jupyterlab_gpu.client.schedulers import queueing
from jupyterlab_gpu.job import JOB_TYPES
from jupyterlab_gpu.record import files, variables

ROOT = Path(__file__).parents[2]
PACKAGE = ROOT / "jupyterlab_gpu"
SOURCE = {
    path.relative_to(PACKAGE).as_posix(): path.read_text()
    for path in PACKAGE.rglob("*")
    if path.suffix in (".py", ".sh")
}
SOURCE |= {
    path.relative_to(ROOT).as_posix(): path.read_text() for path in ROOT.glob("src/**/*.ts*")
}
SHELL = {name: text for name, text in SOURCE.items() if name.endswith(".sh")}
CLIENT = {name: text for name, text in SOURCE.items() if name.startswith("client/")}


def files_with(pattern, among=SOURCE):
    return {name for name, text in among.items() if re.search(pattern, text)}


def constants(module):
    return {value for name, value in vars(module).items() if name.isupper() and type(value) is str}


def own_files(name):
    starts = (f"client/schedulers/{name}/", f"job/{name}", f"scripts/{name}/")
    return {file for file in SOURCE if file.startswith(starts)}


def test_only_the_schedulers_own_files_and_the_two_registries_name_a_scheduler():
    """One may name another, as they share commands and imitate each other."""
    strays, of_schedulers = {}, {file for name in JOB_TYPES for file in own_files(name)}
    for scheduler in queueing():
        name, job = scheduler.name, JOB_TYPES[scheduler.name]
        words = [name, scheduler.title, *scheduler.commands, *scheduler.launchers]
        variable_prefix = job.cluster_variable.partition("_")[0]
        naming = files_with(rf"(?i:\b({'|'.join(words)}))|\b{variable_prefix}_")
        strays[name] = naming - of_schedulers

    registries = {"client/schedulers/__init__.py", "job/__init__.py"}
    assert strays == dict.fromkeys(JOB_TYPES, registries)


def test_no_scheduler_imports_another():
    for name in JOB_TYPES:
        importing = files_with(rf"(?m)^\s*from [\w.]*\.( import )?{name}")
        assert importing - own_files(name) == {"job/__init__.py"}


def test_one_table_lists_every_variable_and_python_that_can_import_it_does():
    others = {name: text for name, text in SOURCE.items() if name != "record/variables.py"}
    spelt = {found for text in others.values() for found in re.findall(r"_?GPUNB_[A-Z_]+", text)}

    assert spelt <= constants(variables)
    assert {name.partition("/")[0] for name in files_with("GPUNB_", others)} == {"hooks", "scripts"}


def test_the_files_that_scripts_and_hooks_spell_out_are_the_records():
    in_shell = r"\$GPUNB_SESSION_DIR\"?/\.?([a-z][\w.]*)|\b(\w+\.json)\b|\b(launcher\.(?!sh)\w+)"
    in_hooks = r"(?:join\(folder|SESSION_DIR\"\]), \"([\w.]+)\""
    spelt = {"".join(found) for text in SHELL.values() for found in re.findall(in_shell, text)}
    hooks = SOURCE["hooks/server_config.py"] + SOURCE["hooks/sidebar.py"]
    spelt |= set(re.findall(in_hooks, hooks))

    assert {files.TOKEN, files.STARTED, files.WARNINGS} <= spelt
    assert spelt - constants(files) == {"adding", "answer"}  # install's and doctor's own folders


def test_no_python_outside_the_record_spells_out_its_json_files():
    names = [name for name in constants(files) if name.endswith(".json")]

    assert files_with('"({})"'.format("|".join(names))) == {"record/files.py"}


def test_no_shell_script_searches_json():
    assert not files_with(r"\b(grep|sed|awk)\b.*(\.json|\"format\")", SHELL)


def test_only_the_cli_handles_signals_or_touches_the_terminal():
    terminal = (
        r"signal\.signal|KeyboardInterrupt|sys\.std|isatty|getpass\.getpass|\bprint\(|/dev/tty"
    )

    assert {name.split("/")[1] for name in files_with(terminal, CLIENT)} == {"cli"}


def test_only_remote_reads_the_login_nodes_raw_replies():
    raw = r"node(\(\))?\.(call|run)\(|\bReply\b"

    assert {name.rpartition("/")[0] for name in files_with(raw, CLIENT)} == {"client/remote"}


def test_the_client_starts_threads_only_where_their_errors_are_reported():
    assert files_with(r"Thread\(|Executor", CLIENT) == {"client/threads.py"}
