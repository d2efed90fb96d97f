import struct

from support import TESTS, mpi_tool, run


def classic_records(path, rank):
    """(event, argument, seconds) of one rank, read as the classic viewer reads them."""
    data = path.read_bytes()
    assert len(data) % 1024 == 0
    records = struct.iter_unpack(">HBBid", data)
    return [(event, arg, time) for at, event, _, arg, time in records if event and at == rank]


def linked(scenario, source, name=""):
    return scenario(source, name, link_tlog=True, traced=False)


def test_classic_events_are_in_both_files(scenario, tmp_path):
    archive = linked(scenario, "user_api.c", "classic")
    assert len(archive.said) == 1
    steps = [e for s in range(100) for e in ((10 + 2 * (s % 2), 0), (11 + 2 * (s % 2), -s))]
    for rank in (0, 1):
        records = classic_records(tmp_path / "trace.log", rank)
        assert [record[:2] for record in records] == [(1, 0), *steps, (33, 0), (200, 0), (2, 0)]
        times = [record[2] for record in records]
        assert times == sorted(times)
        assert times[0] >= 0
        [first, *_] = archive.named("event 1", rank)
        assert abs((times[2] - times[1]) - (first.leave - first.enter) / 1e9) < 1e-6
    assert len(archive.named("solve")) == len(archive.named("event 1")) == 100
    assert len(archive.named("MPI_Barrier")) == 200
    assert "converged" in [event.string for event in archive.of_kind("ParameterString")]


def test_named_regions_and_marks(scenario):
    archive = linked(scenario, "user_api.c", "regions")
    assert len(archive.said) == 1
    [step] = archive.named("step", 0)
    inside = [c.name for c in archive.calls if c.rank == 0 and step.enter < c.enter < step.leave]
    expected = [*(f"part {index}" for index in range(1500)), "MPI_Barrier"]
    assert [name for name in inside if not name.startswith("tlog ")] == expected
    assert [event.string for event in archive.of_kind("ParameterString", 0)] == ["half"]


def test_unbalanced_calls_get_one_warning(scenario):
    archive = linked(scenario, "user_api.c", "unbalanced")
    assert len(archive.said) == 2
    assert 'tlog_end("never begun")' in archive.said[0]
    assert [call.depth for call in archive.named("inner", 0)] == [1, 1, 1]
    assert len(archive.named("never ended")) == 2


def test_early_calls_get_one_warning(scenario):
    archive = linked(scenario, "user_api.c", "too_early")
    assert len(archive.said) == 2
    assert "tlog_log was called before MPI_Init" in archive.said[0]
    assert len(archive.named("MPI_Barrier")) == 2


def test_a_rank_that_skips_tlog_finalize_hangs_nobody(scenario, tmp_path):
    archive = linked(scenario, "user_api.c", "one_rank_finalizes")
    assert "tlog_finalize was not called" in archive.said[0]
    assert [record[0] for record in classic_records(tmp_path / "other.log", 0)] == [1, 2]


def test_fortran(scenario, tmp_path):
    archive = linked(scenario, "user_api.f")
    records = classic_records(tmp_path / "fortran.log", 1)
    assert [record[:2] for record in records] == [(1, 0), (26, 0), (39, 42), (27, 0), (2, 0)]
    assert len(archive.named("halo")) == 2
    assert len(archive.said) == 1


def test_cpp_builds_with_pkg_config_and_runs_without_a_library_path(product, tmp_path):
    path = {"PKG_CONFIG_PATH": product.prefix / "lib/pkgconfig"}
    flags = run(["pkg-config", "--cflags", "--libs", "tlog-mpi"], env=path).stdout.split()
    program = tmp_path / "program"
    run([mpi_tool("mpicxx"), "-x", "c++", TESTS / "wrappers/user_api.c", "-o", program, *flags])
    product.mpiexec(2, [program, "classic"], traced=False, cwd=tmp_path)
    assert len(classic_records(tmp_path / "trace.log", 1)) == 204
