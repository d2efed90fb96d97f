#include "analysis/index/chain.h"
#include "tests/viewer/panel_support.h"
#include "viewer/model/forecast.h"
#include "viewer/panels/code_views.h"
#include "viewer/panels/sources.h"
#include "viewer/style/key.h"
#include "viewer/window/summary_strip.h"

#include <QComboBox>
#include <QDir>
#include <QFileDialog>
#include <QLabel>
#include <QMessageBox>
#include <QSettings>
#include <QTableView>
#include <QTextBrowser>
#include <QToolButton>
#include <QTreeWidget>

using namespace tlog;
using namespace tlog::test;

namespace
{

// 4 ranks, 20 steps of 100 ms that end in an MPI_Allreduce at line 12. In a step, every rank spends
// 20 ms in `diffuse`, 4 of them in `exp`; 4 ms in `exp` under `output`; and 8 ms in `react`, 4 of
// them in a recursion through `refine`. Rank 2 spends 60 ms more in `react`, at line 41.
//
// So all compute for 3.76 s, and three ranks wait for 3.6 s.
const std::string &sampled_trace()
{
    static const std::string path =
        write("code", 4, [](TraceWriter &, ThreadWriter &thread, int rank) {
            const std::pair<const char *, int> stacks[] = {
                {"step:20/diffuse:31", 4},
                {"step:20/diffuse:32/exp", 1},
                {"output:50/exp", 1},
                {"step:21/react:42/refine:60/react:43", 1},
                {"step:21/react:41", rank == 2 ? 16 : 1}};
            for (Time step = 0; step < 2000 * ms; step += 100 * ms) {
                Time now = step;
                for (const auto &[stack, samples] : stacks)
                    for (int sample = 0; sample < samples; ++sample, now += 4 * ms)
                        thread.at(now + 2 * ms).sample(stack);
                meet(thread, now, step + 100 * ms, 12);
            }
            return 2000 * ms;
        });
    return path;
}

// 2 ranks, 20 steps of 120 ms. Both run `diffuse` for 20 ms. Rank 0 then runs `react` for 48 ms and
// `sort` for 24 ms, and is preempted for 8 ms on the way. So rank 1 waits for 80 ms in a step.
const std::string &two_culprits_trace()
{
    static const std::string path =
        write("culprits", 2, [](TraceWriter &, ThreadWriter &thread, int rank) {
            thread.at(0).without_core(0, 0, 0);
            for (Time step = 0; step < 2400 * ms; step += 120 * ms) {
                const Time length = rank == 0 ? 100 * ms : 20 * ms;
                for (int sample = 0; sample < (rank == 0 ? 23 : 5); ++sample)
                    thread.at(step + (2 + 4 * sample) * ms)
                        .sample(sample < 5    ? "diffuse:31"
                                : sample < 17 ? "react:41"
                                              : "sort:51");
                thread.at(step + length).without_core(length, rank == 0 ? 8 * ms : 0, 0);
                meet(thread, step + length, step + 120 * ms, 12);
            }
            return 2400 * ms;
        });
    return path;
}

// Writes `file` under a new folder, with lines that name the folder and their number.
QString sources_in(const std::string &name, const QString &file = "src/app.c", int lines = 70)
{
    QString folder = QString::fromStdString(scratch(name));
    QDir().mkpath(QFileInfo(folder + '/' + file).path());
    QFile source(folder + '/' + file);
    source.open(QIODevice::WriteOnly);
    for (int line = 1; line <= lines; ++line)
        source.write(QByteArray::fromStdString(name + "\t<b>" + std::to_string(line) + '\n'));
    return folder;
}

template <class Widget>
Widget &part_of(const QWidget &whole)
{
    for (QWidget *child : whole.findChildren<QWidget *>())
        if (auto *found = dynamic_cast<Widget *>(child))
            return *found;
    qFatal("there is no such widget");
}

// A run of pixels in one row of the flame graph, as the pointer finds it.
struct Box {
    QString name;
    int left;
    int width;
    QPoint centre;
};

std::vector<Box> boxes_in_row(Driver &user, int row)
{
    const auto &graph = part_of<FlameGraph>(user.view().panel());
    const int y = qRound(graph.box_of(0).height() * (row + 0.5));
    std::vector<Box> boxes;
    Node last = none;
    for (int x = 0; x < graph.viewport()->width(); ++x) {
        const Node node = graph.node_at({x, y});
        if (node != none && node != last)
            boxes.push_back(
                {without_markup(graph.tooltip_at({x, y})).section('\n', 0, 0), x, 0, {}});
        if (node != none)
            boxes.back().centre = {boxes.back().left + ++boxes.back().width / 2, y};
        last = node;
    }
    return boxes;
}

// Empty if the row has these boxes, each within a pixel of its share of the whole width.
QString differences(Driver &user, int row, double whole,
                    const std::vector<std::pair<QString, double>> &expected)
{
    const double pixels = boxes_in_row(user, 0).at(0).width;
    const std::vector<Box> boxes = boxes_in_row(user, row);
    bool same = pixels > 400 && boxes.size() == expected.size();
    QString seen = QString("row %1 of %2 pixels:").arg(row).arg(pixels);
    for (std::size_t place = 0; place < boxes.size(); ++place) {
        same = same && boxes[place].name == expected[place].first &&
               std::abs(boxes[place].width - pixels * expected[place].second / whole) <= 1;
        seen += QString(" %1 %2").arg(boxes[place].name).arg(boxes[place].width);
    }
    return same ? "" : seen;
}

QString function_heading(Driver &user)
{
    return without_markup(user.view().panel().findChild<QLabel *>("function")->text());
}

QTableView &source_of(Driver &user)
{
    return *user.view().panel().findChild<QTableView *>();
}

// Time, caused waiting, line number and text; empty unless the marked line can be seen.
QString marked_line(Driver &user)
{
    const QTableView &source = source_of(user);
    const QModelIndex line = source.currentIndex();
    return source.isVisible() && source.viewport()->rect().contains(source.visualRect(line))
               ? cells_of(line, {0, 2, 4, 5})
               : "";
}

} // namespace

