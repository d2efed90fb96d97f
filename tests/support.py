"""Builds MPI programs and runs them under an installed tlog."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

TESTS = Path(__file__).resolve().parent
SOURCE = TESTS.parent
TIME_LIMIT_S = 120


def mpi_tool(name):
    """The tool of the MPI under test; MPICC, MPICXX, MPIFORT and MPIEXEC choose another."""
    return os.environ.get(name.upper()) or shutil.which(f"{name}.mpich") or name


def run(command, *, check=True, env=None, timeout=TIME_LIMIT_S, **options):
    """Runs a command to its end. Past the limit it gets SIGTERM, so mpiexec ends its ranks."""
    words = ["timeout", "--kill-after=10", str(timeout), *map(str, command)]
    environment = {**os.environ, **{key: str(value) for key, value in (env or {}).items()}}
    done = subprocess.run(
        words,
        env=environment,
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
        **options,
    )
    if check:
        assert done.returncode == 0, f"{words} gave {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done


def skip_if_kernel_forbids_samples(folder):
    """Any other reason for a lack of samples is a fault."""
    if b"CONFIG_POSIX_CPU_TIMERS_TASK_WORK" in (folder / "traces.def").read_bytes():
        import pytest  # The suites use this file without it.

        pytest.skip("this kernel's timers could interrupt system calls")


class Product:
    def __init__(self, prefix, scratch):
        self.prefix = prefix
        self.tlog = prefix / "bin" / "tlog"
        self.library = prefix / "lib" / "libtlog.so"
        self.scratch = scratch
        self.built = {}
        self.yielder = scratch / "yield_when_idle.so"
        run(["cc", "-O2", "-shared", "-fPIC", TESTS / "yield_when_idle.c", "-o", self.yielder])

    def build(self, source, *flags, link_tlog=False):
        """Compiles a C, C++ or Fortran file, named from the top of the source tree, once."""
        key = (str(source), flags, link_tlog)
        if key not in self.built:
            path = SOURCE / source
            compiler = {".c": "mpicc", ".cpp": "mpicxx"}.get(path.suffix, "mpifort")
            program = self.scratch / str(len(self.built)) / path.stem
            program.parent.mkdir(exist_ok=True)
            lib = self.prefix / "lib"
            tlog = [f"-I{self.prefix}/include", f"-L{lib}", f"-Wl,-rpath,{lib}", "-ltlog"]
            command = [mpi_tool(compiler), "-g", "-O1", "-pthread", path, "-o", program, *flags]
            run([*command, *(tlog if link_tlog else []), "-lm"], cwd=program.parent)
            self.built[key] = program
        return self.built[key]

    def mpi_library(self):
        """The file that the MPI under test links."""
        program = self.build("tests/wrappers/plugin.c", "-DPROGRAM")
        found = re.search(r"\blibmpi(ch|_abi)?\.so\S* => (\S+)", run(["ldd", program]).stdout)
        return Path(found[2])

    def rank_command(self, command, *, traced=True, spin=False, settings=None):
        """What one rank runs. Unless it spins, an idle rank gives its core away."""
        preloads = ([self.library] if traced else []) + ([] if spin else [self.yielder])
        variables = {"LD_PRELOAD": ":".join(map(str, preloads)), **(settings or {})}
        return ["env", *(f"{key}={value}" for key, value in variables.items()), *command]

    def mpiexec(self, ranks, command, *, traced=True, spin=False, settings=None, **options):
        rank = self.rank_command(command, traced=traced, spin=spin, settings=settings)
        return run([mpi_tool("mpiexec"), "-n", ranks, *rank], **options)

    def trace(self, folder, ranks, command, *, settings=None, **options):
        """Traces a command into FOLDER, from the folder above it."""
        settings = {"TLOG_DIR": folder, **(settings or {})}
        options.setdefault("cwd", Path(folder).parent)
        return self.mpiexec(ranks, command, settings=settings, **options)

    def report(self, trace, *arguments, preempted=False):
        """A busy machine gives any run the finding `preempted`, so it is only kept on request."""
        report = json.loads(run([self.tlog, "report", "--json", *arguments, trace]).stdout)
        findings = report["findings"]
        report["findings"] = [row for row in findings if preempted or row["kind"] != "preempted"]
        return report
