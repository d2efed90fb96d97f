"""MPICH's own tests. Each is compiled when it is first needed, without their slow configure."""

import functools
import re
import shlex
import shutil
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from support import mpi_tool, run

from suites import fetch
from suites.case import BuildError, Case

FOLDERS = (
    *("coll", "pt2pt", "comm", "part", "rma", "io"),
    *(f"threads/{name}" for name in ("pt2pt", "comm", "coll", "init", "mpi_t", "part", "rma")),
    "f08/*",
    *(f"errors/{name}" for name in ("attr", "coll", "comm", "group", "io", "pt2pt", "rma", "topo")),
)
MAX_RANKS = 4
# Marks of tests that need gigabytes, that MPICH is known to fail, or that need another launcher.
LEFT_OUT = ("mem", "xfail", "mpiexecarg")
FEATURES = """STDARG_H STDINT_H STDLIB_H STRING_H STRINGS_H UNISTD_H SYS_TIME_H SYS_RESOURCE_H
    PTHREAD_H GETRUSAGE LONG_DOUBLE LONG_LONG _BOOL FLOAT__COMPLEX DOUBLE__COMPLEX
    LONG_DOUBLE__COMPLEX MPI_IO MPI_WIN_CREATE FORTRAN_BINDING"""
DEFINITIONS = {
    **{f"HAVE_{feature}": "1" for feature in FEATURES.split()},
    "THREAD_PACKAGE_NAME": "THREAD_PACKAGE_POSIX",
    "F77_NAME_LOWER_USCORE": "1",
    "USE_LONG_DOUBLE_COMPLEX": "1",
    "MPIO_USES_MPI_REQUEST": "1",
    "POINTERINT_t": "long",
    "SIZEOF_INT": "__SIZEOF_INT__",
    "SIZEOF_LONG": "__SIZEOF_LONG__",
    "SIZEOF_LONG_LONG": "__SIZEOF_LONG_LONG__",
    "SIZEOF_VOID_P": "__SIZEOF_POINTER__",
    "SIZEOF_MPI_OFFSET": "8",
}


def top() -> Path:
    return fetch.debian_source("mpich", "test/mpi")


@functools.cache
def compiler_words(compiler: str) -> list[str]:
    """The wrapper script and the default linker would take longer than most tests."""
    words = shlex.split(run([mpi_tool(compiler), "-show"]).stdout)
    return [*words, *(["-fuse-ld=gold"] if shutil.which("ld.gold") else [])]


def compile_in(folder: Path, compiler: str, *arguments: str | Path) -> None:
    includes = [f"-I{top() / name}" for name in ("include", "dtpools/include")]
    program, *mpi_flags = compiler_words(compiler)
    done = run([program, "-g1", "-w", *includes, *arguments, *mpi_flags], cwd=folder, check=False)
    if done.returncode != 0:
        raise BuildError(done.stderr)


def build_harness(folder: Path) -> None:
    header = "".join(f"#define {name} {value}\n" for name, value in DEFINITIONS.items())
    (top() / "include/mpitestconf.h").write_text(header)
    (top() / "dtpools/dtpoolsconf.h").write_text("")
    shared = [top() / "util" / name for name in ("mtest.c", "mtest_common.c", "dtypes.c")]
    compile_in(folder, "mpicc", "-O1", "-c", *shared, *top().glob("dtpools/src/*.c"))
    run(["ar", "rcs", "libmtest.a", *folder.glob("*.o")], cwd=folder)
    compile_in(folder, "mpicc", "-c", top() / "util/mtest_single.c", top() / "util/mtest_thread.c")
    compile_in(folder, "mpifort", "-c", top() / "util/mtest_f08.f90")


def automake_variable(folder: Path, name: str) -> list[str]:
    text = (folder / "Makefile.am").read_text().replace("\\\n", " ")
    values = re.findall(rf"(?m)^(?:nodist_)?{name}\s*\+?=(.*)$", text)
    return [word for word in " ".join(values).split() if "$" not in word]


