#include "analysis/index/chain.h"
#include "bench/trace_writer.h"
#include "tests/viewer/driver.h"
#include "viewer/model/lookups.h"
#include "viewer/timeline/iteration_strip.h"
#include "viewer/timeline/legend.h"
#include "viewer/window/controls.h"
#include "viewer/window/search_box.h"

#include <QApplication>
#include <QLineEdit>
#include <QToolBar>
#include <QToolButton>

#include <random>

using namespace tlog;
using namespace tlog::test;

namespace
{

// Each rank receives from the one before it, computes, and sends 8 << rank bytes with the step as
// the tag to the one after it; then all meet in a barrier. Each call ends 10 us after it can. The
// computing is a region "work", within which "chemistry" takes all beyond 100 us.
std::string pipeline(const std::string &name, int ranks, int steps,
                     const std::function<Time(int rank, int step)> &work)
{
    bench::TraceWriter trace(scratch(name), ranks);
    for (int rank = 0; rank < ranks; ++rank)
        trace.thread(rank).enter("MPI_Init", 0).leave(0);
    Time begin = 0;
    for (int step = 0; step < steps; ++step) {
        Time now = begin;
        for (int rank = 0; rank < ranks; ++rank) {
            bench::ThreadWriter &thread = trace.thread(rank);
            if (rank > 0) {
                now += 10 * us;
                thread.enter("MPI_Recv", begin, 1).at(now);
                thread.receive(rank - 1, step, 4 << rank).leave(now);
            }
            const Time end = now + work(rank, step);
            thread.enter("work", now);
            if (end > now + 100 * us)
                thread.enter("chemistry", now + 100 * us).leave(end);
            thread.leave(now = end);
            if (rank + 1 < ranks)
                thread.enter("MPI_Send", now, 2).send(rank + 1, step, 8 << rank).leave(now + 1);
            thread.enter("MPI_Barrier", rank + 1 < ranks ? now + 1 : now, 3).begin_collective();
        }
        begin = now + 10 * us;
        for (int rank = 0; rank < ranks; ++rank)
            trace.thread(rank).at(begin).end_collective(OTF2_COLLECTIVE_OP_BARRIER).leave(begin);
    }
    for (int rank = 0; rank < ranks; ++rank)
        trace.thread(rank).enter("MPI_Finalize", begin).leave(begin);
    trace.finish();
    return scratch(name);
}

// Rank 0 computes for 660 us and the three others for 100 us, so a step takes 1 ms. In the fourth
// step of ten rank 0 takes 2 ms more, and in the last one 1 ms more.
const std::string &slow_head_trace()
{
    static const std::string path = pipeline("slow-head", 4, 10, [](int rank, int step) {
        return rank > 0 ? 100 * us : 660 * us + (step == 3 ? 2 * ms : step == 9 ? ms : 0);
    });
    return path;
}

std::vector<ThreadId> waiters_of(const index::Chain &chain)
{
    std::vector<ThreadId> threads;
    threads.reserve(chain.path.size());
    for (const index::ChainLink &link : chain.path)
        threads.push_back(link.call.thread);
    return threads;
}

std::size_t arrows_drawn(Driver &user)
{
    user.timeline().repaint();
    return user.view().legend().note().section(' ', 0, 0).remove(',').toUInt();
}

} // namespace

