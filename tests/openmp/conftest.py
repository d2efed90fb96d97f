"""Builds programs for each OpenMP runtime, and reads their teams with OTF2's own readers."""

import json
import shutil
from collections import Counter

import otf2
import pytest
from support import SOURCE, mpi_tool, run

# The compiler, and what it links besides.
RUNTIMES = {
    "libgomp": ("gcc", []),
    "libomp": ("clang", []),
    "gcc_on_libomp": ("gcc", ["-Wl,--no-as-needed", "-l:libomp.so.5"]),
}


class Hybrid:
    def __init__(self, product, scratch):
        self.product = product
        self.scratch = scratch

    def build(self, name, runtime, *flags):
        compiler, libraries = RUNTIMES[runtime]
        if runtime != "libgomp" and not shutil.which("clang"):
            pytest.skip("needs clang and libomp")
        program = self.scratch / "-".join([name, runtime, *flags])
        lib = self.product.prefix / "lib"
        if not program.exists():
            source = SOURCE / "tests" / "openmp" / f"{name}.c"
            command = [mpi_tool("mpicc"), "-g", "-O2", "-fopenmp", source, "-o", program, *flags]
            tlog = [f"-I{self.product.prefix}/include", f"-L{lib}", f"-Wl,-rpath,{lib}", "-ltlog"]
            command += [*(tlog if name == "constructs" else []), *libraries, "-lm"]
            run(command, env={"MPICH_CC": compiler, "OMPI_CC": compiler})
        return program

    def trace(self, folder, ranks, command, settings=None, **options):
        settings = {"OMP_WAIT_POLICY": "passive", "TLOG_REFERENCE": "off", **(settings or {})}
        return self.product.trace(folder, ranks, command, settings=settings, **options)

    def plant(self, folder, runtime, case, ranks=1, settings=None):
        """Returns what each rank measured itself."""
        done = self.trace(folder, ranks, [self.build("hybrid", runtime), case], settings)
        lines = [line for line in done.stdout.splitlines() if line.startswith("{")]
        return sorted(map(json.loads, lines), key=lambda truth: truth["rank"])

    @staticmethod
    def site(name):
        lines = (SOURCE / "tests/openmp/hybrid.c").read_text().splitlines()
        (number,) = (n for n, line in enumerate(lines, 1) if f"/* site: {name} */" in line)
        return f"hybrid.c:{number}"

    @staticmethod
    def count_events(folder):
        """Counts thread records by kind, and regions by name, and checks that all of them nest."""
        run(["otf2-print", "-Werror", "--silent", folder / "traces.otf2"])
        counts, stacks = Counter(), {}
        with otf2.reader.open(str(folder / "traces.otf2")) as trace:
            for location, event in trace.events:
                kind = type(event).__name__
                stack = stacks.setdefault(location, [])
                counts[kind] += 1
                if kind == "Enter":
                    counts[event.region.name.split(" @")[0]] += 1
                    stack.append(event.region)
                elif kind == "ThreadFork":
                    stack.append("fork")
                elif kind == "ThreadTeamBegin":
                    members = event.thread_team.group.members
                    assert location in members
                    assert {member.group for member in members} == {location.group}
                    stack.append(event.thread_team)
                elif kind == "Leave":
                    assert stack.pop() is event.region
                elif kind == "ThreadJoin":
                    assert stack.pop() == "fork"
                elif kind == "ThreadTeamEnd":
                    assert stack.pop() is event.thread_team
        assert not any(stacks.values())
        return counts


@pytest.fixture(scope="session")
def hybrid(product, tmp_path_factory):
    return Hybrid(product, tmp_path_factory.mktemp("openmp"))
