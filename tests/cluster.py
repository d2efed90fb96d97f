"""Test hosts on one machine: a head node and two compute nodes that talk over TCP.

Each is a set of namespaces with its own name, boot id, monotonic clock and /dev/shm. The namespaces
have no names and no route out. They last as long as a process that reads a pipe from pytest, so
they go away however pytest ends, and take the nodes' processes with them.
"""

import shlex
import subprocess
import uuid
from contextlib import contextmanager
from pathlib import Path

from support import TESTS, mpi_tool, run

FAKETIME = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
HEAD = "head"
NODES = ("node1", "node2")
ADDRESSES = {name: f"10.77.0.{index + 1}" for index, name in enumerate((HEAD, *NODES))}
NAMESPACES = ["--net", "--uts", "--ipc", "--mount"]


class Unavailable(Exception):
    """This user or kernel cannot make the namespaces."""


class Cluster:
    """The hosts share all files but /dev/shm and `local`, which is empty on each at first."""

    nodes = NODES

    def __init__(self, product, scratch):
        self.product = product
        self.scratch = scratch
        self.local = scratch / "local"
        self.launcher = scratch / "launcher"
        self.no_disconnect = scratch / "no_disconnect.so"
        self.holders = {}
        self.entries = {}

    def start(self):
        self.local.mkdir()
        run(["cc", "-shared", "-fPIC", TESTS / "hosts/no_disconnect.c", "-o", self.no_disconnect])
        names = "".join(f"{address} {name}\n" for name, address in ADDRESSES.items())
        (self.scratch / "hosts").write_text(f"127.0.0.1 localhost\n{names}")
        for index, name in enumerate(ADDRESSES):
            self._start_host(name, uptime_s=1000 * index)
        self._connect()
        cases = "".join(f"{node}) enter='{shlex.join(self.entries[node])}';;\n" for node in NODES)
        self.launcher.write_text(
            "#!/bin/sh\n# Stands in for ssh.\n"
            'while [ "${1#-}" != "$1" ]; do shift; done\n'
            f"case $1 in\n{cases}*) exit 255;;\nesac\n"
            'shift\nexec $enter sh -c "$*"\n'
        )
        self.launcher.chmod(0o755)

    def stop(self):
        for holder in self.holders.values():
            holder.communicate()

    def _start_host(self, name, uptime_s):
        boot_id = self.scratch / f"{name}.boot_id"
        boot_id.write_text(f"{uuid.uuid4()}\n")
        setup = [
            ["hostname", name],
            ["mount", "--bind", boot_id, "/proc/sys/kernel/random/boot_id"],
            ["mount", "--bind", self.scratch / "hosts", "/etc/hosts"],
            ["mount", "-t", "tmpfs", "shm", "/dev/shm"],
            ["mount", "-t", "tmpfs", "local", self.local],
            ["ip", "link", "set", "lo", "up"],
        ]
        script = " && ".join(shlex.join(map(str, step)) for step in setup) + " && echo && exec cat"
        # The head keeps the machine's processes in view, or it could not enter the nodes.
        own = [] if name == HEAD else ["--pid", "--mount-proc", "--time", f"--monotonic={uptime_s}"]
        # A node's first process is a shell, which reaps the orphans of a killed job.
        words = ["unshare", *NAMESPACES, *own, "--fork", "sh", "-c", 'sh -c "$0"; true', script]
        pipe = subprocess.PIPE
        holder = subprocess.Popen(words, stdin=pipe, stdout=pipe, stderr=pipe, text=True)
        if not holder.stdout.readline():
            raise Unavailable(holder.communicate()[1].strip())
        self.holders[name] = holder
        first = Path(f"/proc/{holder.pid}/task/{holder.pid}/children").read_text().strip()
        spaces = NAMESPACES if name == HEAD else [*NAMESPACES, "--pid", "--time"]
        self.entries[name] = ["nsenter", f"--target={first}", *spaces]

    def _connect(self):
        def ip(host, words):
            self.run(host, ["ip", *words.split()])

        ip(HEAD, "link add name eth0 up type bridge")
        for node in NODES:
            there = self.holders[node].pid
            ip(HEAD, f"link add name {node} up master eth0 type veth peer name eth0 netns {there}")
            ip(node, "link set eth0 up")
        for name, address in ADDRESSES.items():
            ip(name, f"address add {address}/24 dev eth0")

    def command(self, host, command, cwd=None):
        """The words that run a command on a host."""
        return [*self.entries[host], "env", f"--chdir={cwd or self.scratch}", *map(str, command)]

    def run(self, host, command, *, cwd=None, **options):
        return run(self.command(host, command, cwd), **options)

    def job(self, command, *, ranks_per_node=1, clocks=None, settings=None, cwd=None, **options):
        """The words that launch a job from the head, with ranks numbered node by node.

        `clocks` gives nodes a setting of libfaketime, such as "-0.02 x1.0001", for the wall clock
        and the monotonic one. The other options are those of Product.rank_command.
        """
        variables = {
            "HYDRA_LAUNCHER": "ssh",
            "HYDRA_LAUNCHER_EXEC": self.launcher,
            "UCX_TLS": "tcp,self",
            "OMPI_MCA_plm_rsh_agent": self.launcher,
            "OMPI_MCA_plm_rsh_no_tree_spawn": 1,
            "PRTE_MCA_plm_ssh_agent": self.launcher,
            "OMPI_MCA_pml": "ob1",
            "OMPI_MCA_btl": "tcp,self",
            "OMPI_MCA_hwloc_base_binding_policy": "none",
            "PRTE_MCA_hwloc_default_binding_policy": "none",
        }
        cases = ""
        for node in NODES:
            # All hosts share the cycle counter, which would leave nothing to synchronise.
            own = {"TLOG_CLOCK": "monotonic", **(settings or {})}
            preloads = f"$LD_PRELOAD:{self.no_disconnect}"
            if node in (clocks or {}):
                own |= {"FAKETIME": clocks[node], "FAKETIME_DONT_FAKE_MONOTONIC": 0}
                preloads += f":{FAKETIME}"
            preload = ["sh", "-c", f'LD_PRELOAD="{preloads}" exec "$@"', "sh"]
            rank = self.product.rank_command([*preload, *command], settings=own, **options)
            cases += f"{node}) exec {shlex.join(map(str, rank))};; "
        environment = [f"{key}={value}" for key, value in variables.items()]
        slots = ",".join(f"{node}:{ranks_per_node}" for node in NODES)
        launch = [mpi_tool("mpiexec"), "-host", slots, "-n", ranks_per_node * len(NODES)]
        script = f"case $(uname -n) in {cases}esac"
        return self.command(HEAD, [*environment, *launch, "sh", "-c", script], cwd)

    def mpiexec(self, command, *, check=True, timeout=60, **options):
        return run(self.job(command, **options), check=check, timeout=timeout)

    def trace(self, folder, command, *, settings=None, **options):
        return self.mpiexec(command, settings={"TLOG_DIR": folder, **(settings or {})}, **options)

    @contextmanager
    def slow_link(self, rate):
        """Limits what each node sends to a rate such as "1gbit"."""
        bucket = ["tbf", "rate", rate, "burst", "8kb", "latency", "100ms"]
        for node in NODES:
            self.run(node, ["tc", "qdisc", "add", "dev", "eth0", "root", *bucket])
        try:
            yield
        finally:
            for node in NODES:
                self.run(node, ["tc", "qdisc", "delete", "dev", "eth0", "root"])