void NavigationTest::a_chain_leads_through_other_waits_to_the_function()
{
    const auto run = index::load_indexed(slow_head_trace());
    // In the second step, rank 3 waits for 880 us: 660 of rank 0's, and 110 each of the next two.
    const auto chain = index::chain_through(*run, 3, {ms, 1890 * us});
    QVERIFY(chain);
    QCOMPARE(waiters_of(*chain), (std::vector<ThreadId>{3, 2, 1}));
    QCOMPARE(chain->root_thread(), 0U);
    QCOMPARE(chain->stretch, (Interval{ms, 1660 * us}));
    QCOMPARE(chain->extent, (Interval{ms, 1880 * us}));
    VERIFY_NEAR(chain->share, 0.75, 1e-6);
    const auto [cause, effect] = index::describe(run->trace, run->whole, *chain);
    QCOMPARE(cause.c_str(),
             "Rank 0 computes longer in this stretch, which runs `chemistry` and `work`");
    QCOMPARE(effect.c_str(),
             "The stretch causes 75 % of the 880 us that rank 3 waits, through 2 other waits");

    // From the cause, it finds the same chain, and does not come back through the barrier.
    const auto onward = index::chain_through(*run, 0, {ms, 1660 * us});
    QVERIFY(onward);
    QCOMPARE(waiters_of(*onward), waiters_of(*chain));
    const auto alone = index::load_indexed(overlap_trace());
    QVERIFY(!index::chain_through(*alone, 0, {500 * us, 900 * us}));

    // The blamed region makes a call, so it began before the stretch.
    const auto nested =
        index::load_indexed(write_trace("nested", 2, [](bench::ThreadWriter &thread, int rank) {
            for (Time step = 0; step < 10 * ms; step += ms) {
                const Time done = step + (rank == 0 ? 800 : 200) * us;
                thread.enter("solve", step);
                thread.enter("MPI_Comm_free", step + 100 * us, 1)
                    .leave(step + 110 * us)
                    .leave(done);
                thread.enter("MPI_Barrier", done, 2).begin_collective();
                thread.at(step + ms).end_collective(OTF2_COLLECTIVE_OP_BARRIER).leave(step + ms);
            }
            return 10 * ms;
        }));
    const auto inside = index::chain_through(*nested, 1, {1200 * us, 1800 * us});
    QVERIFY(inside && inside->code_is_seen);
    QCOMPARE(inside->stretch, (Interval{1110 * us, 1800 * us}));
    QCOMPARE(QString::fromStdString(index::describe(nested->trace, nested->whole, *inside).first),
             "Rank 0 computes longer in this stretch, which runs `solve`");
}

void NavigationTest::chains_agree_with_the_report_on_each_wait()
{
    std::mt19937 random(7);
    const auto run = index::load_indexed(pipeline(
        "uneven", 6, 6, [&](int, int) { return static_cast<Time>(50 * us + random() % ms); }));
    std::size_t longest = 0;
    for (ThreadId thread = 0; thread < 6; ++thread)
        for (const Wait &wait : run->trace.threads[thread].waits) {
            const Interval time{wait.begin, wait.end};
            const auto chain = index::chain_through(*run, thread, time);
            const Cause cause =
                find_causes(run->trace, {time, {run->trace.threads[thread].rank}}).causes.at(0);
            QVERIFY(chain);
            QCOMPARE(chain->root_thread(), cause.worst_thread);
            QCOMPARE(chain->stretch, cause.worst_stretch);
            VERIFY_NEAR(chain->share * seconds(time.length()), cause.cost_s, 1e-9);
            longest = std::max(longest, chain->path.size());
        }
    QVERIFY(longest >= 4);
}

void NavigationTest::one_key_draws_the_chain_and_a_second_keeps_it()
{
    Driver user(slow_head_trace());
    // From the first screen it is the costliest instance, in the fourth step.
    user.press(Qt::Key_J);
    const Interval view = user.session().view(), root{3 * ms, 5660 * us};
    QCOMPARE(user.selected_time(), root);
    QCOMPARE(user.selected_rank(), 0);
    QVERIFY(view.begin < 3 * ms && view.end > 5880 * us && view.length() < 4 * ms);
    // The wait keeps its colour, and the barrier's is veiled.
    QCOMPARE(user.color(3, 5500 * us), theme().waiting);
    QVERIFY(user.color(1, 5950 * us) != theme().waiting);
    user.press(Qt::Key_J);
    QCOMPARE(user.session().view(), view);
    QCOMPARE(user.selected_time(), root);
    for (const RankId rank : {3, 2, 1, 0, 3}) {
        user.press(Qt::Key_J, Qt::ShiftModifier);
        QCOMPARE(user.selected_rank(), rank);
        QCOMPARE(user.session().view(), view);
    }
    user.press(Qt::Key_Escape);
    QVERIFY(!user.session().chain());
    QCOMPARE(user.color(1, 5950 * us), theme().waiting);

    // Ranks that the filter hides come back for the chain.
    user.press(Qt::Key_0);
    user.press(Qt::Key_R);
    user.type("2");
    user.click(user.timeline(), user.point(2, 1400 * us));
    user.press(Qt::Key_J);
    QCOMPARE(user.selected_time(), (Interval{ms, 1660 * us}));
    QCOMPARE(user.timeline().frame().lanes.ranks(), (std::vector<RankId>{0, 1, 2}));
}

void NavigationTest::a_deadlock_is_a_cycle()
{
    const auto run = index::load_indexed(hung_trace());
    const auto chain = index::chain_through(*run, 1, {ms, 5 * ms});
    QVERIFY(chain && chain->is_cycle);
    QCOMPARE(waiters_of(*chain), (std::vector<ThreadId>{1, 0}));
}

