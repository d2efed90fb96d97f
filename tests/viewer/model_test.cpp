#include "analysis/wording/input.h"
#include "tests/viewer/driver.h"
#include "viewer/style/text.h"

using namespace tlog;
using namespace tlog::test;

void ModelTest::scale_keeps_nanoseconds_days_into_a_run()
{
    const Time year = 31'536'000'000'000'001;
    const TimeScale scale({year, year + 100}, 50, 1000);
    QCOMPARE(scale.x(year + 1), 60.0);
    QCOMPARE(scale.time(80), year + 3);
    QVERIFY(scale.clamped_x(0) > 0 && scale.clamped_x(0) < 50);
}

void ModelTest::zoom_holds_its_anchor_and_its_limits()
{
    const Interval limits{0, 10'000};
    QCOMPARE(zoomed({0, 1000}, 200, 2, limits), (Interval{100, 600}));
    QCOMPARE(zoomed({9000, 10'000}, 9900, 0.5, limits), (Interval{8000, 10'000}));
    QCOMPARE(zoomed({0, 1000}, 500, 1e-9, limits), limits);
    QCOMPARE(zoomed({0, 1000}, 500, 1e9, limits), (Interval{490, 510}));
    QCOMPARE(panned({100, 300}, -500, limits), (Interval{0, 200}));
    QCOMPARE(around({500, 500}, 1, limits), (Interval{490, 510}));
}

void ModelTest::ticks_are_round()
{
    QCOMPARE(round_ticks({130, 1010}, 6).times, (std::vector<Time>{200, 400, 600, 800, 1000}));
    QCOMPARE(round_ticks({0, 12}, 4).times, (std::vector<Time>{0, 5, 10}));
    QCOMPARE(round_ticks({7, 9}, 10).times, (std::vector<Time>{7, 8, 9}));
}

void ModelTest::moments_have_units_and_enough_digits()
{
    QCOMPARE(moment_text(1'500'000, 500'000, 2'000'000), "1.5 ms");
    QCOMPARE(moment_text(200'000, 200'000, 2'000'000), "0.2 ms");
    QCOMPARE(moment_text(12'000'045'000, 5000, 13'000'000'000), "12.000045 s");
    QCOMPARE(moment_text(999'960, 100, 999'960), "1000.0 us");
    QCOMPARE(moment_text(40, 0, 100), "40 ns");
}

void ModelTest::history_merges_gestures()
{
    ViewHistory history({0, 100});
    history.visit({0, 50}, false);
    history.visit({0, 25}, true);
    history.back();
    QCOMPARE(history.current(), (Interval{0, 100}));
    QVERIFY(!history.can_go_back());
    history.forward();
    QCOMPARE(history.current(), (Interval{0, 25}));
    history.back();
    history.visit({5, 6}, false);
    QVERIFY(!history.can_go_forward());
}

void ModelTest::rank_lists_are_read_or_refused()
{
    QCOMPARE(wording::read_ranks(" 5, 0-2 1 ,8-", 10), (std::vector<RankId>{0, 1, 2, 5, 8, 9}));
    QVERIFY(wording::read_ranks("", 10).empty());
    for (const char *wrong : {"10", "3-1", "x", "-1", "1--2", "99999999999999999999999"}) {
        bool refused = false;
        try {
            wording::read_ranks(wrong, 10);
        } catch (const std::invalid_argument &) {
            refused = true;
        }
        QVERIFY2(refused, wrong);
    }
}

void ModelTest::worker_drops_stale_results()
{
    Worker worker;
    std::vector<int> delivered;
    std::atomic<bool> began = false;
    worker.start([&](const Worker::Stale &stale) {
        for (began = true; !stale;)
            std::this_thread::yield();
        return [&] { delivered.push_back(1); };
    });
    QTRY_VERIFY_WITH_TIMEOUT(began, 60'000);
    worker.start([&](const Worker::Stale &) { return [&] { delivered.push_back(2); }; });
    QTRY_VERIFY_WITH_TIMEOUT(!worker.busy(), 60'000);
    QCOMPARE(delivered, std::vector{2});
}
