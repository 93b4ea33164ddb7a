"""All that differs by scheduler: its own commands, by which the checks see what gpunb has done."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Dialect:
    version: str  # a command
    version_pattern: str  # for the version in what that prints
    show: str  # a command that gives the details of the job whose id follows
    over: str  # a pattern for those details once the job has ended, or has been forgotten
    cancel: str
    hold: str  # the option that submits a job on hold
    id_variable: str
    #: A job script's lines for its name, its time in minutes, and its two output files.
    directives: str
    #: For each resource, a pattern for the job's details. `check_contract.as_shown` has the fields.
    shown: dict[str, str]
    #: Whether it lets such a job wait without saying that it can never start. gpunb then warns.
    queues_what_fits_no_node: bool = False


DIALECTS = {
    "slurm": Dialect(
        version="sinfo --version",
        version_pattern=r"slurm\S* (\S+)",
        show="scontrol show job",
        over=r"JobState=(CANCELLED|COMPLETED|FAILED|TIMEOUT)|Invalid job id",
        cancel="scancel",
        hold="--hold",
        id_variable="SLURM_JOB_ID",
        directives="#SBATCH -J {name} -t {minutes}\n#SBATCH -o {output} -e {errors}",
        shown={
            "gpus": r"TresPerNode=\S*gpu\S*[:=]{gpus}\b",
            "cpus": r"CPUs/Task={cpus}\b",
            "mem": r"MinMemoryNode=({mebibytes}M|{gibibytes}G)",
            "time": r"TimeLimit=00:{minutes:02}:00",
            "partition": r"Partition={partition}\s",
            "account": r"Account={account}\s",
            "qos": r"QOS={qos}\s",
        },
    ),
    "pbs": Dialect(
        version="qstat --version",
        version_pattern=r"pbs_version = (\S+)",
        show="qstat -f -w",
        over=r"job_state = F|Job has finished|Unknown Job Id",
        cancel="qdel",
        hold="-h",
        id_variable="PBS_JOBID",
        directives="#PBS -N {name} -l walltime=00:{minutes}:00\n#PBS -o {output} -e {errors}",
        shown={
            "gpus": r"Resource_List.select = \S*ngpus={gpus}\b",
            "cpus": r"Resource_List.select = \S*ncpus={cpus}\b",
            "mem": r"Resource_List.select = \S*mem=({mebibytes}mb|{gibibytes}gb)",
            "time": r"Resource_List.walltime = 00:{minutes:02}:00",
            # A routing queue passes its jobs on.
            "partition": r"queue = {partition}\s|PBS_O_QUEUE={partition}\b",
            "account": r"(Account_Name|project) = {account}\s",
        },
    ),
    "lsf": Dialect(
        version="lsid",
        version_pattern=r"(.*\d+\.\d+[^,\n]*)",
        show="bjobs -UF",
        over=r"Status <(DONE|EXIT)>|is not found",
        cancel="bkill",
        hold="-H",
        id_variable="LSB_JOBID",
        directives="#BSUB -J {name} -W {minutes}\n#BSUB -o {output} -e {errors}",
        shown={
            "gpus": r"num={gpus}\b|ngpus\w*={gpus}\b",
            "cpus": r"\b{cpus} (Processors|Task\(s\))",
            "mem": r"rusage\[[^]]*\bmem=",  # in the site's unit, and perhaps for each core
            "time": r"RUNLIMIT\s[^.]*\b{minutes}\.0 min",
            "partition": r"Queue <{partition}>",
            "account": r"Project <{account}>",
        },
        queues_what_fits_no_node=True,
    ),
}