void NavigationTest::keys_reach_exactly_one_iteration()
{
    Driver user(slow_head_trace());
    IterationStrip &strip = user.view().iterations();
    const QRect bars = strip.strip();
    const auto bar = [&](int number) { return bars.left() + (2 * number - 1) * bars.width() / 20; };
    const auto height_of = [&, picture = strip.grab().toImage()](int number) {
        int y = bars.bottom();
        while (picture.pixelColor(bar(number), y) != theme().surface)
            --y;
        return bars.bottom() - y;
    };
    for (const auto &[number, thirds] : {std::pair{1, 1}, {4, 3}, {10, 2}})
        VERIFY_NEAR(height_of(number), bars.height() * thirds / 3, 1);

    for (const auto &[key, time] : {std::pair{Qt::Key_I, Interval{3 * ms, 6 * ms}},
                                    {Qt::Key_I, {11 * ms, 13 * ms}},
                                    {Qt::Key_BracketRight, {11 * ms, 13 * ms}},
                                    {Qt::Key_BracketLeft, {10 * ms, 11 * ms}},
                                    {Qt::Key_I, {3 * ms, 6 * ms}},
                                    {Qt::Key_BracketRight, {6 * ms, 7 * ms}},
                                    {Qt::Key_0, {0, 13 * ms}},
                                    {Qt::Key_BracketRight, {0, ms}}}) {
        user.press(key);
        QCOMPARE(user.session().view(), time);
        QCOMPARE(user.session().figures().summary.range, time);
    }
    user.click(strip, {bar(10), bars.top()});
    QCOMPARE(user.session().view(), (Interval{11 * ms, 13 * ms}));
    QVERIFY(strip.tooltip_at({bar(4), 5}).contains("Iteration 4</b><br>Length: 3.00 ms"));
    user.press(Qt::Key_I, Qt::ShiftModifier);
    QCOMPARE(user.session().view().length(), ms);

    // Without a loop there is no strip, and the keys do nothing.
    user.window.open(late_exchange_trace());
    user.settle();
    user.press(Qt::Key_I);
    QCOMPARE(user.view().iterations().height(), 0);
    QCOMPARE(user.session().view(), (Interval{0, ms}));
}

void NavigationTest::two_iterations_share_a_scale()
{
    Driver user(slow_head_trace());
    const auto below = [&] { return user.view().second_iteration().timeline(); };
    user.press(Qt::Key_V);
    QVERIFY(below() && below()->isVisible());
    QCOMPARE(user.session().view(), (Interval{3 * ms, 6 * ms}));
    QCOMPARE(below()->frame().scale.view(), (Interval{0, 3 * ms}));
    QVERIFY(below()->frame().session.range() == (Interval{0, ms}));
    QCOMPARE(below()->frame().plot.width(), user.timeline().frame().plot.width());
    user.press(Qt::Key_BraceRight);
    user.press(Qt::Key_W);
    QCOMPARE(below()->frame().scale.view(),
             (Interval{user.session().view().begin - 2 * ms, user.session().view().end - 2 * ms}));

    // The last iteration gets the room of a longer one, past the end of the trace.
    IterationStrip &strip = user.view().iterations();
    const QRect bars = strip.strip();
    user.click(strip, {bars.right() - 5, 9});
    QTest::mouseClick(&strip, Qt::LeftButton, Qt::ShiftModifier,
                      {bars.left() + bars.width() * 7 / 20, 9});
    QCOMPARE(user.session().view(), (Interval{11 * ms, 14 * ms}));
    QCOMPARE(below()->frame().scale.view(), (Interval{3 * ms, 6 * ms}));
    const auto frame = below()->frame();
    user.click(*below(), {frame.plot.center().x(), frame.top(*frame.lanes.of_rank(3)) + 2});
    QCOMPARE(user.selected_time(), (Interval{3 * ms, 5890 * us}));
    user.press(Qt::Key_Escape);
    user.press(Qt::Key_Escape);
    QVERIFY(!below());
}

