// The program's code in the timeline, on traces whose pictures can be worked out on paper.
#include "analysis/index/stretch.h"
#include "bench/trace_writer.h"
#include "tests/viewer/driver.h"
#include "viewer/model/description.h"
#include "viewer/panels/panel.h"
#include "viewer/timeline/legend.h"
#include "viewer/timeline/raster.h"

#include <QTextBrowser>

#include <numeric>

using namespace tlog;
using namespace tlog::test;
using bench::ThreadWriter;
using index::Content;

namespace
{

void write_barrier(ThreadWriter &thread, Time enter, Time leave)
{
    thread.enter("MPI_Barrier", enter, 20).begin_collective();
    thread.at(leave).end_collective(OTF2_COLLECTIVE_OP_BARRIER).leave(leave);
}

// 2 ranks, 10 steps of 100 ms, with a sample in the middle of each 4 ms. Both run `assemble` for
// 20 ms, `solve` itself for 8 ms, and then its `kernel`: rank 1 until 40 ms, and rank 0 until 80
// ms, but in step 5 until 96 ms. Then `reduce` is in a barrier until the step ends.
const std::string &sampled_trace()
{
    static const std::string path = write_trace("sampled", 2, [](ThreadWriter &thread, int rank) {
        for (Time step = 0; step < 1000 * ms; step += 100 * ms) {
            const Time done = rank == 1 ? 40 * ms : step == 500 * ms ? 96 * ms : 80 * ms;
            for (Time at = 2 * ms; at < done; at += 4 * ms)
                thread.at(step + at).sample(at < 20 * ms   ? "assemble"
                                            : at < 28 * ms ? "solve"
                                                           : "solve/kernel");
            write_barrier(thread.with_call_path("reduce"), step + done, step + 100 * ms);
        }
        return 1000 * ms;
    });
    return path;
}

// 1 rank, 8,000 steps of 100 us, so that few stretches have a sample. The first 60 us are `push` in
// three samples of four, and `sort` in the other. From 70 to 85 us it is always in `pack`, whose
// samples hold it up for 14 us.
const std::string &fine_trace()
{
    static const std::string path = write_trace("fine", 1, [](ThreadWriter &thread, int) {
        for (int step = 0; step < 8000; ++step) {
            const Time begin = step * 100 * us;
            if (step % 50 == 7)
                thread.at(begin + 30 * us).sample(step % 200 == 7 ? "sort" : "push");
            thread.enter("MPI_Comm_free", begin + 60 * us, 1).leave(begin + 70 * us);
            if (step % 200 == 31)
                thread.at(begin + 80 * us).sample("pack");
            thread.enter("MPI_Comm_free", begin + (step % 200 == 31 ? 99 : 85) * us, 2)
                .leave(begin + 100 * us);
        }
        return 800 * ms;
    });
    return path;
}

// 2 ranks. Up to a barrier from 200 to 210 ms, rank 0 is preempted for a quarter of the time, and
// rank 1 is blocked for half of it; else they run `work`. Rank 0 ends at 250 ms, rank 1 at 400 ms.
const std::string &outage_trace()
{
    static const std::string path = write_trace("outages", 2, [](ThreadWriter &thread, int rank) {
        thread.at(0).without_core(0, 0, 0);
        for (Time at = 2 * ms; at < 200 * ms; at += (rank == 0 ? 16 * ms / 3 : 8 * ms))
            thread.at(at).sample("work");
        thread.at(200 * ms).without_core(200 * ms, rank == 0 ? 50 * ms : 0,
                                         rank == 0 ? 0 : 100 * ms);
        write_barrier(thread, 200 * ms, 210 * ms);
        return rank == 0 ? 250 * ms : 400 * ms;
    });
    return path;
}

// Another tool's, with instrumented functions. 16 ranks, 10 steps of 10 ms inside `main`: `flux`
// from 1 to 4 ms and `update` from there to 8 ms, then a barrier.
const std::string &instrumented_trace()
{
    static const std::string path = write_trace(
        "instrumented", 16,
        [](ThreadWriter &thread, int) {
            thread.enter("main", 0);
            for (Time step = 0; step < 100 * ms; step += 10 * ms) {
                thread.enter("flux", step + ms).leave(step + 4 * ms);
                thread.enter("update", step + 4 * ms).leave(step + 8 * ms);
                write_barrier(thread, step + 8 * ms, step + 10 * ms);
            }
            thread.leave(100 * ms);
            return 100 * ms;
        },
        "");
    return path;
}

RoutineId routine(const Run &run, const char *name)
{
    return run.whole.code.map->find_routines(name).at(0);
}

QColor color_of(const Driver &user, const char *name)
{
    return function_color(user.session().run(), routine(user.session().run(), name));
}

// The mean share of a function in the first rank's row.
double share_of(const Run &run, const char *name, Interval range, std::size_t columns)
{
    index::Shares shares(run.categories(Content::code),
                         index::Columns::over(range.begin, range.end, columns));
    run.index_rows({{Content::code, {0}, none, 0}}).front()->measure(shares);
    const float *own = shares.of(run.states.count() - 1 + run.code.of(routine(run, name)));
    return std::accumulate(own, own + columns, 0.0) / static_cast<double>(columns);
}

// The boxes of a level that begin in a range, as "name begin-end" in milliseconds.
QStringList boxes(const Run &run, unsigned depth, Interval range)
{
    QStringList found;
    const auto first = static_cast<std::uint32_t>(run.stack(0, depth)->seek(range.begin).item);
    for (Item box{Item::Kind::function, 0, first, static_cast<std::uint16_t>(depth)};
         box && run.time_of(box).begin < range.end; box = run.step_from(box, true))
        found << QString("%1 %2-%3")
                     .arg(run.trace.routines[run.code_of(box).routine].name.c_str())
                     .arg(static_cast<double>(run.time_of(box).begin) / ms)
                     .arg(static_cast<double>(run.time_of(box).end) / ms);
    return found;
}

double height_of(const Driver &user, RankId rank, Time time, const QColor &color)
{
    const QImage picture = user.picture();
    const QRect lane = user.lane(rank);
    int count = 0;
    for (int y = lane.top(); y <= lane.bottom(); ++y)
        count += picture.pixelColor(user.x(time), y) == color ? 1 : 0;
    return static_cast<double>(count) / lane.height();
}

QString details(const Driver &user)
{
    return user.view().panel().findChild<QTextBrowser *>()->toPlainText().simplified();
}

#define VERIFY_HAS(text, part) QVERIFY2((text).contains(part), qPrintable(text))

// The distance in Oklab, where 0.02 is just noticeable.
double difference(const QColor &first, const QColor &second)
{
    const auto oklab = [](const QColor &color) {
        const auto linear = [](double value) { return std::pow(value, 2.2); };
        const double r = linear(color.redF()), g = linear(color.greenF()),
                     b = linear(color.blueF());
        const double l = std::cbrt(0.4122 * r + 0.5363 * g + 0.0514 * b);
        const double m = std::cbrt(0.2119 * r + 0.6807 * g + 0.1074 * b);
        const double s = std::cbrt(0.0883 * r + 0.2817 * g + 0.6300 * b);
        return std::array{0.2105 * l + 0.7936 * m - 0.0041 * s,
                          1.9780 * l - 2.4286 * m + 0.4506 * s,
                          0.0259 * l + 0.7828 * m - 0.8087 * s};
    };
    const auto a = oklab(first), b = oklab(second);
    return std::hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2]);
}

} // namespace

