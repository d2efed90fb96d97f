#include "analysis/index/durations.h"
#include "tests/viewer/panel_support.h"
#include "viewer/model/forecast.h"
#include "viewer/style/key.h"
#include "viewer/window/summary_strip.h"

#include <QTreeWidget>

using namespace tlog;
using namespace tlog::test;

void PanelsTest::the_profile_has_a_table_by_communicator()
{
    // In each of 10 steps, ranks 0 and 1 meet from 100 and 300 us until 400 us, and then all three
    // from 500 us until 600 us. Rank 0 ends a receive on each communicator in one call of 50 us.
    Driver user(write("comms", 3, [](TraceWriter &trace, ThreadWriter &thread, int rank) {
        const OTF2_CommRef pair = rank == 0 ? trace.add_communicator({0, 1}) : 1;
        for (Time step = 0; step < 10 * ms; step += ms) {
            if (rank < 2)
                meet(thread, step + (100 + 200 * rank) * us, step + 400 * us, 1, pair);
            meet(thread, step + 500 * us, step + 600 * us, 2);
            for (const OTF2_CommRef comm : {OTF2_CommRef{0}, pair}) {
                const Time time = step + (700 + 10 * comm) * us;
                if (rank == 0)
                    thread.enter("MPI_Irecv", time).on(comm).start_receive(comm + 1).leave(time);
                else if (rank == 1)
                    thread.enter("MPI_Send", time).on(comm).send(0, 0, 64).leave(time);
            }
            if (rank == 0)
                thread.enter("MPI_Waitall", step + 800 * us)
                    .end_receive(1, 1, 0, 64)
                    .on(pair)
                    .end_receive(2, 1, 0, 64)
                    .leave(step + 850 * us);
        }
        return 10 * ms;
    }));
    user.press(Qt::Key_5);
    push(user, "By communicator");
    const auto rows = [&] {
        QStringList shown;
        for (const QTreeWidget *one : user.view().panel().findChildren<QTreeWidget *>())
            for (int row = 0; one->isVisible() && row < one->topLevelItemCount(); ++row)
                shown << cells_of(one->model()->index(row, 0), {1, 2, 3, 6});
        return shown;
    };
    QCOMPARE(rows(), QStringList({"4.00 ms|2.00 ms|40|ranks 0-1", "3.00 ms|0 s|50|ranks 0-2",
                                  "500 us|0 s|10|calls that work on more than one at once"}));
    // It cuts rank 0's wait in two, and holds the entry of rank 1's call alone.
    user.session().set_range(Interval{200 * us, 450 * us});
    user.settle();
    QCOMPARE(rows(), QStringList("300 us|100 us|1|ranks 0-1"));
}

void PanelsTest::cards_differ_keep_their_advice_and_take_keys()
{
    // Two runs of needless collectives, at different lines.
    Driver user(write("twins", 2, [](TraceWriter &, ThreadWriter &thread, int) {
        for (Time step = 0; step < 200 * ms; step += ms)
            for (int call = 0; call < 8; ++call) {
                const Time begin = step + (call < 4 ? 0 : 100 * us) + 100 * us * call;
                meet(thread, begin + us, begin + 100 * us, call < 4 ? 20 : 30);
            }
        return 200 * ms;
    }));
    const std::vector<Finding> &findings = user.session().run().whole.findings;
    const std::vector<QWidget *> cards = user.view().summary().cards();
    QCOMPARE(cards.size(), 2U);
    QCOMPARE(findings[0].title, findings[1].title);
    for (const char *site : {"app.c:20", "app.c:30"})
        QVERIFY2(drawn_text(*cards[0]).contains(site) != drawn_text(*cards[1]).contains(site),
                 site);

    user.timeline().setFocus();
    for (const QWidget *card : cards) {
        user.press(Qt::Key_Tab);
        QVERIFY(card->hasFocus());
    }
    user.press(Qt::Key_Return);
    QCOMPARE(user.session().finding(), &findings[1]);

    for (const int width : {1280, 1000, 800}) {
        user.window.resize(width, 720);
        user.settle();
        QVERIFY(!user.view().summary().cards().empty());
        for (QWidget *card : user.view().summary().cards()) {
            const QString words =
                without_markup(drawn_text(*card).replace("</text>", " </text>")).simplified();
            QVERIFY2(words.contains(QString::fromStdString(findings[0].remedy)), qPrintable(words));
        }
    }
}

