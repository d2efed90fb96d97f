"""The cache of analysed traces, and traces that are larger than the memory."""

import functools
import json
import os
import re
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import TESTS, run

LARGE_STEPS = 300_000  # of 10 events on each of two ranks
MEMORY_LIMIT = 64 << 20


@pytest.fixture(scope="module")
def traced(product, tmp_path_factory):
    @functools.cache
    def trace(seed, steps=200, ranks=3):
        folder = tmp_path_factory.mktemp("many") / "trace"
        program = product.build("tests/cli/many_calls.c")
        product.trace(folder, ranks, [program, seed, steps], settings={"TLOG_REFERENCE": 0})
        return folder

    return trace


@pytest.fixture(scope="module")
def large(traced):
    return traced(9, LARGE_STEPS, 2)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    return tmp_path / "home/tlog"


def stamps(files):
    return {file: (file.stat().st_ino, file.stat().st_mtime_ns) for file in files}


def columns_in(cache):
    """Analysing a trace again would add such a file, or replace one."""
    return stamps(cache.glob("*/*.columns"))


def size_of(cache):
    return sum(file.stat().st_size for file in cache.glob("*/*"))


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_every_command_says_the_same_from_the_cache(tlog, traced, cache, seed):
    trace = traced(seed)
    before = stamps(trace.rglob("*"))
    commands = [
        ["report", "--json", "--predict"],
        ["report", "--all"],
        ["report", "--json", "--ranks", "1-2", "--from", "1ms"],
        ["report", "--not-own", "exchange,nothing"],
        ["replay", "--json", "--balance"],
        ["compare", "--json", traced(1)],
        ["export"],
    ]

    def outputs(*options):
        return [tlog(*command, *options, trace).stdout for command in commands]

    expected = outputs("--no-cache")
    assert not cache.exists()
    assert outputs() == expected
    kept = columns_in(cache)
    assert kept
    assert outputs() == expected
    assert columns_in(cache) == kept
    assert stamps(trace.rglob("*")) == before


def test_a_copy_is_known_by_its_content(tlog, traced, cache, tmp_path):
    tlog("report", traced(1))
    kept = columns_in(cache)
    copy = shutil.copytree(traced(1), tmp_path / "copy")
    for path in (copy, copy / "traces.otf2"):
        assert tlog("report", path).stdout == tlog("report", "--no-cache", path).stdout
    assert columns_in(cache) == kept


def test_a_trace_of_the_same_sizes_is_not_taken_for_another(tlog, traced, cache, tmp_path):
    """The first is hashed while it is read, and the others before."""
    first, same, other = (shutil.copytree(traced(1), tmp_path / name) for name in "abc")
    texts = (other / "traces.def").read_bytes()
    (other / "traces.def").write_bytes(texts.replace(b"many_calls.c", b"some_calls.c"))
    assert "many_calls.c" in tlog("report", "--all", first).stdout
    assert "some_calls.c" in tlog("report", "--all", other).stdout
    kept = columns_in(cache)
    assert "many_calls.c" in tlog("report", "--all", same).stdout
    assert columns_in(cache) == kept


def test_an_unusable_cache_is_named_for_a_large_trace(tlog, traced, large, cache):
    cache.parent.write_text("no folder")
    assert tlog("report", traced(1)).stderr == ""
    assert tlog("report", large).stderr.count(f"cannot use {cache} for the cache: Not a dir") == 1