void CodePanelTest::boxes_are_as_wide_as_their_time_or_caused_waiting()
{
    Driver user(sampled_trace());
    user.press(Qt::Key_F, Qt::ShiftModifier);
    QCOMPARE(differences(user, 1, 3.76, {{"main", 3.76}}), "");
    QCOMPARE(differences(user, 2, 3.76, {{"step", 3.44}, {"output", 0.32}}), "");
    QCOMPARE(differences(user, 3, 3.76, {{"react", 1.84}, {"diffuse", 1.6}, {"exp", 0.32}}), "");
    QCOMPARE(differences(user, 4, 3.76, {{"refine", 0.32}, {"exp", 0.32}}), "");
    QCOMPARE(differences(user, 5, 3.76, {{"react", 0.32}}), "");

    // What is painted is what the pointer finds, less the gap between two boxes.
    auto &graph = part_of<FlameGraph>(user.view().panel());
    const Box diffuse = boxes_in_row(user, 3).at(1);
    QCOMPARE(boxes_in_row(user, 4).at(1).left, diffuse.left);
    const QImage picture = graph.viewport()->grab().toImage();
    const int top = qRound(graph.box_of(0).height() * 3);
    const QColor color = function_color(
        user.session().run(), user.session().figures().code.map->find_routines("diffuse").at(0));
    int painted = 0;
    for (int x = 0; x < picture.width(); ++x)
        painted += picture.pixelColor(x, top) == color ? 1 : 0;
    QCOMPARE(painted, diffuse.width - 1);

    QTest::mouseDClick(graph.viewport(), Qt::LeftButton, {}, diffuse.centre);
    QCOMPARE(differences(user, 3, 1.6, {{"diffuse", 1.6}}), "");
    QCOMPARE(differences(user, 4, 1.6, {{"exp", 0.32}}), "");

    push(user, "Caused waiting");
    QCOMPARE(differences(user, 3, 3.6, {{"react", 3.6}}), "");
    QVERIFY(drawn_text(graph).contains("all 3.60 s of waiting"));
}

