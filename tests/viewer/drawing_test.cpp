#include "tests/viewer/driver.h"
#include "viewer/panels/panel.h"
#include "viewer/timeline/legend.h"
#include "viewer/window/banner.h"

#include <QPainter>
#include <QRegularExpression>
#include <QTreeWidget>

#include <cmath>

using namespace tlog;
using namespace tlog::test;

namespace
{

int distance(const QColor &a, const QColor &b)
{
    return std::max({std::abs(a.red() - b.red()), std::abs(a.green() - b.green()),
                     std::abs(a.blue() - b.blue())});
}

int count_of(const QImage &picture, const QRect &box, const QColor &color, int tolerance = 0)
{
    int count = 0;
    for (int y = box.top(); y <= box.bottom(); ++y)
        for (int x = box.left(); x <= box.right(); ++x)
            count += distance(picture.pixelColor(x, y), color) <= tolerance ? 1 : 0;
    return count;
}

// As seen without red or without green cones (Viénot, Brettel and Mollon, 1999).
QColor seen_by_dichromat(const QColor &color, bool protanope)
{
    const auto linear = [](double value) { return std::pow(value, 2.2); };
    const double red = linear(color.redF());
    const double green = linear(color.greenF());
    const double yellow =
        protanope ? 0.11238 * red + 0.88762 * green : 0.29275 * red + 0.70725 * green;
    const double blue = linear(color.blueF()) + (protanope ? 0.00401 : -0.02234) * (red - green);
    const auto encoded = [](double value) {
        return qRound(255 * std::pow(std::clamp(value, 0.0, 1.0), 1 / 2.2));
    };
    return {encoded(yellow), encoded(yellow), encoded(blue)};
}

} // namespace

void DrawingTest::a_wait_is_a_part_of_its_call()
{
    Driver user(slow_rank_trace());
    QCOMPARE(user.color(0, 3100 * us), theme().computing);
    QCOMPARE(user.color(0, 3500 * us), theme().waiting);
    QCOMPARE(user.color(0, 3900 * us), theme().transfer);
    QCOMPARE(user.color(2, 3500 * us), theme().computing);
    QCOMPARE(user.color(2, 3900 * us), theme().transfer);
    QCOMPARE(user.picture().pixelColor(user.x(3500 * us), user.lane(0).top()), theme().transfer);
}

void DrawingTest::the_edges_of_wide_calls_are_straight()
{
    // 4 us to a pixel, so the wait ends a quarter into a pixel.
    Driver user(slow_rank_trace());
    const QRect lane = user.lane(0);
    user.session().jump({3 * us, (3 + 4 * lane.width()) * us});
    const QImage picture = user.picture();
    const QRect edge(lane.left() + 199, lane.top() + 1, 1, lane.height() - 2);
    QCOMPARE(count_of(picture, edge, mixed(theme().transfer, theme().waiting, 0.25), 1),
             edge.height());
}

