"""The steps from a plan to a job: looking for an equal session, preparing, and submitting."""

import os
import secrets
from dataclasses import replace

from ...record import files
from ...record.contents import FORMAT, Description, id_prefix, to_json
from ...record.snapshot import Record
from .. import shell
from ..errors import Failure
from ..remote import payload
from ..remote.login_node import LoginNode
from ..remote.survey import Survey
from ..schedulers.asking import Command
from ..schedulers.plain.cards import idlest
from ..sessions.find import all_sessions, with_all_jobs
from ..sessions.session import Session
from ..sites.request import Request
from . import credentials
from .free_gpus import read_cards
from .output_folder import missing_folder_warning, missing_output_folder
from .plan import Plan
from .revision import revision_of

#: A job that starts with nobody attached ends after this long, unless somebody has come.
UNATTENDED_SECONDS = 30 * 60


def new_session_id(request: Request) -> str:
    """An id that is safe as a folder, in a URL and in a job name, whatever the session's name."""
    label = request.name or request.profile or request.site.rpartition("@")[2].partition(".")[0]
    return id_prefix(label) + secrets.token_hex(2)


def live_sessions(node: LoginNode) -> list[Session]:
    """Latest first."""
    return [each for each in all_sessions(node) if each.record.is_readable and each.is_live][::-1]


def find_equal(node: LoginNode, plan: Plan, live: list[Session]) -> Session | None:
    """The first of those that has the same request, or else that had it before a renewal."""
    fingerprint = plan.request.fingerprint()
    equal = (each for each in live if each.record.description.fingerprint == fingerprint)
    renewed = (
        each
        for each in live
        for job in with_all_jobs(node, each).all_jobs
        if job.record.number == 1 and job.record.description.fingerprint == fingerprint
    )
    return next(equal, None) or next(renewed, None)


def prepare(node: LoginNode, plan: Plan) -> Plan:
    """Does everything that can fail before a GPU is taken. On a plain server, picks the cards."""
    request = plan.request
    if request.check_forwarding and not request.work:
        check_forwarding(node)
    node.ensure_payload()
    if folder := missing_output_folder(node, plan.scheduler, request):
        warning = missing_folder_warning(folder, plan.scheduler)
        request = replace(request, warnings=(*request.warnings, warning))
        plan = replace(plan, request=request, missing_folder=folder)
    gpus = request.resources.gpus
    if plan.scheduler.has_queue or not (gpus and gpus.number):
        return plan
    picked = idlest(read_cards(node, request.python), gpus)
    warnings = (*request.warnings, *filter(None, (card.warning for card in picked)))
    devices = ",".join(card.device for card in picked)
    return replace(plan, request=replace(request, warnings=warnings), picked=devices)


def check_forwarding(node: LoginNode) -> None:
    if refusal := node.connection.forwarding_refusal():
        raise Failure(
            f"{node.login.host} forbids port forwarding, so Jupyter could not be reached.",
            evidence=refusal,
            advice="That is the site's policy: ask it which login node allows 'ssh -L', or how "
            "it wants notebooks reached. If it allows forwarding to its nodes alone, set "
            "check_forwarding = false for the site. No job was submitted.",
        )


def submit(node: LoginNode, plan: Plan, session_id: str, new: bool) -> Record | None:
    """Writes the session's folder, and launches its job.

    None if another client has just taken the id or, unless `new`, started an equal session.
    """
    twin_mark = None if new else files.request_mark(plan.request.fingerprint())
    contents = first_files(plan, describe(plan, session_id, node.survey), credentials.new_token())
    command = launch_command(plan, session_id)
    return node.create(session_id, contents, twin_mark, command, plan.scheduler.unset_variables)


def first_files(plan: Plan, description: Description, token: str) -> dict[str, bytes]:
    """What a job's folder holds as it is submitted."""
    marks = [files.request_mark(description.fingerprint)]
    if plan.request.copy:
        marks.append(files.copy_mark(plan.request.copy.name))
    texts = {
        files.DESCRIPTION: to_json(description),
        files.TOKEN: token,
        files.KEY: credentials.new_key(),
        **dict.fromkeys([files.LOG, files.LAUNCHER_LOG, *marks], ""),
        **plan.scripts(description.id),
    }
    return {name: shell.encode(text) for name, text in texts.items()}


def launch_command(plan: Plan, record_id: str) -> Command:
    script = plan.scheduler.launch_script(plan.request.launch)
    wrapper = ("bash", payload.script_from_session(script)) if script else ()
    return (*wrapper, *plan.command(record_id))


def describe(plan: Plan, record_id: str, survey: Survey) -> Description:
    request = plan.request
    commit, uncommitted = revision_of(request.project)
    return Description(
        format=FORMAT,
        id=record_id,
        site=request.site,
        profile=request.profile,
        scheduler=plan.scheduler.name,
        request=request.identity(),
        fingerprint=request.fingerprint(),
        summary=request.describe(),
        first_port=request.port,
        idle_timeout=request.idle_timeout,
        cluster=survey.cluster_names[plan.scheduler.name],
        payload=payload.digest(),
        created=survey.now,
        devices=plan.devices,
        missing_folder=plan.missing_folder,
        keep_variables=request.keep_variables * 2**20,
        ssh_host=request.ssh_host,
        sshd=request.sshd,
        built_environment=request.built_environment,
        project_copy=request.copy.root if request.copy else None,
        typed_in=os.getcwd() if request.project and request.work else None,
        commit=commit,
        uncommitted=uncommitted or request.differs_there,
        is_sampled=True,
        nonce=secrets.token_hex(8),
        work=request.work.arguments() if request.work else (),
    ).with_job_name(plan.own_job_name)
