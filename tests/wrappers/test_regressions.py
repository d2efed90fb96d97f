def test_a_truncated_receive_has_the_size_of_its_buffer(scenario):
    archive = scenario("regressions.c", "truncated")
    received = archive.of_kind("MpiRecv") + archive.of_kind("MpiIrecv")
    assert [(event.msg_tag, event.msg_length) for event in received] == [(0, 40), (1, 40), (2, 40)]