def test_a_changed_file_is_noticed_despite_its_size_and_time(tlog, traced, cache, tmp_path):
    trace = shutil.copytree(traced(1), tmp_path / "trace")
    # Only files of some age are recognised without reading them.
    time.sleep(3.1)
    first = tlog("report", "--json", trace).stdout
    file = trace / "traces/1.evt"
    status, content = file.stat(), file.read_bytes()
    file.write_bytes(content[: len(content) // 2].ljust(len(content), b"\xfe"))
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    second = tlog("report", "--json", trace).stdout
    assert second != first
    assert second == tlog("report", "--json", "--no-cache", trace).stdout
    moved = trace.rename(tmp_path / "moved")
    assert any(
        str(moved) in warning
        for warning in json.loads(tlog("report", "--json", moved).stdout)["warnings"]
    )
    assert cache.exists()


def test_a_killed_job_is_analysed_once(tlog, cache, tmp_path):
    killed = shutil.copytree(TESTS / "convert/version3/killed", tmp_path / "killed")
    expected = tlog("report", "--json", "--no-cache", killed).stdout
    assert tlog("report", "--json", killed).stdout == expected
    kept = columns_in(cache)
    assert kept
    assert tlog("report", "--json", killed).stdout == expected
    assert columns_in(cache) == kept
    tlog("report", f"{killed}/")
    assert columns_in(cache) == kept
    (killed / "raw/1-0.ring").unlink()
    shorter = tlog("report", "--json", "--no-cache", killed).stdout
    assert tlog("report", "--json", killed).stdout == shorter != expected


def test_a_trace_that_cannot_be_read_whole_is_not_kept(tlog, traced, cache, tmp_path):
    trace = shutil.copytree(traced(1), tmp_path / "trace")
    (trace / "traces/1.evt").unlink()
    assert not json.loads(tlog("report", "--json", trace).stdout)["complete"]
    assert not columns_in(cache)


def test_another_hosts_unfinished_entry_stays_for_two_days(tlog, cache):
    entry = cache / f"tlog-entry-new-{'0' * 32}-abcdef"
    entry.mkdir(parents=True)
    tlog("cache", "--clear")
    assert entry.exists()
    os.utime(entry, (0, time.time() - 49 * 3600))
    tlog("cache")
    assert not entry.exists()


def test_a_failed_write_costs_only_the_entry(product, tlog, traced, cache):
    done = run(["prlimit", "--fsize=4096", product.tlog, "report", traced(1)])
    assert done.stdout == tlog("report", "--no-cache", traced(1)).stdout
    assert "--cache-dir" in done.stderr
    assert not list(cache.glob("*-new-*"))


def flip_a_bit(file):
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.write_bytes(content)


@pytest.mark.parametrize("pattern", ["*/*.columns", "*/manifest"])
@pytest.mark.parametrize(
    "damage", [flip_a_bit, lambda file: os.truncate(file, file.stat().st_size // 2), os.unlink]
)
def test_a_damaged_entry_is_made_again(tlog, traced, cache, pattern, damage):
    expected = tlog("report", "--json", traced(1)).stdout
    count = len(columns_in(cache))
    for file in cache.glob(pattern):
        damage(file)
    damaged = columns_in(cache)
    done = tlog("report", "--json", traced(1))
    assert (done.stdout, done.stderr) == (expected, "")
    mended = columns_in(cache)
    assert len(mended) == count
    assert not mended.items() & damaged.items()
    assert tlog("report", "--json", traced(1)).stdout == expected
    assert columns_in(cache) == mended


def test_readers_and_a_cleaner_at_once(tlog, traced, cache):
    report = ["report", "--json", traced(2)]
    expected = tlog(*report, "--no-cache").stdout
    commands = [report, report, report, ["cache", "--clear"]] * 5
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda command: tlog(*command).stdout, commands))
    assert results.count(expected) == commands.count(report)
    # An entry that was replaced while another process read it stays until the next opening.
    assert tlog(*report).stdout == expected
    assert not list(cache.glob("*-new-*"))


def test_the_least_recently_used_goes_first(tlog, traced, cache):
    def export(seed, limit="1G"):
        before = columns_in(cache)
        tlog("export", traced(seed), env={"TLOG_CACHE_SIZE": limit})
        return columns_in(cache).keys() - before.keys()

    first, second = export(1), export(2)
    time.sleep(0.05)
    assert not export(1)
    limit = size_of(cache) * 5 // 4
    third = export(3, limit)
    assert second
    assert columns_in(cache).keys() == first | third
    assert size_of(cache) <= limit


def test_a_trace_beyond_the_limit_is_kept_only_in_a_named_folder(tlog, traced, cache, tmp_path):
    done = tlog("report", traced(1), env={"TLOG_CACHE_SIZE": "2K"})
    assert "--cache-dir, or raise TLOG_CACHE_SIZE" in done.stderr
    assert size_of(cache) <= 2048
    named = tmp_path / "scratch/mine"
    assert tlog("report", "--cache-dir", named, traced(1)).stdout == done.stdout
    kept = columns_in(named)
    assert kept
    assert tlog("report", traced(1), env={"TLOG_CACHE_DIR": named}).stdout == done.stdout
    assert columns_in(named) == kept


def test_clearing_spares_other_files(tlog, traced, tmp_path):
    (tmp_path / "tlog-entry-notes").mkdir()
    (tmp_path / "tlog-entry-notes/notes").write_text("mine")
    tlog("report", "--cache-dir", tmp_path, traced(1))
    assert re.search(
        r"holds [\d.]+ KiB, with no limit", tlog("cache", "--cache-dir", tmp_path).stdout
    )
    assert "holds 0 B" in tlog("cache", "--clear", "--cache-dir", tmp_path).stdout
    assert [path.name for path in tmp_path.rglob("*")] == ["tlog-entry-notes", "notes"]


def test_off_and_unusable_caches(tlog, traced, cache, tmp_path):
    expected = tlog("report", traced(1), env={"TLOG_CACHE": "off"}).stdout
    assert not cache.exists()
    file = tmp_path / "file"
    file.touch()
    done = tlog("report", traced(1), env={"XDG_CACHE_HOME": file})
    assert (done.stdout, done.stderr) == (expected, "")
    for name, value in [
        ("TLOG_CACHE", "maybe"),
        ("TLOG_CACHE_SIZE", "3X"),
        ("TLOG_CACHE_DIR", file),
    ]:
        done = tlog("report", traced(1), env={name: value}, check=False)
        assert done.returncode == 2
        assert f"'{value}'" in done.stderr


def test_columns_need_not_fit_into_memory(product, large, cache, tmp_path):
    def limited(*arguments):
        command = ["prlimit", f"--data={MEMORY_LIMIT}", product.tlog, *arguments]
        return run(command, env={"TMPDIR": tmp_path}, timeout=600).stdout

    report = json.loads(limited("report", "--json", large))
    assert report["events"] > 19 * LARGE_STEPS
    assert size_of(cache) > 1.2 * MEMORY_LIMIT
    assert json.loads(limited("report", "--json", large)) == report
    assert json.loads(limited("replay", "--json", "--balance", large))["predicted_s"] > 0
    assert json.loads(limited("compare", "--json", large, large))
    limited("export", "--to", "1ms", large)
    assert "<html" in limited("report", "--html", "--predict", large)
    assert [path.name for path in tmp_path.iterdir()] == ["home"]


@pytest.mark.parametrize("work_folder", [None, "/dev/shm"])
def test_a_large_entry_is_checked_whether_it_was_linked_or_copied(
    tlog, large, cache, tmp_path, work_folder
):
    def report(*options):
        return tlog("report", "--json", *options, large, env={"TMPDIR": work_folder or tmp_path})

    if work_folder and shutil.disk_usage(work_folder).free < 1 << 30:
        pytest.skip("there is no room on another file system")
    try:
        os.close(os.open(tmp_path, os.O_TMPFILE | os.O_RDWR))
    except OSError:
        pytest.skip("this file system cannot give a name to a nameless file")
    expected = report("--no-cache").stdout
    assert report().stdout == expected
    kept = columns_in(cache)
    largest = max(kept, key=lambda file: file.stat().st_blocks)
    is_elsewhere = os.stat(work_folder or tmp_path).st_dev != tmp_path.stat().st_dev
    assert (largest.name == "0.columns") == is_elsewhere
    assert (report().stdout, columns_in(cache)) == (expected, kept)
    with largest.open("r+b") as file:
        file.write(b"\xfe" * largest.stat().st_size)
    assert report().stdout == expected


def test_a_traces_figures_do_not_evict_its_events(tlog, traced, cache):
    tlog("export", traced(1))
    events = columns_in(cache)
    limit = size_of(cache) + 300
    tlog("cache", "--clear")
    told = tlog("report", traced(1), env={"TLOG_CACHE_SIZE": limit}).stderr
    assert columns_in(cache).keys() == events.keys()
    assert told.count("raise TLOG_CACHE_SIZE") == 1


def test_a_kill_leaves_nothing_for_long(product, tlog, large, cache, tmp_path):
    def is_writing():
        return any(cache.glob("*-new-*/*.columns"))

    for _ in range(5):
        with subprocess.Popen(
            [product.tlog, "export", "--to", "1ms", large],
            stdout=subprocess.DEVNULL,
            env={**os.environ, "TMPDIR": str(tmp_path)},
        ) as process:
            while process.poll() is None and not is_writing():
                time.sleep(0.002)
            process.kill()
        if is_writing():
            break
        shutil.rmtree(cache)
    assert is_writing()
    assert [path.name for path in tmp_path.iterdir()] == ["home"]
    tlog("cache")
    assert not columns_in(cache)


def test_too_little_room_says_what_is_needed(product, traced, large, tmp_path):
    def error_under(*limit, trace=large):
        command = [*limit, product.tlog, "report", "--no-cache", trace]
        done = run(command, env={"TMPDIR": tmp_path}, check=False)
        assert (done.returncode, done.stdout) == (1, "")
        return done.stderr

    assert re.search(
        r"needs about \d{3} MB of disk.*ulimit -f", error_under("prlimit", "--fsize=1000000")
    )
    # A small trace is held on the heap.
    error = error_under("prlimit", "--data=6000000", trace=traced(9, LARGE_STEPS // 5, 2))
    assert re.search(r"probably \d+ MiB.*ulimit -d", error)
    if run(["unshare", "--mount", "true"], check=False).returncode != 0:
        pytest.skip("a small disk needs a mount namespace")
    small_disk = 'mount -t tmpfs -o size=40m none "$TMPDIR" && exec "$@"'
    error = error_under("unshare", "--mount", "sh", "-c", small_disk, "sh")
    told = re.search(
        r"needs about (\d{3}) MB of disk in .*: only 42 MB are free.*--cache-dir", error
    )
    enough = small_disk.replace("40m", f"{told[1]}000000")
    command = ["unshare", "--mount", "sh", "-c", enough, "sh", product.tlog, "report", large]
    run([*command, "--no-cache"], env={"TMPDIR": tmp_path})
