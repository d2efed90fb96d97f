from collections import Counter

import pytest
from otf2_calls import attributes


def sent(archive):
    """(from, tag, bytes) of each message, once the receives are known to agree."""
    archive.assert_whole()
    return sorted(
        (source, tag, size) for source, _, _, tag, size in archive.messages()[0].elements()
    )


def test_every_send_mode_has_its_receive_and_line(scenario, site_of):
    archive = scenario("messages.c", "send_modes")
    assert sent(archive) == [(0, tag, 4 * tag) for tag in range(1, 9)]
    assert archive.named("MPI_Send")[0].site == site_of("messages.c", "send")


def test_requests_that_share_a_handle_end_in_the_right_wait(scenario):
    archive = scenario("messages.c", "shared_handles")
    tags = {event.request_id: event.msg_tag for event in archive.of_kind("MpiIsend")}
    nothing, *waits = archive.named("MPI_Wait", 0)
    assert not nothing.events
    ended = [tags[wait.only("MpiIsendComplete").request_id] for wait in waits]
    assert ended == list(reversed(range(300)))


def test_every_wait_and_test_completes_its_requests(scenario):
    expected = [(0, way, 4 * (index % 7)) for way in range(8) for index in range(300)]
    assert sent(scenario("messages.c", "completions")) == sorted(expected)


def test_persistent_requests_count_at_each_start_and_not_when_inactive(scenario):
    archive = scenario("messages.c", "persistent")
    assert sent(archive) == [(0, 3, 1 << 18)] * 3 + [(1, 3, 1 << 18)] * 3
    assert [call.events for call in archive.named("MPI_Test")] == [[]] * 6


def test_probes_tell_what_they_found(scenario):
    archive = scenario("messages.c", "probes")
    assert sent(archive) == [(0, tag, 4 * tag) for tag in range(1, 5)]
    found = [
        (c.name, c.attributes["tlog:tag"]) for c in archive.calls if "tlog:tag" in c.attributes
    ]
    # A probe that failed at first says what it looked for.
    assert list(dict.fromkeys(found)) == [
        ("MPI_Probe", 1),
        ("MPI_Iprobe", 2),
        ("MPI_Mprobe", 3),
        ("MPI_Improbe", 4),
    ]


def test_send_receive(scenario):
    expected = [(0, 1, 4), (0, 3, 12), (0, 4, 16), (1, 2, 8), (1, 3, 12)]
    assert sent(scenario("messages.c", "send_receive")) == expected


def test_calls_of_mpi_4(scenario, wrapped):
    if "MPI_Sendrecv_c" not in wrapped:
        pytest.skip("this MPI has no large-count calls")
    expected = [(0, 1, 4), (0, 2, 8), (0, 3, 12), (1, 1, 4), (1, 2, 8)]
    assert sent(scenario("messages.c", "newer_calls")) == expected


def test_cancelled_and_freed_requests_and_freed_types(scenario):
    archive = scenario("messages.c", "odd_ends")
    assert sent(archive) == [(0, 1, 4), (0, 2, 8), (0, 3, 12)]
    assert len(archive.of_kind("MpiRequestCancelled")) == 2
    assert ["tlog:released" in attributes(e) for e in archive.of_kind("MpiIsendComplete")] == [
        True
    ] * 3


def test_what_does_not_repeat_spills_and_stays_right(scenario):
    sizes = Counter(
        size for source, _, size in sent(scenario("messages.c", "many_sizes")) if source
    )
    assert sizes == Counter([*range(6000), 77777])


def test_failed_polls_fold_and_keep_their_count(scenario):
    archive = scenario("messages.c", "polls", 1, spin=True)
    counts = archive.counts(0)
    assert (counts["MPI_Test"], counts["MPI_Iprobe"], counts["MPI_Testall"]) == (
        200000,
        100000,
        100000,
    )
    assert len(archive.calls) < 40000
    assert len(archive.named("MPI_Testany")) == 20
    for call in archive.calls:
        assert call.count == 1 or 0 < call.attributes["tlog:inside"] <= call.leave - call.enter
