def test_a_truncated_receive_has_the_size_of_its_buffer(scenario):
    archive = scenario("regressions.c", "truncated")
    received = archive.of_kind("MpiRecv") + archive.of_kind("MpiIrecv")
    sizes = {event.msg_tag: event.msg_length for event in received}
    # A matched probe has told the message's own size.
    assert sizes == {0: 40, 1: 40, 2: 40, 3: 44, 4: 44}
    archive.assert_requests_end()


def test_the_reference_run_of_an_alltoallw_in_place_does_not_abort(scenario):
    assert scenario("regressions.c", "empty_block_in_place", 4).stdout == "done\n"
