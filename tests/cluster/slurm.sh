# shellcheck shell=bash
# Sourced by `cluster`: Slurm's settings, its accounting database and its daemons.

NEWER_SLURM=$SOFTWARE/slurm2411

make_slurm_config() {
    local etc=$STATE/site/etc file
    for file in slurm.conf gres.conf cgroup.conf slurmdbd.conf mariadb.cnf; do
        render $file >"$etc/slurm/$file"
    done
    if is_variant slurm-24.11; then
        echo "PluginDir=$NEWER_SLURM/plugins" | tee -a "$etc/slurm/slurmdbd.conf" >>"$etc/slurm/slurm.conf"
    fi
    chmod 600 "$etc/slurm/slurmdbd.conf"
    {
        [[ ${RIG_SCHED:-fast} == stock ]] ||
            printf '%s\n' SchedulerParameters=batch_sched_delay=0,sched_interval=1,bf_interval=2 KillWait=10
        is_variant no-accounting ||
            printf 'AccountingStorage%s\n' Type=accounting_storage/slurmdbd Host=login \
                Enforce=associations,limits,qos,safe TRES=gres/gpu
    } >>"$etc/slurm/slurm.conf"
    (umask 077; head -c 128 /dev/urandom >"$etc/munge/munge.key")
}

# While a machine boots. The login node reports the settings of the nodes that most jobs get.
configure_slurm_machine() {
    local command
    if is_variant slurm-24.11; then
        for command in "${SLURM_COMMANDS[@]}" slurmctld slurmdbd slurmd; do
            ln -sf "$NEWER_SLURM/commands/$command" /run/schedulers/bin
        done
        mount --bind "$NEWER_SLURM/commands/slurmstepd" /usr/sbin/slurmstepd # slurmd knows this path
    fi
    if has_cgroups "${1/login/besso}"; then
        printf '%s\n' ProctrackType=proctrack/cgroup TaskPlugin=task/cgroup JobAcctGatherType=jobacct_gather/cgroup
    else
        printf '%s\n' ProctrackType=proctrack/linuxproc TaskPlugin=task/none JobAcctGatherType=jobacct_gather/linux
    fi >/run/slurm-machine.conf
}

# ---------------------------------------------------------------- the database

# Making the tables and accounts is slow, so each cluster starts from a copy. Its name changes with
# whatever it was made from.
database_template() { # [slurm-24.11]
    echo "$SOFTWARE/database/$({ "${1:+$NEWER_SLURM/commands/}slurmd" -V; mariadbd -V; cat "$CONF"/{accounts,mariadb.cnf}; } | cksum | tr ' ' -).tar"
}

install_database() { RIG_NAME=-database one_at_a_time "$SELF" _database "$@"; }

make_database() {
    local template words
    template=$(database_template "$@")
    [[ ! -f $template ]] || return 0
    down
    prepare "$@"
    boot login
    start_munge login
    on login mkdir /run/mysqld
    on login mariadb-install-db --defaults-file=/etc/slurm/mariadb.cnf --skip-test-db \
        --auth-root-authentication-method=normal >"$STATE/log/mariadb.install" 2>&1
    start_database
    on login slurmctld # which registers the cluster, and gres/gpu
    wait_for 60 "the cluster to register" on login sh -c 'sacctmgr -n show tres | grep -q gpu'
    while read -ra words; do on login sacctmgr -iQ "${words[@]}" </dev/null >/dev/null; done <"$CONF/accounts"
    on login mariadb-admin --no-defaults shutdown
    wait_for 30 "MariaDB to stop" on login sh -c '! pgrep -x mariadbd'
    mkdir -p "$SOFTWARE/database"
    on login tar -C /run -c mysqld/data >"$template.part"
    mv "$template.part" "$template"
    trap - EXIT
    down
}

start_database() {
    on login setsid -f mariadbd --defaults-file=/etc/slurm/mariadb.cnf </dev/null >"$STATE/log/mariadb" 2>&1
    wait_for 60 MariaDB on login mariadb-admin --no-defaults ping
    on login slurmdbd
    wait_for 60 slurmdbd listens 6819
}

# ---------------------------------------------------------------- the daemons

listens() { on login ss -Hltn sport = "$1" | grep -q .; }

start_munge() { on "$1" munged --force --log-file "$STATE/log/munge.$1" --seed-file /run/munge/seed; }

slurm_ready() { [[ $(on login sinfo -h -N -t idle -o %N | sort -u | wc -l) == "${#NODES[@]}" ]]; }

start_slurm() {
    local machine
    for machine in login "${NODES[@]}"; do start_munge "$machine"; done
    if ! is_variant no-accounting; then
        on login tar -C /run -x <"$(database_template "$(grep ^slurm- "$STATE/variants")")"
        start_database
    fi
    on login slurmctld
    wait_for 60 slurmctld listens 6817
    for machine in "${NODES[@]}"; do in_cgroups "$machine" slurmd; done
    wait_for 60 "Slurm nodes" slurm_ready
}