void DrawingTest::crowded_pixels_show_true_shares()
{
    // 18 steps to a pixel: every column must show the same 30 %, with no stripes.
    Driver user(dense_trace(4, 20'000));
    const QImage picture = user.picture();
    const QRect lane = user.lane(3);
    for (int x = lane.left(); x < user.x(95 * ms); ++x) {
        const QRect column(x, lane.top(), 1, lane.height());
        const double tolerance = 0.02 * lane.height() + 1.5;
        VERIFY_NEAR(count_of(picture, column, theme().waiting), 0.3 * lane.height(), tolerance);
        VERIFY_NEAR(count_of(picture, column, theme().transfer), 0.3 * lane.height(), tolerance);
    }
    QCOMPARE(count_of(picture, user.lane(2), theme().waiting), 0);
    const QString tip = user.timeline().tooltip_at(user.point(3, 30 * ms));
    QVERIFY2(tip.contains(QRegularExpression("Waiting: (29|30|31) %")), qPrintable(tip));
}

void DrawingTest::a_heat_map_shows_true_shares_and_the_rare_wait()
{
    Driver user(dense_trace(512, 200));
    const std::size_t group = user.timeline().frame().lanes.ranks_per_lane();
    QVERIFY(group >= 4);
    QVERIFY(user.lane(511).bottom() < user.timeline().height());
    // The sign of rank 1's wait leads to it, though a pixel holds several ranks.
    user.click(user.timeline(), {user.x(1050 * us), user.lane(1).center().y()});
    QCOMPARE(user.selected_rank(), 1);
    user.press(Qt::Key_Escape);
    QVERIFY(count_of(user.picture(), QRect(user.x(1050 * us) - 5, user.lane(0).top(), 10, 8),
                     theme().waiting) > 10);

    // One rank in four waits at this moment.
    user.session().jump({100 * us, 200 * us});
    // A large window has so many rows that its cells are two pixels wide.
    for (const QSize size : {QSize(1280, 720), QSize(1921, 1080)}) {
        user.window.resize(size);
        user.settle();
        const QImage picture = user.picture();
        for (RankId rank = 0; rank < 512; ++rank) {
            const int y = user.lane(rank).top();
            QVERIFY(distance(picture.pixelColor(user.x(155 * us), y),
                             mixed(theme().computing, theme().waiting, 0.25)) <= 1);
            QCOMPARE(picture.pixelColor(user.x(198 * us), y), theme().transfer);
        }
    }
    QCOMPARE(user.timeline().frame().in_sight.size(), 128U);
}

void DrawingTest::colors_follow_functions()
{
    Driver user(message_trace());
    user.press(Qt::Key_M);
    user.press(Qt::Key_C);
    QCOMPARE(user.color(1, 2300 * us), theme().series[0]);
    QCOMPARE(user.color(0, 2550 * us), theme().series[1]);
    QCOMPARE(user.view().legend().names().mid(0, 3),
             QStringList({"Outside MPI", "MPI_Recv", "MPI_Send"}));
}

void DrawingTest::bands_show_hidden_exposed_and_unused()
{
    // The even steps give a reference of 400 us, of which the odd ones expose 100 us.
    Driver user(overlap_trace());
    user.session().jump({1 * ms, 2 * ms});
    QCOMPARE(user.color(0, 1005 * us, 1), theme().transfer);
    QCOMPARE(user.color(0, 1020 * us, 1), theme().hidden);
    QCOMPARE(user.color(0, 1300 * us, 1), theme().hidden);
    QCOMPARE(user.color(0, 1320 * us, 1), theme().unused);
    QCOMPARE(user.color(0, 1790 * us, 1), theme().unused);
    QCOMPARE(user.color(0, 1850 * us, 1), theme().transfer);
    QCOMPARE(user.color(0, 1950 * us, 1), theme().surface);
    QVERIFY(user.timeline().tooltip_at(user.point(0, 1500 * us, 1)).contains("Hidden: 300 "));
    QVERIFY(user.view().legend().names().contains("Unused window"));
}

void DrawingTest::regions_marks_and_arrows_are_drawn()
{
    Driver user(message_trace());
    user.session().jump({0, 1 * ms});
    QVERIFY(user.color(0, 380 * us, 2) != user.color(0, 420 * us, 2));
    QCOMPARE(user.color(0, 420 * us, 1), user.color(0, 950 * us, 1));
    QCOMPARE(count_of(user.picture(), QRect(user.x(800 * us) - 1, user.lane(0).top() + 8, 3, 1),
                      theme().text),
             1);

    // Halfway between the two calls, only an arrow can darken the gap between the ranks.
    const QRect gap(user.x(500 * us), user.lane(1).top() - 2, user.x(700 * us) - user.x(500 * us),
                    1);
    QVERIFY(count_of(user.picture(), gap, theme().surface) < gap.width());
    user.press(Qt::Key_M);
    QCOMPARE(count_of(user.picture(), gap, theme().surface), gap.width());
}

void DrawingTest::one_sided_calls_and_io_have_their_place()
{
    Driver user(one_sided_trace());
    user.session().jump({0, 1 * ms});
    QCOMPARE(user.color(0, 550 * us), theme().waiting);
    QCOMPARE(user.color(1, 850 * us), theme().io);
    QVERIFY(user.timeline().tooltip_at(user.point(0, 150 * us)).contains("4.00 KiB to rank 1"));
    QVERIFY(user.timeline().tooltip_at(user.point(1, 850 * us)).contains("Write: 2.00 KiB"));
    QVERIFY(user.view().legend().names().contains("One-sided"));

    // Rank 1 computes meanwhile. A put reaches its row late in the call, and a get leaves it early.
    const auto marked = [&](Time from) {
        const QRect box(user.x(from), user.lane(1).top(), user.x(45 * us) - user.x(0),
                        user.lane(1).height());
        return count_of(user.picture(), box, theme().computing) < box.width() * box.height();
    };
    QVERIFY(!marked(100 * us) && marked(155 * us));
    QVERIFY(marked(300 * us) && !marked(355 * us));

    user.press(Qt::Key_9);
    const auto *table = user.view().panel().findChild<QTreeWidget *>();
    QStringList cells;
    for (int row = 0; row < table->topLevelItemCount(); ++row)
        for (int column = 0; column < table->columnCount(); ++column)
            cells << table->topLevelItem(row)->text(column);
    QCOMPARE(cells, QStringList({"Rank 1", "1.00 ms", "", "1.00 ms", "", "20.0 KiB", "Rank 0",
                                 "4.00 ms", "50.0 KiB", "0 s", "", ""}));
}

void DrawingTest::a_collective_lights_up_its_members()
{
    Driver user(slow_rank_trace());
    user.click(user.timeline(), user.point(0, 3500 * us));
    QCOMPARE(user.color(3, 3500 * us), theme().waiting);
    QCOMPARE(user.color(2, 3900 * us), theme().transfer);
    QVERIFY(distance(user.color(3, 4500 * us), theme().waiting) > 60);
    const QRect before_arrival(user.x(3000 * us), user.lane(2).top(),
                               user.x(3750 * us) - user.x(3000 * us), user.lane(2).height());
    QVERIFY(count_of(user.picture(), before_arrival, theme().text) > 300); // its tag
}

void DrawingTest::the_critical_path_lies_on_the_slow_rank()
{
    Driver user(slow_rank_trace());
    user.press(Qt::Key_K);
    for (RankId rank = 0; rank < 4; ++rank) {
        const QRect column(user.x(5100 * us), user.lane(rank).top(), 1, user.lane(rank).height());
        QCOMPARE(count_of(user.picture(), column, theme().path), rank == 2 ? 3 : 0);
    }
}

void DrawingTest::calls_that_never_returned_stand_out()
{
    Driver user(hung_trace());
    QCOMPARE(user.color(0, 500 * us), theme().computing);
    QCOMPARE(user.color(1, 4 * ms), theme().unfinished);
    QVERIFY(!user.view().warnings().text().isEmpty());
    QVERIFY(user.view().legend().names().contains("Never returned"));
    QVERIFY(user.timeline().tooltip_at(user.point(1, 4 * ms)).contains("from rank 0"));
}

void DrawingTest::themes_keep_states_apart_for_the_color_blind()
{
    for (const Theme *t : {&light_theme(), &dark_theme()})
        for (const auto &colors : {std::vector{t->computing, t->waiting, t->transfer, t->polling},
                                   {t->hidden, t->transfer, t->unused}})
            for (const bool protanope : {false, true})
                for (std::size_t a = 0; a < colors.size(); ++a)
                    for (std::size_t b = 0; b < a; ++b)
                        QVERIFY2(distance(seen_by_dichromat(colors[a], protanope),
                                          seen_by_dichromat(colors[b], protanope)) > 50,
                                 qPrintable(colors[a].name() + colors[b].name()));

    Driver user(slow_rank_trace());
    user.press(Qt::Key_T);
    const QColor dark_wait = user.color(0, 500 * us);
    user.press(Qt::Key_T);
    QCOMPARE(dark_wait, dark_theme().waiting);
    QCOMPARE(user.color(0, 500 * us), light_theme().waiting);
}

void DrawingTest::a_dense_screen_gets_its_own_pixels()
{
    Driver user(slow_rank_trace());
    const auto frame = user.timeline().frame();
    QImage screen(user.timeline().size() * 2, QImage::Format_RGB32);
    screen.setDevicePixelRatio(2);
    QImage rows;
    QPainter painter(&screen);
    paint_rows(painter, frame, rows);
    QCOMPARE(rows.size(), frame.plot.size() * 2);
    QCOMPARE(screen.pixelColor(user.point(3, 9500 * us) * 2), theme().waiting);
}