void CodeTimelineTest::computing_has_the_colors_of_its_functions()
{
    Driver user(sampled_trace());
    QCOMPARE(user.color(0, 210 * ms), color_of(user, "assemble"));
    QCOMPARE(user.color(0, 224 * ms), color_of(user, "solve"));
    QCOMPARE(user.color(0, 270 * ms), color_of(user, "kernel"));
    QCOMPARE(user.color(1, 260 * ms), theme().waiting);
    QCOMPARE(color_of(user, "kernel"), theme().code[0]); // it causes the waiting
    VERIFY_HAS(user.view().legend().names().join(' '), "Samples: kernel assemble solve");

    // Each sample has its dot.
    user.session().jump({200 * ms, 220 * ms});
    const QImage picture = user.picture();
    for (Time at = 201 * ms; at < 220 * ms; at += ms)
        QCOMPARE(picture.pixelColor(user.x(at), user.lane(0).top() + 1) !=
                     color_of(user, "assemble"),
                 at % (4 * ms) == 2 * ms);

    user.session().set_look({.coloring = Coloring::state});
    QCOMPARE(user.color(0, 210 * ms), theme().computing);
    QVERIFY(!user.view().legend().names().contains("kernel"));
}

void CodeTimelineTest::short_stretches_show_the_shares_of_their_like()
{
    const auto run = index::load_indexed(fine_trace());
    // From the index's sums, and from single extents.
    for (const Interval range : {Interval{0, 800 * ms}, {300 * ms, 301 * ms}}) {
        VERIFY_NEAR(share_of(*run, "push", range, 500), 0.45, 0.001);
        VERIFY_NEAR(share_of(*run, "sort", range, 500), 0.15, 0.001);
        VERIFY_NEAR(share_of(*run, "pack", range, 500), 0.15, 0.001);
    }
    // No function strays into the stretches of another, or into a call.
    VERIFY_NEAR(share_of(*run, "pack", {700 * us, 770 * us}, 10), 0.0, 1e-4);
    VERIFY_NEAR(share_of(*run, "pack", {770 * us, 785 * us}, 10), 1.0, 1e-4);
    // A stretch that caught one sample is no more certain for that.
    VERIFY_NEAR(share_of(*run, "sort", {700 * us, 760 * us}, 10), 0.25, 1e-4);

    const index::StretchParts parts = index::parts_of(*run, 0, {ms, 1060 * us});
    QCOMPARE(parts.functions.size(), 2U);
    QCOMPARE(parts.functions[0].time, 45 * us);
    QCOMPARE(parts.own_samples, 0U);
    QCOMPARE(parts.like_samples, 160U);
    // Two samples say too little of other stretches.
    const auto scarce = index::load_indexed(write_trace("scarce", 1, [](ThreadWriter &thread, int) {
        for (Time begin = 0; begin < 10 * ms; begin += 100 * us) {
            if (begin == ms || begin == 5 * ms)
                thread.at(begin + 30 * us).sample("push");
            thread.enter("MPI_Comm_free", begin + 60 * us, 1).leave(begin + 100 * us);
        }
        return 10 * ms;
    }));
    QCOMPARE(boxes(*scarce, 1, {0, 10 * ms}), QStringList({"push 1-1.06", "push 5-5.06"}));
    // Without call paths, nothing is known of the stack during a call.
    QCOMPARE(boxes(*run, 0, {ms, 1100 * us}), QStringList({"main 1-1.06", "main 1.07-1.085"}));
}