void CodePanelTest::bottom_up_has_each_function_s_figures()
{
    Driver user(sampled_trace());
    user.view().show_panel("code");
    push(user, "Bottom-up");
    QCOMPARE(differences(user, 1, 3.76, {{"react", 1.84}, {"diffuse", 1.28}, {"exp", 0.64}}), "");
    QCOMPARE(differences(user, 2, 3.76,
                         {{"step", 1.52},
                          {"refine", 0.32},
                          {"step", 1.28},
                          {"diffuse", 0.32},
                          {"output", 0.32}}),
             "");

    push(user, "Tree");
    const QAbstractItemModel &rows = *part_of<CallTree>(user.view().panel()).model();
    QStringList shown;
    for (int row = 0; row < rows.rowCount(); ++row)
        shown << cells_of(rows.index(row, 0), {0, 1, 2, 4});
    shown.sort();
    // Total, self and caused waiting. The recursion of `react` counts once.
    QCOMPARE(shown, QStringList({"diffuse|1.60 s|1.28 s|", "exp|640 ms|640 ms|", "main|3.76 s||",
                                 "output|320 ms||", "react|1.84 s|1.84 s|3.60 s", "refine|320 ms||",
                                 "step|3.44 s||"}));
    QCOMPARE(cells_of(rows.index(0, 0), {0, 5}), "react|app.c:41");
}

void CodePanelTest::one_rank_stands_against_the_others()
{
    Driver user(sampled_trace());
    add_source_folder(user.session().trace(), sources_in("ranks"));
    user.view().show_panel("code");
    QComboBox &rank = *user.view().panel().findChild<QComboBox *>();
    for (int step = 0; step < 3; ++step)
        QTest::keyClick(&rank, Qt::Key_Down);
    QCOMPARE(rank.currentText(), "Rank 2");
    QCOMPARE(differences(user, 3, 1.84, {{"react", 1.36}, {"diffuse", 0.4}, {"exp", 0.08}}), "");

    auto &graph = part_of<FlameGraph>(user.view().panel());
    const auto color_of = [&](std::size_t place) {
        const Box box = boxes_in_row(user, 3).at(place);
        return graph.viewport()->grab().toImage().pixelColor(box.left + box.width - 5,
                                                             box.centre.y());
    };
    QVERIFY(graph.tooltip_at(boxes_in_row(user, 3).at(0).centre).contains("other rank: 160 ms"));
    QCOMPARE(color_of(0), mixed(theme().computing, theme().waiting, (1.36 - 0.16) / 1.36));
    QCOMPARE(color_of(1), theme().computing);
    QCOMPARE(cells_of(source_of(user).currentIndex(), {0, 1, 4}), "1.28 s|80.0 ms|41");

    // The comparison goes with the selection in the timeline.
    user.session().select(index::computing_at(user.session().trace(), 0, 10 * ms));
    QCOMPARE(rank.currentText(), "Rank 0");
    QCOMPARE(color_of(1), mixed(theme().computing, theme().transfer, (0.56 - 0.16) / 0.56));
}

void CodePanelTest::the_chosen_code_outlasts_a_reload_and_reaches_a_figure()
{
    Driver user(sampled_trace());
    user.session().select(index::computing_at(user.session().trace(), 0, 10 * ms));
    user.view().show_panel("code");
    const auto rank = [&user] { return user.view().panel().findChild<QComboBox *>(); };
    for (int step = 0; step < 3; ++step)
        QTest::keyClick(rank(), Qt::Key_Down);
    const auto routine = [&user](const char *name) {
        return user.session().run().whole.code.map->find_routines(name).at(0);
    };
    user.session().select_code({routine("diffuse")});
    user.press(Qt::Key_G);
    user.press(Qt::Key_F5);
    QCOMPARE(rank()->currentText(), "Rank 2");
    QCOMPARE(user.session().lit_code(), CodeChoice{routine("diffuse")});
    QVERIFY(user.session().forecast().of(user.session().figures()));

    // `diffuse` takes a fifth of the time, and the costlier `react` has no colour meanwhile.
    const QImage figure = draw_figure(user.window.figure_runs(), {.height = 90, .dpi = 150});
    const auto share = [&](const char *name) {
        const QColor color = function_color(user.session().run(), routine(name));
        double pixels = 0;
        for (int y = 0; y < figure.height(); ++y)
            for (int x = 0; x < figure.width(); ++x)
                pixels += figure.pixelColor(x, y) == color ? 1 : 0;
        return pixels / figure.width() / figure.height();
    };
    QVERIFY(share("diffuse") > 0.05);
    QCOMPARE(share("react"), 0.0);
}