void NavigationTest::measuring_snaps_and_works_from_the_keyboard()
{
    Driver user(message_trace());
    const auto range = [&] { return user.session().range().value_or(Interval{}); };
    // From near a receive's entry to near the end of a later one's wait.
    const QPoint from = user.point(1, 2100 * us) - QPoint(4, 0);
    const QPoint to = user.point(1, 4500 * us) + QPoint(4, 0);
    user.drag(user.timeline(), from, to, Qt::ShiftModifier);
    QCOMPARE(range(), (Interval{2100 * us, 4500 * us}));
    // On the ruler, to any rank's: a mark, and the end of an inner region.
    user.drag(user.timeline(), {user.x(800 * us) + 3, 8}, {user.x(6400 * us) - 3, 8});
    QCOMPARE(range(), (Interval{800 * us, 6400 * us}));
    user.press(Qt::Key_Escape);

    user.click(user.timeline(), user.point(1, 2300 * us));
    user.press(Qt::Key_Y);
    QCOMPARE(range(), (Interval{2100 * us, 2700 * us}));
    for (const auto &[key, end] : {std::pair{Qt::Key_Right, 3100 * us},
                                   {Qt::Key_Right, 3500 * us},
                                   {Qt::Key_Left, 3100 * us}}) {
        user.press(key, Qt::ShiftModifier);
        QCOMPARE(range(), (Interval{2100 * us, end}));
    }
    user.click(user.timeline(), user.point(0, 7550 * us));
    user.press(Qt::Key_Y, Qt::ShiftModifier);
    QCOMPARE(range(), (Interval{2100 * us, 7600 * us}));
}

void NavigationTest::filters_choose_the_messages()
{
    Driver user(slow_head_trace());
    user.press(Qt::Key_M, Qt::ShiftModifier);
    QWidget *const form = QApplication::activePopupWidget();
    QVERIFY(form);
    const auto passing = [&](const char *name, const char *text) {
        auto *field = form->findChild<QLineEdit *>(name);
        field->selectAll();
        QTest::keyClick(field, Qt::Key_Delete);
        QTest::keyClicks(field, text);
        user.settle();
        const index::ArrowIndex &arrows = *user.session().lookups().arrows();
        const std::size_t sent = arrows.find({0, 1, 2, 3}, {0, 13 * ms}, 100, 100).arrows.size();
        const std::size_t received = arrows.find({1}, {0, 13 * ms}, 100, 100).arrows.size();
        return std::pair(sent, received);
    };
    using Counts = std::pair<std::size_t, std::size_t>; // of all ranks, and to or from rank 1
    QCOMPARE(passing("from", "1-"), Counts(20, 10));
    QCOMPARE(passing("to", "3"), Counts(10, 0));
    QCOMPARE(passing("to", "9"), Counts(20, 10));
    QVERIFY(form->findChild<QLineEdit *>("to")->property("wrong").toBool());
    QCOMPARE(passing("from", ""), Counts(30, 20));
    QCOMPARE(passing("size", "-16 B"), Counts(20, 20));
    QCOMPARE(passing("size", "8, 0.03KiB-1K"), Counts(20, 10));
    QCOMPARE(passing("tag", "0-2,9"), Counts(8, 4));
    QCOMPARE(passing("size", ""), Counts(12, 8));
    QCOMPARE(passing("tag", ""), Counts(30, 20));
    // The three ranks wait for 660, 770 and 880 us, and longer in two steps.
    QCOMPARE(passing("wait", "770us"), Counts(22, 12));
    QCOMPARE(passing("wait", "2ms"), Counts(3, 2));
    user.timeline().repaint();
    QCOMPARE(user.view().legend().note(), "Messages that pass the filter: 3");
    form->close();
}

void NavigationTest::a_wavefront_has_hundreds_of_arrows()
{
    Driver user(pipeline("wavefront", 16, 200, [](int, int) { return 100 * us; }));
    const std::size_t usual = arrows_drawn(user);
    QVERIFY(user.view().legend().note().contains(" of 3,000 "));
    QVERIFY2(usual >= 200 && usual <= 1000, qPrintable(user.view().legend().note()));
    user.press(Qt::Key_Less);
    QVERIFY(arrows_drawn(user) < usual * 2 / 3);
    for (int press = 0; press < 4; ++press)
        user.press(Qt::Key_Greater);
    user.timeline().repaint();
    QCOMPARE(user.view().legend().note(), "");
}

