"""The examples compute the right thing, and teach what they say."""

import math
import re
import struct

import pytest
from support import SOURCE


def checksum(done):
    return re.search(r"checksum (\w+)", done.stdout)[1]


def jacobi_checksum(rows, columns, steps):
    inner = range(1, columns - 1)
    edge = [0.0] * columns
    grid = [[0.0, *(float((7 * i + 13 * j) % 100) for j in inner), 0.0] for i in range(rows)]
    for _ in range(steps):
        grid = [
            [0.0, *(0.25 * (up[j] + down[j] + own[j - 1] + own[j + 1]) for j in inner), 0.0]
            for up, own, down in zip([edge, *grid], grid, [*grid[1:], edge], strict=False)
        ]
    cells = struct.unpack(f"{rows * columns}Q", struct.pack(f"{rows * columns}d", *sum(grid, [])))
    return f"{sum(bits * (2 * n + 1) for n, bits in enumerate(cells)) % 2**64:016x}"


@pytest.mark.parametrize("variant", ["blocking", "overlapped", "temporal", "unbalanced"])
def test_every_jacobi_variant_gives_the_serial_result(product, tmp_path, variant):
    size = ["--rows", 23, "--columns", 17, "--steps", 42]
    command = [product.build("examples/jacobi.c"), "--variant", variant, *size]
    done = product.trace(tmp_path / "trace", 3, command)
    assert checksum(done) == jacobi_checksum(23, 17, 42)
    exchanges = 11 if variant == "temporal" else 42
    messages = product.report(tmp_path / "trace")["messages"]
    assert (messages["matched"], messages["unmatched"]) == (4 * exchanges, 0)


def test_the_unbalanced_jacobi_blames_rank_1(product, tmp_path):
    command = [product.build("examples/jacobi.c"), "--variant", "unbalanced", "--steps", 150]
    product.trace(tmp_path / "trace", 2, command)
    findings = product.report(tmp_path / "trace")["findings"]
    assert ("slow_rank", 1, "relax") in [
        (row["kind"], row["rank"], row["code"]) for row in findings
    ]


def test_three_reductions_could_be_one_and_the_merged_one_is_fine(product, tmp_path):
    program = product.build("examples/reductions.c")
    separate = product.trace(tmp_path / "separate", 2, [program, 300])
    merged = product.trace(tmp_path / "merged", 2, [program, "--merged", 300])
    assert checksum(separate) == checksum(merged)

    def mergeable(*arguments):
        # One rank, since two on a busy machine spend their time waiting for a core.
        folder = tmp_path / f"alone{len(arguments)}"
        product.trace(folder, 1, [program, *arguments])
        findings = product.report(folder)["findings"]
        return [finding for finding in findings if finding["kind"] == "mergeable_collectives"]

    lines = (SOURCE / "examples/reductions.c").read_text().splitlines()
    first = next(n for n, line in enumerate(lines, 1) if "&mine[MASS]" in line)
    (finding,) = mergeable()
    assert finding["site"] == f"reductions.c:{first}"
    assert finding["title"] == "3 calls of MPI_Allreduce could be one"
    assert mergeable("--merged") == []


def test_cpi_shows_the_explicit_api(product, tmp_path):
    program = product.build("examples/cpi.c", link_tlog=True)
    done = product.trace(tmp_path / "trace", 2, [program], traced=False)
    assert float(done.stdout.split()[-1]) == pytest.approx(math.pi, abs=1e-9)

    calls = {row["name"]: row["calls"] for row in product.report(tmp_path / "trace")["functions"]}
    assert [calls[name] for name in ("round", "integrate", "MPI_Bcast", "MPI_Reduce")] == [20] * 4
    in_region = product.report(tmp_path / "trace", "--region", "integrate")
    assert [rank["mpi_s"] for rank in in_region["ranks"]] == [0, 0]
    assert len(product.report(tmp_path / "trace.log")["ranks"]) == 2
