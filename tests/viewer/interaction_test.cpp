#include "tests/viewer/driver.h"
#include "viewer/panels/chart.h"
#include "viewer/timeline/overview.h"
#include "viewer/window/controls.h"
#include "viewer/window/search_box.h"
#include "viewer/window/summary_strip.h"

#include <QDialog>
#include <QHeaderView>
#include <QLabel>
#include <QTextBrowser>
#include <QTreeWidget>

using namespace tlog;
using namespace tlog::test;

namespace
{

void turn_wheel(Driver &user, QPoint at, int notches, Qt::KeyboardModifiers modifiers = {})
{
    QWheelEvent event(at, user.timeline().mapToGlobal(at), {}, {0, 120 * notches}, {}, modifiers,
                      Qt::NoScrollPhase, false);
    QCoreApplication::sendEvent(&user.timeline(), &event);
}

// Every tooltip that the chart in front has.
QString chart_tooltips(Driver &user, const char *panel)
{
    user.view().show_panel(panel);
    user.settle();
    auto &chart = static_cast<Chart &>(user.view().panel());
    chart.repaint();
    QStringList tips;
    for (int y = 0; y < chart.height(); y += 10)
        for (int x = 0; x < chart.width(); x += 10)
            tips << chart.tooltip_at({x, y});
    tips.removeDuplicates();
    return tips.join('\n');
}

} // namespace

void InteractionTest::the_first_screen_gives_the_figures()
{
    Driver user(slow_rank_trace());
    QStringList values;
    for (const SummaryStrip::Tile &tile : user.view().summary().tiles())
        values << tile.value;
    // The mean rank computes for 3.5 ms and the busiest for 8 ms, of 10 ms.
    QCOMPARE(values, QStringList({"10.0 ms", "35 %", "44 %", "80 %", "none"}));
}

void InteractionTest::a_finding_leads_to_its_worst_instance()
{
    Driver user(slow_rank_trace());
    user.click(*user.view().summary().cards().at(0), {40, 20});
    QCOMPARE(user.selected_rank(), 2);
    QVERIFY(user.session().view().length() < 3 * ms);
    QVERIFY(user.view()
                .findChild<QWidget *>("note")
                ->findChild<QTextBrowser *>()
                ->toPlainText()
                .contains("Rank 2"));
}

void InteractionTest::the_wheel_zooms_at_the_pointer_and_dragging_pans()
{
    Driver user(slow_rank_trace());
    const QPoint at = user.point(1, 3 * ms);
    turn_wheel(user, at, 5);
    const Interval zoomed = user.session().view();
    QVERIFY(zoomed.length() < 3 * ms);
    VERIFY_NEAR(user.x(3 * ms), at.x(), 4);

    user.drag(user.timeline(), at, at - QPoint(200, 0));
    QCOMPARE(user.session().view().length(), zoomed.length());
    VERIFY_NEAR(user.x(3 * ms), at.x() - 200, 4);
    QVERIFY(!user.session().item());

    const int height = user.lane(0).height();
    turn_wheel(user, at, 1, Qt::ControlModifier);
    QVERIFY(user.lane(0).height() > height);
}

void InteractionTest::keys_move_the_view_and_history_returns()
{
    Driver user(slow_rank_trace());
    user.session().jump({4 * ms, 6 * ms});
    user.press(Qt::Key_D);
    QCOMPARE(user.session().view(), (Interval{4300 * us, 6300 * us}));
    user.press(Qt::Key_Left, Qt::AltModifier);
    QCOMPARE(user.session().view(), (Interval{4 * ms, 6 * ms}));
    user.press(Qt::Key_Right, Qt::AltModifier);
    user.press(Qt::Key_A);
    QCOMPARE(user.session().view(), (Interval{4 * ms, 6 * ms}));
    user.press(Qt::Key_S);
    QCOMPARE(user.session().view().length(), 2800 * us);
    user.press(Qt::Key_W);
    QCOMPARE(user.session().view().length(), 2 * ms);

    user.click(user.timeline(), user.point(2, 4900 * us));
    user.press(Qt::Key_F);
    QCOMPARE(user.session().view(), (Interval{4700 * us, 5100 * us}));
    user.press(Qt::Key_0);
    QCOMPARE(user.session().view(), (Interval{0, 10 * ms}));
}

void InteractionTest::the_overview_chooses_the_view()
{
    Driver user(slow_rank_trace());
    user.drag(user.view().overview(), {user.x(2 * ms), 20}, {user.x(3 * ms), 20});
    VERIFY_NEAR(user.session().view().begin, 2 * ms, 10 * us);
    VERIFY_NEAR(user.session().view().end, 3 * ms, 10 * us);
    user.click(user.view().overview(), user.view().overview().strip().center());
    VERIFY_NEAR(user.session().view().begin, 4500 * us, 20 * us);
}

void InteractionTest::measuring_limits_the_panels()
{
    Driver user(slow_rank_trace());
    user.view().show_panel("profile");
    const auto *table = user.view().panel().findChild<QTreeWidget *>();
    QCOMPARE(table->topLevelItem(0)->text(3), "40");
    user.drag(user.timeline(), user.point(0, 4100 * us), user.point(0, 2100 * us),
              Qt::ShiftModifier);
    VERIFY_NEAR(user.session().range()->length(), 2 * ms, 10 * us);
    QCOMPARE(table->topLevelItem(0)->text(2), "3.60 ms");
    QCOMPARE(table->topLevelItem(0)->text(3), "8");
    user.press(Qt::Key_Escape);
    QCOMPARE(table->topLevelItem(0)->text(3), "40");
}

