def test_threads_that_communicate_at_once(scenario):
    archive = scenario("harmless.c", "threads")
    archive.assert_whole()
    assert archive.messages()[0].total() == 2 * 4 * 300
    assert archive.counts(0)["MPI_Barrier"] == 4 * 5000


def test_short_lived_threads_share_a_location_and_end_others_requests(scenario):
    archive = scenario("harmless.c", "short_lived_threads", 1)
    archive.assert_whole()
    assert [call.thread for call in archive.named("MPI_Wait")] == [1] * 2000


def test_what_another_thread_sent_during_a_pause_is_counted(scenario, product, folder):
    scenario("harmless.c", "paused_threads")
    messages = product.report(folder)["messages"]
    assert (messages["matched"], messages["unmatched"]) == (1, 0)