void CodePanelTest::code_follows_the_range_the_filter_and_the_zoom()
{
    Driver user(sampled_trace());
    Session &session = user.session();
    user.view().show_panel("code");
    // Of the second step's first 24 ms.
    session.set_range(Interval{100 * ms, 124 * ms});
    user.settle();
    QCOMPARE(differences(user, 3, 96, {{"diffuse", 80}, {"exp", 16}}), "");
    session.set_range({});

    RankOrder order = session.order();
    order.filter = {0, 2};
    session.set_order(order);
    user.settle();
    QCOMPARE(differences(user, 3, 2.48, {{"react", 1.52}, {"diffuse", 0.8}, {"exp", 0.16}}), "");
    QVERIFY2(function_heading(user).contains("causes 1.20 s"), qPrintable(function_heading(user)));
    order.filter.clear();
    session.set_order(order);

    session.jump({0, 500 * ms});
    user.settle();
    QVERIFY(function_heading(user).contains("total 1.84 s"));
    user.press(Qt::Key_Z);
    QVERIFY(function_heading(user).contains("total 460 ms"));
    session.jump({200 * ms, 300 * ms});
    user.settle();
    QVERIFY(function_heading(user).contains("total 92.0 ms"));
    // A measured range comes before the view.
    session.set_range(Interval{0, 200 * ms});
    session.jump({0, 1000 * ms});
    user.settle();
    QVERIFY(function_heading(user).contains("total 184 ms"));
    user.press(Qt::Key_Escape);
    QVERIFY(function_heading(user).contains("total 920 ms"));
    user.press(Qt::Key_Z);
    QVERIFY(function_heading(user).contains("total 1.84 s"));

    // The ranks have a sample each at 130 ms, and rank 2 has one more at 134 ms.
    auto *scarcity = user.view().panel().findChild<QLabel *>("scarcity");
    QVERIFY(!scarcity->isVisible());
    push(user, "Caused waiting");
    for (const auto &[range, words] : {std::pair{Interval{131 * ms, 133 * ms}, "samples (0)"},
                                       {{129 * ms, 135 * ms}, "samples (5)"}}) {
        session.set_range(range);
        user.settle();
        QVERIFY2(scarcity->isVisible() && scarcity->text().contains(words),
                 qPrintable(scarcity->text()));
    }
    FlameNode unclear;
    unclear.kind = FlameNode::Kind::unclear;
    QCOMPARE(label_of(*session.figures().code.map, unclear), "Computing with too few samples");
    Q_EMIT scarcity->linkActivated("#");
    QCoreApplication::processEvents();
    user.settle();
    QVERIFY(!scarcity->isVisible());
    QCOMPARE(differences(user, 3, 3.6, {{"react", 3.6}}), "");
    session.set_range(Interval{0, 1000 * ms});
    user.settle();
    QVERIFY(!scarcity->isVisible());
}