void NavigationTest::matches_are_lit_at_every_zoom()
{
    constexpr Time width = 300;
    for (const auto &[path, text] : {std::pair{random_trace(11), "MPI_File_sync"},
                                     {slow_head_trace(), "r"},
                                     {message_trace(), "step"}}) {
        const auto run = index::load_indexed(path);
        const Trace &trace = run->trace;
        const index::Matches matches(trace, text);
        std::vector<Interval> times;
        for (const Item::Kind kind : {Item::Kind::call, Item::Kind::region})
            for (Item item{kind, 0, 0}; item.id < index::list_size(trace, item); ++item.id)
                if (QString(std::string(index::name_of(trace, item)).c_str())
                        .contains(text, Qt::CaseInsensitive))
                    times.push_back(index::time_of(trace, item));
        QVERIFY(times.size() >= 10);
        for (Time pixel = 1; pixel < trace.span.length() / 100; pixel += pixel / 2 + 1) {
            const Time begin = times[times.size() / 2].end - pixel * width / 3;
            const std::vector<char> lit =
                matches.columns(std::array{ThreadId(0)}, {begin, begin + pixel * width}, width);
            const auto has_match = [&](Time first, Time last) {
                return std::ranges::any_of(times, [&](Interval time) {
                    return time.end >= begin + first * pixel &&
                           time.begin < begin + (last + 1) * pixel;
                });
            };
            for (Time x = 1; x + 1 < width; ++x) {
                QVERIFY(!lit[x] || has_match(x - 1, x + 1));
                QVERIFY(!has_match(x, x) || lit[x - 1] || lit[x] || lit[x + 1]);
            }
        }
    }
}

void NavigationTest::search_covers_paths_and_counts()
{
    // Six steps of 10 ms, each with a sample and a call; every third goes another way.
    bench::TraceWriter trace(scratch("paths"), 1);
    bench::ThreadWriter &thread = trace.thread(0).enter("MPI_Init", 0).leave(0);
    for (int step = 0; step < 6; ++step) {
        const bool is_rare = step % 3 == 2;
        thread.at((10 * step + 4) * ms).sample(is_rare ? "pack_checkpoint" : "solve");
        thread.with_call_path(is_rare ? "march:3/output:4/flush:8" : "march:2/exchange:9");
        thread.enter("MPI_Comm_free", (10 * step + 6) * ms, is_rare ? 8 : 9);
        thread.leave((10 * step + 10) * ms);
    }
    thread.enter("MPI_Finalize", 60 * ms).leave(60 * ms);
    trace.finish();

    Driver user(scratch("paths"));
    const SearchBox &search = user.window.controls().search();
    const auto search_for = [&](const char *text) {
        user.press(Qt::Key_Slash);
        QTest::keyClicks(user.window.focusWidget(), text);
        user.settle();
        return search.status();
    };
    const QPoint rare = user.point(0, 28 * ms) - QPoint(0, 8), usual = rare - QPoint(190, 0);
    QCOMPARE(user.picture().pixelColor(usual), theme().transfer);
    QCOMPARE(search_for("output"), "2 matches");
    QCOMPARE(user.picture().pixelColor(rare), theme().transfer);
    QVERIFY(user.picture().pixelColor(usual) != theme().transfer);
    user.press(Qt::Key_Escape);
    QCOMPARE(search_for("main"), "12 matches");
    user.press(Qt::Key_Escape);
    QCOMPARE(search_for("CheckPoint"), "2 matches");
    QCOMPARE(user.color(0, 22 * ms), theme().text);
    QVERIFY(user.color(0, 12 * ms) != theme().text);
    user.press(Qt::Key_Return);
    user.press(Qt::Key_Return);
    QCOMPARE(search.status(), "2 of 2");
    QCOMPARE(user.selected_time(), (Interval{50 * ms, 56 * ms}));
    user.press(Qt::Key_Escape);
    user.press(Qt::Key_Escape);
    QCOMPARE(search.status(), "");
    QCOMPARE(user.picture().pixelColor(usual), theme().transfer);
}

void NavigationTest::the_toolbar_fits_a_narrow_window()
{
    Driver user(message_trace());
    const auto *toolbar = user.window.findChild<QToolBar *>();
    const auto button = [&](const QString &text) {
        const auto all = toolbar->findChildren<QToolButton *>();
        return *std::ranges::find(all, text, &QToolButton::text);
    };
    user.window.resize(800, 600);
    user.settle();
    QCOMPARE(user.window.width(), 800);
    for (const QLineEdit *field : toolbar->findChildren<QLineEdit *>())
        QVERIFY(field->isVisible() && field->visibleRegion().boundingRect().width() >= 90);
    QVERIFY(button("Messages")->isVisible() && !button("Critical path")->isVisible());
    user.press(Qt::Key_K);
    QVERIFY(user.session().look().critical_path);
    user.window.resize(1600, 600);
    user.settle();
    QVERIFY(button("Critical path")->isVisible() && button("Critical path")->isEnabled());
    QVERIFY(button("Overlap")->isVisible() && !button("Overlap")->isEnabled());
}