void CodeTimelineTest::a_rank_opens_into_a_flame_chart()
{
    Driver user(sampled_trace());
    const Run &run = user.session().run();
    QCOMPARE(boxes(run, 0, {0, 1000 * ms}), QStringList({"main 0-1000"}));
    QCOMPARE(boxes(run, 1, {500 * ms, 600 * ms}),
             QStringList({"assemble 500-520", "solve 520-596", "reduce 596-600"}));
    QCOMPARE(boxes(run, 2, {400 * ms, 600 * ms}),
             QStringList({"kernel 428-480", "kernel 528-596"}));

    // A deep stack that takes next to no time, such as an import's, gets no lanes.
    const auto brief = index::load_indexed(write_trace("import", 1, [](ThreadWriter &thread, int) {
        for (Time at = 2 * ms; at < 400 * ms; at += 4 * ms)
            thread.at(at).sample(at == 2 * ms ? "import/find/load/run" : "work");
        return 400 * ms;
    }));
    QCOMPARE(brief->code_of_threads[0].depth, 2U);

    QCOMPARE(user.timeline().frame().in_sight.size(), 2U);
    user.click(user.timeline(), {40, user.lane(0).center().y()});
    QCOMPARE(user.timeline().frame().in_sight.size(), 5U);
    QCOMPARE(user.color(0, 250 * ms, 2), color_of(user, "solve"));
    QCOMPARE(user.color(0, 250 * ms, 3), color_of(user, "kernel"));
    QVERIFY(user.color(0, 224 * ms, 3) != color_of(user, "kernel"));

    user.click(user.timeline(), user.point(0, 250 * ms, 2));
    QCOMPARE(user.selected_time(), (Interval{220 * ms, 280 * ms}));
    QCOMPARE(user.session().code().routine, routine(run, "solve"));
    VERIFY_HAS(details(user), "about 60.0 ms");
    user.press(Qt::Key_Right);
    QCOMPARE(user.selected_time(), (Interval{280 * ms, 300 * ms}));
}