void InteractionTest::details_name_the_cause_and_jump_there()
{
    Driver user(message_trace());
    user.click(user.timeline(), user.point(1, 2300 * us));
    auto *page = user.view().panel().findChild<QTextBrowser *>();
    for (const char *fact : {"MPI_Recv on rank 1", "600 ", "400 ", "rank 0, which sent late",
                             "4.00 KiB from rank 0, tag 7", ":31"})
        QVERIFY2(page->toPlainText().contains(fact), qPrintable(fact + page->toPlainText()));

    QTextCursor link = page->document()->find("Jump there");
    link.setPosition(link.selectionStart() + 3);
    user.click(*page->viewport(), page->cursorRect(link).center());
    QCOMPARE(user.selected_time(), (Interval{2500 * us, 2600 * us}));
}

void InteractionTest::keys_step_through_events_and_matches()
{
    Driver user(message_trace());
    user.click(user.timeline(), user.point(1, 2300 * us));
    user.press(Qt::Key_Right);
    QCOMPARE(user.selected_time().begin, 3100 * us);
    user.press(Qt::Key_Up);
    QCOMPARE(user.selected_time().begin, 3500 * us);
    user.press(Qt::Key_Left);
    QCOMPARE(user.selected_time().begin, 2500 * us);

    user.press(Qt::Key_Slash);
    user.type("inner");
    QCOMPARE(user.window.controls().search().status(), "4 of 10");
    QCOMPARE(user.selected_time(), (Interval{3100 * us, 3400 * us}));
    user.press(Qt::Key_F3, Qt::ShiftModifier);
    QCOMPARE(user.selected_time().begin, 2100 * us);
}

void InteractionTest::ranks_are_sorted_filtered_pinned_and_opened()
{
    Driver user(slow_rank_trace());
    const auto shown = [&] { return user.timeline().frame().lanes.ranks(); };
    const auto choose = [&](const char *text) {
        for (QAction *action : user.window.findChildren<QAction *>())
            if (action->text() == text)
                action->trigger();
    };
    choose("Waiting");
    QCOMPARE(shown(), (std::vector<RankId>{0, 1, 3, 2}));
    choose("Caused waiting");
    QCOMPARE(shown(), (std::vector<RankId>{2, 0, 1, 3}));
    user.click(user.timeline(), user.point(3, 500 * us));
    user.press(Qt::Key_P);
    QCOMPARE(shown(), (std::vector<RankId>{3, 2, 0, 1}));
    user.press(Qt::Key_R);
    user.type("1-2");
    QCOMPARE(shown(), (std::vector<RankId>{3, 2, 1}));
    QCOMPARE(user.session().figures().summary.ranks.size(), 2U);
    user.press(Qt::Key_R);
    user.type("7");
    QCOMPARE(shown(), (std::vector<RankId>{3, 2, 1}));

    user.window.open(random_trace(5));
    user.settle();
    const auto lanes = [&] { return user.timeline().frame().lanes.all().size(); };
    QCOMPARE(lanes(), 9U);
    user.click(user.timeline(), {40, user.lane(1).center().y()});
    QCOMPARE(lanes(), 7U);
}

void InteractionTest::the_profile_sorts_and_leads_to_the_longest()
{
    Driver user(message_trace());
    user.press(Qt::Key_5);
    auto *table = user.view().panel().findChild<QTreeWidget *>();
    QCOMPARE(table->topLevelItem(0)->text(0), "step");
    user.click(*table->header()->viewport(), {table->header()->sectionViewportPosition(2) + 30, 8});
    QCOMPARE(table->topLevelItem(0)->text(0), "MPI_Recv");
    user.click(*table->viewport(), table->visualItemRect(table->topLevelItem(0)).center());
    QCOMPARE(user.selected_rank(), 1);
    QCOMPARE(user.selected_time().length(), 600 * us);
}

void InteractionTest::charts_give_their_figures()
{
    Driver user(message_trace());
    QVERIFY(chart_tooltips(user, "balance")
                .contains("Computing: 4.00 ms<br>Waiting: 4.00 ms<br>Transfer: 2.00 ms"));
    QVERIFY(chart_tooltips(user, "matrix")
                .contains("From rank 0 to rank 1</b><br>Count: 10<br>Bytes: 40.0 KiB"));
    QVERIFY(chart_tooltips(user, "latency").contains("Mean latency: 200 "));
    QVERIFY(chart_tooltips(user, "durations").contains("Count: 10<br>Total: 6.00 ms"));

    user.window.open(overlap_trace());
    user.settle();
    user.view().show_panel("overlap");
    const QTreeWidgetItem *row = user.view().panel().findChild<QTreeWidget *>()->topLevelItem(0);
    QCOMPARE(row->text(6), "12.0 ms");
    QCOMPARE(row->text(8), "75 %");
}

void InteractionTest::the_key_list_opens()
{
    Driver user(slow_rank_trace());
    user.press(Qt::Key_Question);
    const auto *list = user.window.findChild<QDialog *>();
    QVERIFY(list && list->isVisible());
    QVERIFY(list->findChildren<QLabel *>().at(1)->text().contains("<b>W</b></td><td>Zoom in"));
}