void PanelsTest::idle_threads_are_not_called_communication()
{
    // One of two threads waits for its team for 8 of 10 ms, and MPI takes no time.
    Driver user(write("idle", 1, [](TraceWriter &trace, ThreadWriter &, int) {
        trace.thread(0, 1)
            .enter("work", 0)
            .leave(2 * ms)
            .enter("!$omp barrier", 2 * ms)
            .leave(10 * ms);
        return 10 * ms;
    }));
    const SummaryStrip::Tile tile = user.view().summary().tiles().at(3);
    QCOMPARE(QStringList({tile.title, tile.value, tile.footnote}),
             QStringList({"Threads, MPI", "60 %", "idle 40 %"}));
    QVERIFY(!drawn_text(user.view().panel()).contains("Communication"));

    user.window.open(slow_rank_trace());
    user.settle();
    QCOMPARE(user.view().summary().tiles().at(3).title, "Comm. eff.");
}

void PanelsTest::load_balance_shows_all_time_and_what_ranks_cause()
{
    // 16 ranks meet at 5 ms, for which all but rank 5 wait 1 ms. The others end at 6 ms, while rank
    // 0 goes on until 10 ms, preempted for 2 ms and blocked for 1 ms.
    Session session(
        index::load_indexed(write("sixteen", 16, [](TraceWriter &, ThreadWriter &thread, int rank) {
            thread.without_core(0, 0, 0);
            meet(thread, (rank == 5 ? 5 : 4) * ms, 5 * ms, 1);
            if (rank == 0)
                thread.at(10 * ms).without_core(4 * ms, 2 * ms, 1 * ms);
            return (rank == 0 ? 10 : 6) * ms;
        })));
    const std::unique_ptr<Panel> panel(make_balance_panel(session));
    for (const int height : {160, 600}) {
        panel->resize(1280, height);
        QVERIFY2(drawn_text(*panel).contains("15.0 ms"), "the waiting that rank 5 causes");
        const QImage picture = panel->grab().toImage();
        const auto area = [&](const QColor &color) {
            double pixels = 0;
            for (int y = 0; y < picture.height(); ++y)
                for (int x = 300; x < picture.width(); x += 3)
                    pixels += picture.pixelColor(x, y) == color ? 1 : 0;
            return pixels;
        };
        // 2 ms, 1 ms, and 15 times 4 ms. Labels cover a little of each.
        VERIFY_NEAR(area(theme().preempted) / area(theme().finished_early), 2.0 / 60, 0.006);
        VERIFY_NEAR(area(theme().blocked) / area(theme().finished_early), 1.0 / 60, 0.004);
    }
}

void PanelsTest::close_durations_spread_over_many_bars()
{
    // 1,000 calls of 1,000 to 1,009.99 us, in even steps.
    const auto run =
        index::load_indexed(write("close", 1, [](TraceWriter &, ThreadWriter &thread, int) {
            for (Time call = 0; call < 1000; ++call)
                thread.enter("MPI_Comm_free", 2 * ms * call).leave(2 * ms * call + ms + 10 * call);
            return 2000 * ms;
        }));
    const index::Durations durations = index::measure_durations(run->trace, {}, none);
    QVERIFY(durations.bins.size() >= 50 && durations.bins.size() <= 100);
    for (const index::DurationBin &bin : durations.bins) {
        std::uint64_t expected = 0;
        for (Time length = ms; length < ms + 10'000; length += 10)
            expected += length >= bin.lengths.begin && length < bin.lengths.end ? 1 : 0;
        QVERIFY(expected > 0);
        QCOMPARE(bin.count, expected);
    }
}