void CodeTimelineTest::a_selected_function_is_shown_alone()
{
    Driver user(sampled_trace());
    const auto row_of = [&] { return user.timeline().frame().in_sight.front()->row; };
    QCOMPARE(user.color(0, 270 * ms), color_of(user, "kernel"));
    const auto ordinary = row_of();
    // Until its rows are ready, a frame is drawn from the old ones.
    user.session().select_code({routine(user.session().run(), "assemble")});
    QVERIFY(user.timeline().busy() && row_of() == ordinary);
    user.click(user.view().legend(), user.view().legend().box_of("solve").center());
    QCOMPARE(user.color(0, 210 * ms), theme().computing);
    QCOMPARE(user.color(1, 224 * ms), color_of(user, "solve"));
    QCOMPARE(user.color(0, 270 * ms), color_of(user, "solve")); // with what it calls
    QCOMPARE(user.color(1, 260 * ms), theme().waiting);
    user.press(Qt::Key_Escape);
    QVERIFY(row_of() == ordinary);
    QCOMPARE(user.color(0, 210 * ms), color_of(user, "assemble"));
}

void CodeTimelineTest::a_stretch_gives_its_functions_and_the_waiting_it_caused()
{
    Driver user(sampled_trace());
    const Run &run = user.session().run();
    user.click(user.timeline(), user.point(0, 510 * ms));
    QCOMPARE(user.selected_time(), (Interval{500 * ms, 596 * ms}));
    QCOMPARE(user.session().code().routine, routine(run, "kernel"));
    QCOMPARE(user.color(0, 210 * ms), color_of(user, "assemble"));
    for (const char *part :
         {"Computing on rank 0", "Caused waiting 56.0 ms", "Duration 96.0 ms", "kernel 68.0 ms",
          "assemble 20.0 ms", "solve 8.00 ms", "Samples 24 of its own", "After MPI_Barrier",
          "Before MPI_Barrier", "First to wait rank 1"})
        VERIFY_HAS(details(user), part);
    user.press(Qt::Key_Right);
    VERIFY_HAS(details(user), "Caused waiting 40.0 ms");
    user.click(user.timeline(), user.point(1, 510 * ms));
    VERIFY_HAS(details(user), "Caused waiting 0 s");

    // All stretches together cause what the report charges to computing.
    for (const std::string &path : {sampled_trace(), slow_rank_trace(), dense_trace(8, 100)}) {
        const auto other = index::load_indexed(path);
        double sum = 0;
        for (const Column<float> &costs : index::find_stretch_costs(other->trace))
            sum = std::accumulate(costs.begin(), costs.end(), sum);
        for (const Cause &cause : other->whole.causes.causes)
            sum -= cause.kind == CauseKind::computing ? cause.cost_s : 0;
        VERIFY_NEAR(sum, 0.0, 1e-6);
    }
}

void CodeTimelineTest::time_without_a_core_and_an_early_end_show()
{
    Driver user(outage_trace());
    VERIFY_NEAR(height_of(user, 0, 150 * ms, theme().preempted), 0.25, 0.02);
    VERIFY_NEAR(height_of(user, 0, 150 * ms, color_of(user, "work")), 0.75, 0.04);
    VERIFY_NEAR(height_of(user, 1, 150 * ms, theme().blocked), 0.5, 0.02);
    QCOMPARE(user.color(0, 300 * ms), theme().finished_early);
    QCOMPARE(user.color(1, 300 * ms), theme().computing); // no sample tells more
    VERIFY_HAS(user.view().legend().names().join(' '), "Finished early Preempted Blocked");

    user.click(user.timeline(), user.point(1, 100 * ms));
    VERIFY_HAS(details(user), "work 100 ms");
    VERIFY_HAS(details(user), "Blocked 100 ms");
    // The overview has them too, as means of both ranks over 400 ms.
    const Run &run = user.session().run();
    const index::Shares whole = run.overview.resampled(1);
    VERIFY_NEAR(*whole.of(run.states.preempted), 25.0 / 400, 1e-3);
    VERIFY_NEAR(*whole.of(run.states.finished_early), 75.0 / 400, 1e-3);
}

