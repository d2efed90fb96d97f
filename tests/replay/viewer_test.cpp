#include "bench/trace_writer.h"
#include "tests/replay/viewer_suite.h"
#include "tests/viewer/driver.h"
#include "viewer/model/forecast.h"
#include "viewer/panels/panel.h"
#include "viewer/style/key.h"
#include "viewer/timeline/overview.h"
#include "viewer/window/banner.h"
#include "viewer/window/controls.h"
#include "viewer/window/pair_view.h"
#include "viewer/window/summary_strip.h"

#include <QApplication>
#include <QHeaderView>
#include <QLineEdit>
#include <QTabWidget>
#include <QTextBrowser>
#include <QTreeWidget>

#include <filesystem>

using namespace tlog;
using namespace tlog::test;

namespace
{

constexpr Time init = 3 * ms;

// slow_rank_trace() with its work shared out: steps of 350 us of computing and 200 us of transfer,
// so 5.5 ms in place of 10. Its MPI_Init takes 3 ms.
std::string balanced_trace(int ranks = 4)
{
    static int written = 0;
    std::string path = scratch("balanced" + std::to_string(++written));
    bench::TraceWriter trace(path, ranks);
    for (int rank = 0; rank < ranks; ++rank) {
        bench::ThreadWriter &thread = trace.thread(rank);
        thread.enter("MPI_Init", 0).leave(init);
        Time now = init;
        for (int step = 0; step < 10; ++step) {
            thread.enter("MPI_Allreduce", now + 350 * us, 20).begin_collective();
            now += 550 * us;
            thread.at(now).end_collective(OTF2_COLLECTIVE_OP_ALLREDUCE).leave(now);
        }
        thread.enter("MPI_Finalize", now).leave(now);
        trace.close_thread(rank);
    }
    trace.finish();
    return path;
}

// Steps of 1 ms, each with an MPI_Allreduce from 800 us on. The folder's content is replaced.
std::string job_after(const std::string &name, int steps, const std::string &state = "running")
{
    std::string path = scratch(name);
    std::filesystem::remove_all(path);
    bench::TraceWriter trace(path, 4, state);
    for (int rank = 0; rank < 4; ++rank) {
        bench::ThreadWriter &thread = trace.thread(rank);
        thread.enter("MPI_Init", 0).leave(0);
        for (Time end = ms; end <= steps * ms; end += ms) {
            thread.enter("MPI_Allreduce", end - 200 * us, 20).begin_collective();
            thread.at(end).end_collective(OTF2_COLLECTIVE_OP_ALLREDUCE).leave(end);
        }
        if (state == "finished")
            thread.enter("MPI_Finalize", steps * ms).leave(steps * ms);
        trace.close_thread(rank);
    }
    trace.finish();
    return path;
}

// The job goes on while the window does not look, so that it never reads half an archive.
bool goes_on(Driver &user, const std::string &name, int steps, const std::string &state = "running")
{
    user.window.set_following(false);
    job_after(name, steps, state);
    user.window.set_following(true);
    const bool has_read = QTest::qWaitFor(
        [&] { return user.window.views().back()->session().trace().span.end == steps * ms; },
        120'000);
    user.settle();
    return has_read;
}

QString tile(TraceView &view, const QString &title)
{
    for (const SummaryStrip::Tile &one : view.summary().tiles())
        if (one.title == title)
            return one.share ? one.value : one.remark;
    return "absent";
}

QString findings_text(TraceView &view)
{
    view.show_panel("findings");
    return view.panel().findChild<QTextBrowser *>()->toPlainText();
}

class Pair : public Driver
{
public:
    explicit Pair(const std::string &first = slow_rank_trace(),
                  const std::string &second = balanced_trace())
        : Driver("")
    {
        window.resize(1280, 900);
        window.open(first, second);
        settle();
    }

    [[nodiscard]] TraceView &a() const { return *window.views().front(); }
    [[nodiscard]] TraceView &b() const { return *window.views().back(); }
    [[nodiscard]] bool is_in_step() const
    {
        const Interval upper = a().session().view();
        return b().session().view() == Interval{upper.begin + init, upper.end + init};
    }
};

} // namespace

void ReplayViewTest::predictions_come_on_request_and_in_the_background()
{
    Driver driver(slow_rank_trace());
    Session &session = driver.session();
    QCOMPARE(tile(driver.view(), "Serialisation"), "absent");
    QVERIFY(!findings_text(driver.view()).contains("Gain"));

    session.set_look({.predictions = true});
    QCOMPARE(tile(driver.view(), "Serialisation"), "replaying…");
    QVERIFY(findings_text(driver.view()).contains("Gain: replaying…"));
    driver.settle();
    // On an ideal network a step takes 800 us, all of which rank 2 computes. Balanced, it takes
    // 550.
    QCOMPARE(tile(driver.view(), "Serialisation"), "100 %");
    QCOMPARE(tile(driver.view(), "Transfer eff."), "80 %");
    QCOMPARE(session.forecast().gain_text(session.figures(), 0), "Gain: 4.50 ms (45 %)");
    QVERIFY(findings_text(driver.view()).contains("the run would end 4.50 ms (45 %) sooner"));
    QVERIFY(findings_text(driver.view()).contains("ideal network the run would take 8.00 ms"));

    driver.press(Qt::Key_G);
    QCOMPARE(tile(driver.view(), "Serialisation"), "absent");
    QVERIFY(!findings_text(driver.view()).contains("Gain"));
    session.set_look({.predictions = true});
    QVERIFY(!session.forecast().busy());
    QCOMPARE(tile(driver.view(), "Transfer eff."), "80 %");
}

void ReplayViewTest::a_range_gets_the_gains_of_its_own_findings()
{
    Driver driver(slow_rank_trace());
    driver.session().set_range(Interval{0, 2 * ms});
    driver.session().set_look({.predictions = true});
    driver.session().set_range(Interval{0, 6 * ms});
    driver.settle();
    QVERIFY(findings_text(driver.view()).contains("the gains hold for all of it"));
    QVERIFY(findings_text(driver.view()).contains("4.50 ms (45 %) sooner"));
    QCOMPARE(tile(driver.view(), "Transfer eff."), "80 %");
    driver.press(Qt::Key_Escape);
    QVERIFY(!findings_text(driver.view()).contains("the gains hold for all of it"));
}

void ReplayViewTest::a_replay_under_way_can_be_dropped()
{
    Driver driver(dense_trace(8, 5000));
    driver.session().set_look({.predictions = true});
    QVERIFY(driver.session().forecast().busy());
    driver.session().set_look({});
    QVERIFY(!driver.session().forecast().busy());
    driver.session().set_look({.predictions = true});
    driver.window.show_run(index::load_indexed(slow_rank_trace()));
    driver.settle();
    QCOMPARE(tile(driver.view(), "Serialisation"), "absent");
}

void ReplayViewTest::what_cannot_be_replayed_is_unknown()
{
    Driver driver(hung_trace());
    driver.press(Qt::Key_G);
    QCOMPARE(tile(driver.view(), "Serialisation"), "unknown");
    QVERIFY(findings_text(driver.view()).contains("which has not returned"));
    QVERIFY(!findings_text(driver.view()).contains("Gain:"));
}

void ReplayViewTest::two_runs_begin_together_on_one_scale()
{
    const Pair pair;
    QCOMPARE(pair.window.pair()->lines().first(2),
             (QStringList{"B takes 45 % less time than A: 5.50 ms against 10.0 ms",
                          "The mean rank: waiting −4.50 ms"}));
    const auto color = [](TraceView &side, Time since_init) {
        const auto frame = side.timeline().frame();
        const Lane &lane = frame.lanes.of_rank(0)[0];
        const auto x = static_cast<int>(since_init * frame.plot.width() / (10 * ms));
        // The column's commonest, since a call's name may stand in it.
        const QImage picture = side.timeline().grab().toImage();
        std::map<QRgb, int> counts;
        for (int y = 0; y < lane.height; ++y)
            ++counts[picture.pixel(frame.plot.left() + x, frame.top(lane) + y)];
        return QColor(
            std::ranges::max_element(counts, {}, &std::pair<const QRgb, int>::second)->first);
    };
    QCOMPARE(color(pair.a(), 100 * us), theme().computing);
    QCOMPARE(color(pair.b(), 100 * us), theme().computing);
    QCOMPARE(color(pair.a(), 5400 * us), theme().waiting);
    QCOMPARE(color(pair.b(), 5400 * us), theme().transfer);
    QCOMPARE(color(pair.a(), 5600 * us), theme().waiting);
    QCOMPARE(color(pair.b(), 5600 * us), theme().surface);

    const QRect strip = pair.b().overview().strip();
    const QImage overview = pair.b().overview().grab().toImage();
    const auto overview_at = [&](int percent) {
        return overview.pixelColor(strip.left() + strip.width() * percent / 100,
                                   strip.center().y());
    };
    QCOMPARE(overview_at(54), theme().transfer);
    QCOMPARE(overview_at(56), theme().surface);

    pair.a().session().jump({8 * ms, 9 * ms});
    QCOMPARE(color(pair.b(), 5 * ms), theme().surface);
}

void ReplayViewTest::zoom_pan_and_history_are_linked()
{
    Pair pair;
    pair.press(Qt::Key_W);
    const Interval zoomed_in = pair.a().session().view();
    QVERIFY(zoomed_in.length() < 8 * ms);
    QVERIFY(pair.is_in_step());

    pair.b().session().jump({init + ms, init + 2 * ms});
    QCOMPARE(pair.a().session().view(), (Interval{ms, 2 * ms}));
    const QRect plot = pair.b().timeline().frame().plot;
    pair.drag(pair.b().timeline(), plot.center(), plot.center() - QPoint(plot.width() / 4, 0));
    VERIFY_NEAR(pair.a().session().view().begin, 1250 * us, 2 * us);
    QVERIFY(pair.is_in_step());

    pair.b().session().back();
    pair.a().session().back();
    QCOMPARE(pair.a().session().view(), zoomed_in);
    QVERIFY(pair.is_in_step());

    // All the way out, A makes room for B's MPI_Init.
    pair.a().timeline().zoom(0.01);
    QCOMPARE(pair.a().session().view(), (Interval{-init, 10 * ms}));
    QVERIFY(pair.is_in_step());
    pair.press(Qt::Key_0);
    QCOMPARE(pair.a().session().view(), (Interval{0, 10 * ms}));
}

void ReplayViewTest::keys_go_to_the_active_run()
{
    Pair pair;
    QCOMPARE(&pair.view(), &pair.a());
    pair.press(Qt::Key_X);
    pair.press(Qt::Key_Right);
    QVERIFY(pair.b().session().item());
    QVERIFY(!pair.a().session().item());
    pair.click(pair.a().timeline(), pair.a().timeline().frame().plot.center());
    QCOMPARE(&pair.view(), &pair.a());
}

void ReplayViewTest::look_and_ranks_are_shared()
{
    Pair pair(slow_rank_trace(), balanced_trace(2));
    pair.press(Qt::Key_G);
    QTRY_VERIFY_WITH_TIMEOUT(!pair.window.busy(), 120'000);
    QCOMPARE(tile(pair.a(), "Transfer eff."), "80 %");
    QCOMPARE(tile(pair.b(), "Transfer eff."), "64 %");
    pair.press(Qt::Key_R);
    pair.type("1-3");
    QCOMPARE(pair.a().session().order().filter, (std::vector<RankId>{1, 2, 3}));
    QCOMPARE(pair.b().session().order().filter, std::vector<RankId>{1});
}

void ReplayViewTest::a_pair_is_reloaded_replaced_and_survives_a_bad_path()
{
    Pair pair(balanced_trace(), hung_trace());
    QCOMPARE(pair.window.pair()->lines().front(), "B takes at least 5.00 ms, and A 5.50 ms");
    pair.press(Qt::Key_X);
    pair.press(Qt::Key_F5);
    QCOMPARE(pair.b().session().trace().path, hung_trace());
    QVERIFY(pair.a().session().trace().complete);

    pair.window.open(slow_rank_trace(), scratch("absent"));
    pair.settle();
    QVERIFY(pair.window.banner().text().contains("absent"));
    QVERIFY(pair.b().isVisible());

    pair.window.open(slow_rank_trace());
    pair.settle();
    QCOMPARE(pair.window.views().size(), 1U);
    pair.press(Qt::Key_X);
    QCOMPARE(pair.session().view(), (Interval{0, 10 * ms}));
}

void ReplayViewTest::the_table_gives_the_changes_and_leads_to_the_call()
{
    Pair pair;
    QTabWidget &changes = pair.window.pair()->changes();
    const auto row = [&changes](int place) {
        const auto *tree = changes.currentWidget()->findChild<QTreeWidget *>();
        QStringList cells;
        for (int column = 0; column < tree->columnCount(); ++column)
            cells << tree->topLevelItem(place)->text(column);
        return cells;
    };
    // In A three ranks compute for 2 ms and wait for 6, and one computes for 8. In B all compute
    // for 3.5.
    QCOMPARE(changes.tabText(changes.currentIndex()), "Changes by site");
    QCOMPARE(row(0)[0], "MPI_Allreduce");
    QCOMPARE(row(0).mid(2, 3), (QStringList{"0", "−4.50 ms", "0"}));
    auto *sites = changes.currentWidget()->findChild<QTreeWidget *>();
    pair.click(*sites->viewport(), sites->visualItemRect(sites->topLevelItem(0)).center());
    for (const auto &[side, length] : {std::pair(&pair.a(), 800 * us), {&pair.b(), 200 * us}}) {
        QVERIFY(side->session().item().call());
        QCOMPARE(side->session().run().time_of(side->session().item()).length(), length);
    }
    changes.setCurrentIndex(changes.currentIndex() + 1);
    QCOMPARE(row(0).first(3), (QStringList{"0", "+1.50 ms", "−6.00 ms"}));
    QCOMPARE(row(2).first(3), (QStringList{"2", "−4.50 ms", "0"}));

    pair.a().show_panel("profile");
    QVERIFY(!changes.isVisible());
    pair.press(Qt::Key_Q);
    QVERIFY(changes.isVisible() && !pair.a().shows_panels());
}

void ReplayViewTest::a_function_has_one_colour_in_both_runs()
{
    // The costliest call comes first in each list.
    const auto trace_of = [](const std::string &name, const std::vector<const char *> &calls) {
        bench::TraceWriter trace(scratch(name), 1);
        Time now = 0, length = 4 * ms;
        trace.thread(0).enter("MPI_Init", 0).leave(0);
        for (const char *call : calls) {
            trace.thread(0).enter(call, now).leave(now + length);
            now += std::exchange(length, length / 2);
        }
        trace.finish();
        return scratch(name);
    };
    const Pair pair(trace_of("first", {"MPI_Pack", "MPI_Unpack"}),
                    trace_of("swapped", {"MPI_Reduce_local", "MPI_Unpack", "MPI_Pack"}));
    const auto color = [](TraceView &side, const QString &name) {
        const Key key = key_of(side.session().run(), index::Content::functions);
        const auto entry = std::ranges::find(key, name, &KeyEntry::name);
        return entry == key.end() ? QColor() : entry->color;
    };
    QCOMPARE(color(pair.a(), "MPI_Pack"), theme().series[0]);
    QCOMPARE(color(pair.b(), "MPI_Pack"), theme().series[0]);
    QCOMPARE(color(pair.b(), "MPI_Unpack"), theme().series[1]);
    QCOMPARE(color(pair.b(), "MPI_Reduce_local"), theme().series.back());
}

void ReplayViewTest::a_running_job_is_followed_and_the_choices_stay()
{
    struct Own {
        int value = 0;
    };
    Driver user(job_after("job", 10));
    QVERIFY(user.view().warnings().text().contains("up to 10.0 ms"));
    user.press(Qt::Key_R);
    user.type("1-3");
    user.press(Qt::Key_K);
    user.session().kept<Own>().value = 7;
    user.session().jump({2 * ms, 4 * ms});
    user.session().set_range(Interval{ms, 3 * ms});
    user.session().select(index::call_near(user.session().trace(), 2, 2900 * us, 0));
    user.view().show_panel("profile");
    user.settle();
    user.view().panel().findChild<QTreeWidget *>()->sortByColumn(0, Qt::AscendingOrder);
    user.window.controls().rank_filter().setFocus();

    QVERIFY(goes_on(user, "job", 20, "finished"));
    QCOMPARE(user.session().view(), (Interval{2 * ms, 4 * ms}));
    QCOMPARE(user.session().figures().summary.range, (Interval{ms, 3 * ms}));
    QCOMPARE(user.session().order().filter, (std::vector<RankId>{1, 2, 3}));
    QCOMPARE(user.window.controls().rank_filter().text(), "1-3");
    QVERIFY(user.window.controls().rank_filter().hasFocus());
    QCOMPARE(user.selected_rank(), 2);
    QCOMPARE(user.selected_time(), (Interval{2800 * us, 3 * ms}));
    QVERIFY(user.session().look().critical_path);
    QCOMPARE(user.session().kept<Own>().value, 7);
    QCOMPARE(user.view().panel().objectName(), "profile");
    QCOMPARE(user.view().panel().findChild<QTreeWidget *>()->sortColumn(), 0);
    QVERIFY(!user.window.has_running_job());
    QCOMPARE(user.view().warnings().text(), "");

    // Reading takes a twentieth of a core at most.
    QCOMPARE(Follower::pause_after(0.01).count(), 1000);
    QCOMPARE(Follower::pause_after(3).count(), 60'000);
}

void ReplayViewTest::a_view_of_the_end_moves_along_until_it_is_paused()
{
    Driver user(job_after("end", 10));
    QVERIFY(goes_on(user, "end", 12));
    QCOMPARE(user.session().view(), (Interval{0, 12 * ms}));
    user.session().jump({9 * ms, 12 * ms});
    QVERIFY(goes_on(user, "end", 20));
    QCOMPARE(user.session().view(), (Interval{17 * ms, 20 * ms}));

    user.press(Qt::Key_L, Qt::ShiftModifier);
    QVERIFY(user.view().warnings().text().contains("paused"));
    job_after("end", 30);
    QTest::qWait(1500);
    QCOMPARE(user.session().trace().span.end, 20 * ms);
    user.press(Qt::Key_F5);
    QCOMPARE(user.session().view(), (Interval{27 * ms, 30 * ms}));
}

void ReplayViewTest::one_of_two_runs_can_be_running()
{
    Pair pair(slow_rank_trace(), job_after("second", 10));
    const Run *finished = &pair.a().session().run();
    pair.a().session().jump({8 * ms, 10 * ms});
    QVERIFY(goes_on(pair, "second", 15));
    QCOMPARE(&pair.a().session().run(), finished);
    QCOMPARE(pair.a().session().view(), (Interval{13 * ms, 15 * ms}));
    QCOMPARE(pair.b().session().view(), (Interval{13 * ms, 15 * ms}));
    QVERIFY(pair.window.pair()->lines().front().contains("at least 15.0 ms"));
}

// The platform's fonts keep caches to the end, which are not ours to free.
extern "C" const char *__lsan_default_suppressions()
{
    return "leak:libfontconfig\n";
}

int main(int count, char **words)
{
    qputenv("QT_QPA_PLATFORM", "offscreen");
    qputenv("QT_QPA_PLATFORMTHEME", "");
    qputenv("XDG_CONFIG_HOME", scratch("settings").c_str());
    qunsetenv("QT_SCALE_FACTOR");
    qunsetenv("QT_SCREEN_SCALE_FACTORS");
    const QApplication application(count, words);
    apply_theme(light_theme());
    ReplayViewTest suite;
    return QTest::qExec(&suite, count, words);
}