def make_source(folder: Path, source: str) -> None:
    """Some Fortran 2008 tests come from a template, or borrow a Fortran 77 test's file."""
    borrowed = top() / "f77" / folder.name / source
    if borrowed.exists():
        shutil.copy(borrowed, folder)
    elif (folder / "ioharness.tlt").exists():
        templates = (f"-defn={top()}/maint/common.defn", "ioharness.defn", "ioharness.tlt")
        run(["perl", "-e", "do shift", "--", top() / "maint/testmerge.in", *templates], cwd=folder)


def build(folder: Path, name: str) -> Path:
    program = folder / name
    if program.exists():
        return program
    harness = fetch.once("mpich-harness", build_harness)
    kind = folder.relative_to(top()).parts[0]
    default = name + (".f90" if kind == "f08" else ".c")
    sources = automake_variable(folder, f"{name}_SOURCES") or [default]
    for source in sources:
        if not (folder / source).exists():
            make_source(folder, source)
    flags = automake_variable(folder, f"{name}_CPPFLAGS")
    objects = [harness / ("mtest_thread.o" if kind == "threads" else "mtest_single.o")]
    if kind == "threads":
        flags.append("-DMTEST_USE_THREAD")
    if kind == "f08":
        flags += [f"-I{harness}", "-fallow-argument-mismatch"]
        objects.append(harness / "mtest_f08.o")
    libraries = [harness / "libmtest.a", "-lm", "-pthread"]
    compiler = "mpifort" if kind == "f08" else "mpicc"
    compile_in(folder, compiler, *flags, *sources, *objects, *libraries, "-o", program)
    return program


def datatype_lines(folder: Path) -> Iterator[str]:
    """MPICH multiplies these tests by types and counts; this takes one run of each program."""
    seen = set()
    for line in (top() / "maint/dtp-test-config.txt").read_text().splitlines():
        path, *fields = line.split(":")
        if line.startswith("#") or (top() / path).parent != folder or path in seen:
            continue
        seen.add(path)
        counts = ("sendcnt", "recvcnt") if folder.name in ("pt2pt", "part") else ("count",)
        options = ["type=MPI_INT", *(f"{name}=17" for name in counts), "seed=1", "testsize=4"]
        yield " ".join([Path(path).name, fields[3], *(f"arg=-{option}" for option in options)])


def listed_lines(folder: Path) -> Iterator[str]:
    for path in (folder / "testlist.in", folder / "testlist"):
        if path.exists():
            # What configure would switch on or off stands between two @.
            yield from re.sub(r"@\w+@|#.*", "", path.read_text()).splitlines()
            return


def command(folder: Path, name: str, arguments: list[str]) -> list[str | Path]:
    return [build(folder, name), *arguments]


def verdict_lines(output: str) -> list[str]:
    """The tests judge themselves; what else they print may hold times and addresses."""
    return sorted(re.findall(r"No [Ee]rrors|Found \d+ errors", output))


def cases_in(folder: Path) -> Iterator[Case]:
    runs: Counter[str] = Counter()
    lines = (*listed_lines(folder), *datatype_lines(folder))
    # Many lines differ only in a setting for libfabric, which Debian's MPICH does not use.
    for line in dict.fromkeys(re.sub(r" env=MPIR_CVAR_CH4_OFI\S*", "", line) for line in lines):
        words = line.split()
        if len(words) < 2 or int(words[1]) > MAX_RANKS:
            continue
        options = [word.split("=", 1) for word in words[2:] if "=" in word]
        if any(key in LEFT_OUT for key, _ in options) or "large_shm" in line:
            continue
        name = words[0]
        runs[name] += 1
        arguments = [value for key, value in options if key == "arg"]
        yield Case(
            f"mpich/{folder.relative_to(top())}/{name}" + f".{runs[name]}" * (runs[name] > 1),
            int(words[1]),
            functools.partial(command, folder, name, arguments),
            passes="No [Ee]rrors",
            results=verdict_lines,
            settings=dict(value.split("=", 1) for key, value in options if key == "env"),
        )


def cases() -> Iterator[Case]:
    for pattern in FOLDERS:
        for folder in sorted(top().glob(pattern)):
            if folder.is_dir() and folder.name != "spawn":
                yield from cases_in(folder)