void CodeTimelineTest::instrumented_functions_are_on_the_first_screen()
{
    Driver user(instrumented_trace());
    QCOMPARE(user.color(7, 30500 * us), color_of(user, "main"));
    QCOMPARE(user.color(7, 32 * ms), color_of(user, "flux"));
    QCOMPARE(user.color(7, 36 * ms), color_of(user, "update"));
    VERIFY_HAS(user.view().legend().names().join(' '), "Regions: update flux main");

    user.click(user.timeline(), {40, user.lane(0).center().y()});
    QCOMPARE(user.color(0, 39 * ms, 1), color_of(user, "main"));
    QCOMPARE(user.color(0, 32 * ms, 2), color_of(user, "flux"));
    user.click(user.timeline(), user.point(0, 32 * ms));
    for (const char *part : {"update 4.00 ms", "flux 3.00 ms", "main 1.00 ms"})
        VERIFY_HAS(details(user), part);
}

void CodeTimelineTest::a_band_adds_up_and_has_a_legend_for_each_part()
{
    // The receive is posted from 0 to 10 us, its sender comes at 700 us, and it ends at 900 us.
    Driver user(late_exchange_trace());
    const QString tip = user.timeline().tooltip_at(user.point(0, 500 * us, 1));
    for (const char *part : {"Duration: 900 ", "In MPI, own calls: 210 ", "Not under way: 690 "})
        VERIFY_HAS(tip, part);
    const Key key = key_of(user.session().run(), Content::exchanges);
    QCOMPARE(user.color(0, 5 * us, 1), theme().transfer);
    QCOMPARE(user.color(0, 695 * us, 1), color_in(key, index::not_under_way_part));
    QCOMPARE(user.color(0, 705 * us, 1), theme().transfer);
    for (index::Category part = 1; part < index::band_categories; ++part)
        QVERIFY(user.view().legend().names().contains(words_for(index::BandPart{part}).name));

    // Alone it costs 400 us, of which 100 us are left in MPI beside 790 us of work.
    Driver hider(overlap_trace());
    hider.session().jump({1 * ms, 2 * ms});
    hider.click(hider.timeline(), hider.point(0, 1500 * us, 1));
    VERIFY_HAS(details(hider), "Alone 400 ");
    VERIFY_HAS(details(hider), "so at least 300 ");
    const QImage panel = hider.view().panel().grab().toImage();
    const auto widest = [&](const QColor &color) {
        int most = 0;
        for (int y = 0; y < panel.height(); ++y) {
            int count = 0;
            for (int x = 0; x < panel.width(); ++x)
                count += panel.pixel(x, y) == color.rgb() ? 1 : 0;
            most = std::max(most, count);
        }
        return static_cast<double>(most);
    };
    VERIFY_NEAR(widest(theme().hidden) / widest(theme().unused), 300.0 / 490, 0.01);
    VERIFY_NEAR(widest(theme().transfer) / widest(theme().unused), 400.0 / 490, 0.01);
}

void CodeTimelineTest::thin_rows_never_blend_waiting_and_transfer()
{
    // Each pixel of rank 3 holds 30 % of waiting and 30 % of transfer, whose blend would be grey.
    const auto loaded = index::load_indexed(dense_trace(4, 10'000));
    const Run &run = *loaded;
    index::Shares shares(run.states.count(), index::Columns::over(0, 45 * ms, 500));
    run.index_rows({{Content::states, {3}, none, 0}}).front()->measure(shares);
    QImage row(500, 3, QImage::Format_RGB32);
    paint_blended(row, 0, 3, shares, key_of(run, Content::states), theme().surface.rgb());
    int orange = 0, blue = 0;
    for (int pixel = 0; pixel < 1500; ++pixel) {
        const QColor color = row.pixelColor(pixel % 500, pixel / 500);
        orange += difference(color, mixed(theme().computing, theme().waiting, 0.6)) < 0.02;
        blue += difference(color, mixed(theme().computing, theme().transfer, 0.6)) < 0.02;
    }
    QCOMPARE(orange + blue, 1500);
    VERIFY_NEAR(orange, 750, 15);
}

void CodeTimelineTest::functions_resemble_no_state()
{
    for (const Theme *t : {&light_theme(), &dark_theme()}) {
        std::vector<QColor> taken{t->computing, t->waiting,   t->transfer, t->io,
                                  t->polling,   t->idle,      t->tracer,   t->unfinished,
                                  t->hidden,    t->preempted, t->blocked,  t->finished_early};
        for (const QColor &color : t->code) {
            for (const QColor &other : taken)
                QVERIFY2(difference(color, other) > 0.09, qPrintable(color.name() + other.name()));
            taken.push_back(color);
        }
        for (const QColor &color : t->series)
            QVERIFY2(difference(color, t->hidden) > 0.09, qPrintable(color.name()));
    }
}