void CodePanelTest::one_click_leads_to_the_guilty_line()
{
    const QString guilty = "1.52 s|3.60 s|41|clicks <b>41";
    {
        // Neither the card nor the chain gives one function the cost of the whole stretch.
        Driver user(two_culprits_trace());
        const view::Run &run = user.session().run();
        user.click(*user.view().summary().cards().at(0), {40, 20});
        QVERIFY2(function_heading(user).contains("causes 960 ms"),
                 qPrintable(function_heading(user)));
        QVERIFY(user.session().chain());
        const auto [cause, effect] = index::describe(run.trace, run.whole, *user.session().chain());
        QCOMPARE(
            cause.c_str(),
            "Rank 0 computes longer in this stretch, which runs `react`, `sort` and `diffuse`");
        QCOMPARE(effect.c_str(), "The stretch's work causes 90 % of the 80.0 ms that rank 1 waits; "
                                 "preemption causes another 10 %");
        const QColor sort = function_color(run, run.whole.code.map->find_routines("sort").at(0));
        QCOMPARE(user.picture().pixelColor(user.x(user.selected_time().begin + 72 * ms),
                                           user.lane(0).top() + 8),
                 sort);
        user.view().show_panel("details");
        user.settle();
        const QString details = user.view().panel().findChild<QTextBrowser *>()->toPlainText();
        QVERIFY2(details.contains("80.0 ms in all waits, by its work and its preemption"),
                 qPrintable(details));
        user.window.resize(800, 600);
        user.settle();
        const QString card = user.view().summary().cards().at(0)->accessibleDescription();
        QVERIFY2(card.contains("Costs 1.44 s (30 %) in all · look first at react"),
                 qPrintable(card));
    }
    {
        // A band's picture leaves the line of its call in sight.
        Driver user(write("band", 2, [](TraceWriter &, ThreadWriter &thread, int rank) {
            thread.enter("MPI_Irecv", 0, 38).start_receive(1).leave(10 * us);
            thread.enter("MPI_Isend", 10 * us, 39).start_send(2, 1 - rank, 0, 64).leave(20 * us);
            thread.enter("MPI_Waitall", 900 * us, 40)
                .at(ms)
                .end_receive(1, 1 - rank, 0, 64)
                .end_send(2)
                .leave(ms);
            return ms;
        }));
        add_source_folder(user.session().trace(), sources_in("band-source"));
        user.session().click({Item::Kind::exchange, 0, 0});
        user.settle();
        auto *page = user.view().panel().findChild<QTextBrowser *>();
        const QTextCursor line = page->document()->find("<b>40");
        QVERIFY(!line.isNull());
        QVERIFY(page->cursorRect(line).center().y() < page->viewport()->height());
    }
    {
        Driver user(sampled_trace());
        add_source_folder(user.session().trace(), sources_in("clicks"));
        auto &tabs = part_of<QTabBar>(user.view());
        QCOMPARE(tabs.tabText(2), "Code");
        user.click(tabs, tabs.tabRect(2).center());
        QCOMPARE(marked_line(user), guilty);
    }
    Driver user(sampled_trace());
    add_source_folder(user.session().trace(), sources_in("clicks"));
    user.click(*user.view().summary().cards().at(0), {40, 20});
    QVERIFY(function_heading(user).startsWith("react"));
    QCOMPARE(marked_line(user), guilty);
    QCOMPARE(cells_of(source_of(user).model()->index(11, 0), {3, 4}), "4.24 s|12");
    QCOMPARE(user.selected_rank(), 2);
    QVERIFY(user.session().item().kind == Item::Kind::computing);
    QCOMPARE(user.selected_time().length(), 92 * ms);
    QVERIFY(user.session().chain());

    user.window.resize(800, 600);
    user.settle();
    QVERIFY(source_of(user).width() > 350);
    user.window.resize(1280, 720);
    user.settle();

    // The finding stays beside the timeline, whatever the user looks at next.
    auto *note = user.view().findChild<QWidget *>("note");
    user.click(user.timeline(), user.point(0, user.selected_time().end - 10 * ms));
    QCOMPARE(user.selected_rank(), 0);
    QVERIFY(note->isVisible());
    const QString words = note->findChild<QTextBrowser *>()->toPlainText();
    QVERIFY2(words.contains("more in react (app.c:41)") && words.contains("Try: Move work"),
             qPrintable(words));
    user.click(*note->findChild<QToolButton *>(), {5, 5});
    QVERIFY(!note->isVisible());
}

