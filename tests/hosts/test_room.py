"""Quotas, and the other habits of a cluster's file systems."""

import pytest

MIB = 2**20


@pytest.fixture
def busy(product):
    return product.build("tests/hosts/busy.c")


def size_of(folder):
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


@pytest.mark.parametrize("sync", ["on", "off"])
def test_existing_folders_and_flushes_on_a_file_server(product, busy, file_server, tmp_path, sync):
    folder = tmp_path / "new" / "run"
    settings = {"SERVER_FOLDER": folder, "TLOG_SYNC": sync}
    command = [*file_server, busy, "collectives", 30000]
    done = product.trace(folder, 2, command, settings=settings, cwd=tmp_path)
    assert "fstat waits" not in done.stderr
    assert product.report(folder)["complete"]


@pytest.mark.parametrize("server", [{}, {"SERVER_OLD": 1}])
def test_a_quota_leaves_room_for_the_programs_output(product, busy, file_server, tmp_path, server):
    settings = {"SERVER_FOLDER": tmp_path, "SERVER_QUOTA": 4 * MIB, **server}
    command = [*file_server, busy, "collectives", 600_000, tmp_path / "output", MIB // 4]
    done = product.trace(tmp_path / "run", 2, command, settings=settings)
    assert (tmp_path / "output").stat().st_size == MIB // 2
    assert "stops recording" in done.stderr
    report = product.report(tmp_path / "run")
    assert any("quota" in warning for warning in report["warnings"])
    assert not any("truncated" in warning or "damaged" in warning for warning in report["warnings"])
    assert all(rank["calls"] > 30000 for rank in report["ranks"])


def test_an_archive_that_would_fill_the_quota_is_left_out(product, busy, file_server, tmp_path):
    command = [busy, "collectives", 100_000]
    product.trace(tmp_path / "measure", 1, command, settings={"TLOG_KEEP_RAW": "on"})
    server = tmp_path / "server"
    server.mkdir()
    settings = {"SERVER_FOLDER": server, "SERVER_QUOTA": size_of(tmp_path / "measure") + MIB}
    command = [*file_server, *command, server / "output", 2 * MIB // 5]
    done = product.trace(server / "run", 1, command, settings=settings)
    assert "too little room for the program" in done.stderr
    assert product.report(server / "run")["complete"]
