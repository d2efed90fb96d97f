"""A region that is like the last takes a short way through the recorder."""

from collections import Counter

import otf2
import pytest
from otf2_calls import Archive


@pytest.mark.parametrize("second_half", ["nested", "inside_mpi"])
@pytest.mark.parametrize("runtime", ["libgomp", "libomp"])
def test_each_thread_has_its_own_regions(hybrid, tmp_path, runtime, second_half):
    folder = tmp_path / "run"
    # Below -O1, a compiler keeps the lines of like regions apart.
    done = hybrid.trace(folder, 1, [hybrid.build("repeats", runtime, "-O0"), second_half])
    regions = [tuple(map(int, line.split())) for line in done.stdout.splitlines()]
    assert {size for _, size in regions} == {1, 2, 3}

    teams = {}
    archive = Archive(folder)
    for call in archive.calls:
        if call.name.startswith("!$omp parallel") and call.depth == 0:
            teams.setdefault(call.thread, []).append(int(call.name.split(":")[1]))
    for member in (0, 1):
        assert teams.pop(member) == [line for line, size in regions if size > member]
    # libgomp ends a thread that a smaller team does not need, and its successor may get a new log.
    third = [line for lines in teams.values() for line in lines]
    assert sorted(third) == sorted(line for line, size in regions if size == 3)

    # The first directive does not say how many threads it wants.
    wanted = Counter(size for line, size in regions if line != min(regions)[0])
    asked = Counter(fork.number_of_requested_threads for fork in archive.of_kind("ThreadFork"))
    if runtime == "libgomp":
        assert (asked[2], asked[3]) == (wanted[2], wanted[3])


@pytest.mark.parametrize(
    "settings", [{}, {"OMP_THREAD_LIMIT": "2"}, {"OMP_DYNAMIC": "true", "OMP_NUM_THREADS": "2"}]
)
def test_members_agree_on_their_team_whatever_decides_its_size(hybrid, tmp_path, settings):
    folder = tmp_path / "run"
    done = hybrid.trace(folder, 1, [hybrid.build("repeats", "libgomp", "-O0"), "flat"], settings)
    sizes = [int(line.split()[1]) for line in done.stdout.splitlines()]
    teams = [[], []]
    with otf2.reader.open(str(folder / "traces.otf2")) as trace:
        for location, event in trace.events:
            if isinstance(event, otf2.events.ThreadTeamBegin) and location._ref >> 32 < 2:
                teams[location._ref >> 32].append(event.thread_team)
    assert teams[1] == [team for team, size in zip(teams[0], sizes, strict=True) if size > 1]
    assert len(set(zip(teams[0], sizes, strict=True))) == len(set(teams[0])) == len(set(sizes))


@pytest.mark.parametrize("runtime", ["libgomp", "libomp"])
def test_a_team_flushes_together(hybrid, tmp_path, runtime):
    folder = tmp_path / "run"
    hybrid.trace(folder, 1, [hybrid.build("repeats", runtime, "-O0"), "steady"])
    regions, flushes = [0, 0], [set(), set()]
    for call in Archive(folder).calls:
        if call.name == "tlog flush":
            flushes[call.thread].add(regions[call.thread])
        regions[call.thread] += call.name.startswith("!$omp parallel")
    assert len(flushes[1]) >= 3
    assert flushes[0] == flushes[1]