void CodePanelTest::graph_tree_source_and_timeline_share_a_selection()
{
    Driver user(sampled_trace());
    add_source_folder(user.session().trace(), sources_in("shared"));
    user.view().show_panel("code");
    auto &graph = part_of<FlameGraph>(user.view().panel());
    auto &tree = part_of<CallTree>(user.view().panel());
    const auto selected = [&] {
        return user.session().trace().routines[user.session().code().routine].name;
    };

    // A function without lines shows the line that calls it there.
    user.click(*graph.viewport(), boxes_in_row(user, 3).at(2).centre);
    QCOMPARE(selected(), "exp");
    QCOMPARE(tree.currentIndex().parent().data(), "output");
    QCOMPARE(marked_line(user), "320 ms||50|shared <b>50");
    QVERIFY(function_heading(user).contains("called from app.c:50"));

    graph.setFocus();
    user.press(Qt::Key_Left);
    QCOMPARE(selected(), "diffuse");
    QCOMPARE(marked_line(user), "1.28 s||31|shared <b>31");
    user.press(Qt::Key_Up);
    QCOMPARE(selected(), "step");

    QTableView &source = source_of(user);
    const QModelIndex line = source.model()->index(59, 0);
    source.scrollTo(line);
    user.click(*source.viewport(), source.visualRect(line).center());
    QCOMPARE(selected(), "refine");
    QCOMPARE(tree.currentIndex().data(), "refine");

    push(user, "Tree");
    tree.setCurrentIndex(tree.model()->index(0, 0));
    QCOMPARE(selected(), "main");
    user.session().click(index::computing_at(user.session().trace(), 2, 50 * ms));
    user.settle();
    QCOMPARE(marked_line(user), "1.52 s|3.60 s|41|shared <b>41");
}

void CodePanelTest::moved_sources_are_found_and_remembered()
{
    const auto choose_folder = [](Driver &user, const QString &folder) {
        Q_EMIT user.view().panel().findChild<QLabel *>("notice")->linkActivated("#");
        auto *dialog = user.window.findChildren<QFileDialog *>().back();
        dialog->selectFile(folder);
        static_cast<QDialog *>(dialog)->accept();
        user.settle();
    };
    const auto notice = [](Driver &user) {
        return without_markup(user.view().panel().findChild<QLabel *>("notice")->text());
    };
    {
        Driver user(sampled_trace(), true);
        user.view().show_panel("code");
        QCOMPARE(notice(user), "There is no file src/app.c here. Say where the sources are…");
        choose_folder(user, sources_in("wrong", "other.c"));
        QVERIFY(user.window.findChild<QMessageBox *>()->text().startsWith("None of the"));
        user.window.findChild<QMessageBox *>()->close();
        choose_folder(user, sources_in("short", "app.c", 30));
        QVERIFY(notice(user).contains("has no line 41"));
        choose_folder(user, sources_in("moved"));
        QVERIFY(marked_line(user).endsWith("moved <b>41"));
    }
    for (const bool remembers : {true, false}) {
        Driver user(sampled_trace(), remembers);
        user.view().show_panel("code");
        user.settle();
        QCOMPARE(marked_line(user).endsWith("moved <b>41"), remembers);
    }

    // What is remembered never hides a file that is still there, and a name alone is not enough
    // where two files have it.
    Trace trace;
    const std::string there = sources_in("there").toStdString() + "/src/app.c";
    trace.sites = {{"", there, 1}, {"", "/gone/a/util.c", 1}, {"", "/gone/b/util.c", 1}};
    reset_source_folders(true);
    QCOMPARE(add_source_folder(trace, sources_in("flat", "util.c")), 0U);
    QCOMPARE(add_source_folder(trace, sources_in("copy")), 1U);
    QCOMPARE(read_source(trace, there).lines.at(0), "copy    <b>1");
    reset_source_folders(true);
    QCOMPARE(read_source(trace, there).lines.at(0), "there   <b>1");
    sources_in("tree", "b/util.c");
    QCOMPARE(add_source_folder(trace, sources_in("tree", "a/util.c") + "/a"), 1U);
    QVERIFY(read_source(trace, "/gone/b/util.c").path.endsWith("tree/b/util.c"));
    QSettings("tlog", "tlogview").clear();
}
