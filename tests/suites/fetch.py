"""Downloads packages into the build folder. Nothing is installed, since several of them would
bring Open MPI along and make it the default."""

import functools
import re
import shutil
import sys
import sysconfig
from collections.abc import Callable
from pathlib import Path

from support import SOURCE, run

WORK = SOURCE / "build" / "suites"
LIBRARIES = Path("usr/lib") / sysconfig.get_config_var("MULTIARCH")
DOWNLOAD_LIMIT_S = 900


def once(name: str, fill: Callable[[Path], None]) -> Path:
    """The folder NAME, which exists only when FILL has run to its end."""
    folder = WORK / name
    if not folder.exists():
        partial = WORK / f"{name}.partial"
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        fill(partial)
        partial.rename(folder)
    return folder


def tool(folder: Path, *command: str | Path) -> None:
    done = run(command, cwd=folder, check=False, timeout=DOWNLOAD_LIMIT_S)
    if done.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")


def with_sources(text: str) -> str:
    """Both of apt's formats."""
    text = re.sub(r"(?m)^Types:.*$", "Types: deb deb-src", text)
    return re.sub(r"(?m)^deb\s(.*)$", r"deb \1\ndeb-src \1", text)


@functools.cache
def apt() -> list[str]:
    """apt-get on the machine's repositories and their sources, with package lists of its own."""
    state = WORK / "apt"
    shutil.rmtree(state / "sources", ignore_errors=True)
    for folder in ("sources", "lists/partial"):
        (state / folder).mkdir(parents=True, exist_ok=True)
    for pattern in ("sources.list", "sources.list.d/*.list", "sources.list.d/*.sources"):
        for path in Path("/etc/apt").glob(pattern):
            (state / "sources" / path.name).write_text(with_sources(path.read_text()))
    options = {
        "Dir::Etc::SourceList": "/dev/null",
        "Dir::Etc::SourceParts": state / "sources",
        "Dir::State::Lists": state / "lists",
        "Dir::Cache": state,
        "Acquire::Languages": "none",
    }
    command = ["apt-get", "-qq", *(f"-o{key}={value}" for key, value in options.items())]
    # A repository without sources fails here, and matters only if a download does.
    run([*command, "update"], check=False, timeout=DOWNLOAD_LIMIT_S)
    return command


def debian_packages(name: str, *packages: str) -> Path:
    def fill(folder: Path) -> None:
        tool(folder, *apt(), "download", *packages)
        for archive in folder.glob("*.deb"):
            tool(folder, "dpkg", "-x", archive, ".")
            archive.unlink()

    return once(name, fill)


def unpack(folder: Path, archives: str, part: str) -> None:
    """Puts the contents of a tarball's folder PART in place of all that was downloaded."""
    downloads = list(folder.iterdir())
    archive = next(folder.glob(archives))
    depth = f"--strip-components={len(Path(part).parts) + 1}"
    tool(
        folder,
        "tar",
        "-xf",
        archive,
        depth,
        "--wildcards",
        "--no-wildcards-match-slash",
        str("*" / Path(part)),
    )
    for download in downloads:
        download.unlink()


def debian_source(package: str, part: str) -> Path:
    def fill(folder: Path) -> None:
        tool(folder, *apt(), "source", "--download-only", package)
        unpack(folder, "*.orig.tar.*z", part)

    return once(package, fill)


def python_package(package: str, version: str) -> Path:
    def fill(folder: Path) -> None:
        pip = [sys.executable, "-m", "pip", "install", "--only-binary=:all:", "--target=."]
        tool(folder, *pip, f"{package}=={version}")

    return once(package, fill)


def python_source(package: str, version: str, part: str) -> Path:
    def fill(folder: Path) -> None:
        pip = [sys.executable, "-m", "pip", "download", "--no-deps", f"--no-binary={package}"]
        tool(folder, *pip, f"{package}=={version}")
        unpack(folder, "*.tar.gz", part)

    return once(f"{package}-{part}", fill)
