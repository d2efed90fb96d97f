#include "bench/trace_writer.h"
#include "tests/replay/viewer_suite.h"
#include "tests/viewer/driver.h"
#include "viewer/model/forecast.h"
#include "viewer/panels/panel.h"
#include "viewer/timeline/overview.h"
#include "viewer/window/banner.h"
#include "viewer/window/pair_view.h"
#include "viewer/window/summary_strip.h"

#include <QApplication>
#include <QTextBrowser>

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
    QCOMPARE(pair.window.pair()->lines(),
             (QStringList{"B takes 45 % less time than A: 5.50 ms against 10.0 ms",
                          "The mean rank: waiting −4.50 ms"}));
    const auto color = [](TraceView &side, Time since_init) {
        const auto frame = side.timeline().frame();
        const Lane &lane = frame.lanes.of_rank(0)[0];
        const auto x = static_cast<int>(since_init * frame.plot.width() / (10 * ms));
        return side.timeline().grab().toImage().pixelColor(frame.plot.left() + x,
                                                           frame.top(lane) + lane.height - 3);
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
