#include "tests/viewer/driver.h"
#include "viewer/panels/panel.h"
#include "viewer/style/text.h"
#include "viewer/window/banner.h"
#include "viewer/window/figure.h"
#include "viewer/window/picture.h"

#include <QBuffer>
#include <QLabel>
#include <QMimeData>
#include <QPainter>
#include <QPushButton>
#include <QScreen>
#include <QSvgGenerator>
#include <QTextBrowser>
#include <QXmlStreamReader>

using namespace tlog;
using namespace tlog::test;

namespace
{

QStringList texts_in(const QByteArray &svg)
{
    QStringList texts;
    for (QXmlStreamReader reader(svg); !reader.atEnd();)
        if (reader.readNext() == QXmlStreamReader::StartElement && reader.name() == u"text")
            texts << reader.readElementText();
    return texts;
}

QStringList texts_of(void (*paint)(QPainter &, const view::Frame &), const view::Frame &frame)
{
    QBuffer buffer;
    QSvgGenerator svg;
    svg.setOutputDevice(&buffer);
    svg.setResolution(qRound(QGuiApplication::primaryScreen()->logicalDotsPerInch()));
    QPainter painter(&svg);
    paint(painter, frame);
    painter.end();
    return texts_in(buffer.data());
}

QStringList figure_texts(const FigureRuns &runs)
{
    QFile file(QString::fromStdString(scratch("figure.svg")));
    if (!save_figure(runs, {.width = 85}, file.fileName()).isEmpty() || !file.open(QFile::ReadOnly))
        return {};
    return texts_in(file.readAll());
}

} // namespace

void WindowTest::thin_rows_keep_their_names()
{
    Driver user(dense_trace(16, 10));
    const auto names = [&](int pitch) {
        Lanes lanes;
        lanes.lay_out(user.session(), 16 * pitch, {});
        const QRect plot(gutter_width, ruler_height, 800, 16 * pitch);
        view::Frame frame{user.session(), lanes, plot,
                          TimeScale(user.session().view(), plot.left(), 800)};
        for (const Lane &lane : lanes.all())
            frame.in_sight.push_back(&lane);
        return texts_of(paint_gutter, frame);
    };
    for (int pitch = 8; pitch < 20; ++pitch)
        QCOMPARE(names(pitch).size(), 16);
    QVERIFY(!names(4).contains("Rank 5"));
    user.session().point_out(RankId{5});
    QCOMPARE(names(10).size(), 16);
    for (const int pitch : {1, 4, 10})
        QCOMPARE(names(pitch).count("Rank 5"), 1);
}

void WindowTest::a_covered_tick_has_no_text()
{
    Driver user(slow_rank_trace());
    user.session().jump({0, 10 * ms});
    QStringList ticks = texts_of(paint_ruler, user.timeline().frame());
    QCOMPARE(ticks.removeAll("4 ms"), 1);
    user.session().set_range(Interval{3 * ms, 5 * ms});
    QCOMPARE(texts_of(paint_ruler, user.timeline().frame()), ticks);
}

void WindowTest::a_figure_names_only_what_it_shows()
{
    Driver user(overlap_trace());
    const Session *session = &user.session();
    const QStringList twice = figure_texts({{session, "A"}, {session, "B"}});
    QCOMPARE(twice.count("overlap"), 4);
    QCOMPARE(twice.count("Transfer"), 1);

    // The exchange ends 1 us into this view.
    user.session().jump({399 * us, 999 * us});
    const QStringList computing = figure_texts({{session, ""}});
    QVERIFY(computing.contains("Computing"));
    for (const char *absent : {"Transfer", "overlap", "Overlap:"})
        QVERIFY2(!computing.contains(absent), absent);
    QVERIFY(computing.filter(QRegularExpression("^[0-9.]+ .s$")).size() >= 3);
}

void WindowTest::a_bad_file_leaves_the_window_alive()
{
    QFile file(QString::fromStdString(scratch("<b>bad.otf2")));
    QVERIFY(file.open(QIODevice::WriteOnly) && file.write("no trace") > 0);
    file.close();
    Driver user(file.fileName().toStdString());
    QVERIFY(!user.window.view());
    QVERIFY(user.window.banner().text().contains("<b>bad.otf2"));
    QCOMPARE(user.window.banner().findChild<QLabel *>()->textFormat(), Qt::PlainText);

    user.window.open(slow_rank_trace());
    user.settle();
    QVERIFY(user.window.banner().text().isEmpty());
    user.window.open(scratch("absent"));
    user.settle();
    QVERIFY(user.window.banner().text().contains("absent"));
    QCOMPARE(user.color(0, 500 * us), theme().waiting);
}

void WindowTest::loading_can_be_cancelled()
{
    Driver user(slow_rank_trace());
    user.window.open(message_trace());
    QVERIFY(user.window.loading());
    const auto buttons = user.window.findChildren<QPushButton *>();
    const auto cancel = std::ranges::find(buttons, QString("Cancel"), &QPushButton::text);
    QVERIFY(cancel != buttons.end());
    (*cancel)->click();
    QTest::qWait(200);
    QCOMPARE(user.session().trace().path, slow_rank_trace());
    QVERIFY(user.view().isVisible());
}

void WindowTest::reloading_keeps_the_zoom_and_the_colours()
{
    Driver user(slow_rank_trace());
    user.session().jump({200 * us, 600 * us});
    user.session().set_look({.coloring = Coloring::function});
    user.window.reload();
    user.settle();
    QCOMPARE(user.session().view().begin, 200 * us);
    QCOMPARE(user.session().view().end, 600 * us);
    QVERIFY(user.session().look().coloring == Coloring::function);

    user.window.open(message_trace());
    user.settle();
    QVERIFY(user.session().view() == user.session().home());
}

void WindowTest::a_dropped_folder_opens_and_is_remembered()
{
    Driver user("", true);
    const QString path = QString::fromStdString(message_trace());
    QMimeData data;
    data.setUrls({QUrl::fromLocalFile(path)});
    QDragEnterEvent enter({300, 300}, Qt::CopyAction, &data, Qt::LeftButton, {});
    QCoreApplication::sendEvent(&user.window, &enter);
    QVERIFY(enter.isAccepted());
    QDropEvent drop({300, 300}, Qt::CopyAction, &data, Qt::LeftButton, {});
    QCoreApplication::sendEvent(&user.window, &drop);
    user.settle();
    QCOMPARE(user.session().trace().ranks.size(), 2U);
    QCOMPARE(MainWindow(true).recent(), QStringList{path});
    QVERIFY(MainWindow(false).recent().isEmpty());
}

void WindowTest::names_are_never_markup()
{
    Driver user(message_trace());
    const QPoint inner = user.point(0, 2250 * us, 2);
    QTextDocument tip;
    tip.setHtml(user.timeline().tooltip_at(inner));
    QVERIFY(tip.toPlainText().startsWith("<b>inner</b> & co on rank 0"));
    user.click(user.timeline(), inner);
    QVERIFY(user.view().panel().findChild<QTextBrowser *>()->toPlainText().contains(
        "<b>inner</b> & co"));
    QCOMPARE(plain("a\x1b\xff"), QString("a") + QString(2, QChar::ReplacementCharacter));
}

void WindowTest::pictures_are_exported()
{
    Driver user(message_trace());
    user.session().jump({0, 1 * ms});
    const QString png = QString::fromStdString(scratch("view.png"));
    QCOMPARE(save_picture(user.view(), png), "");
    const QPoint wait = user.timeline().mapTo(&user.view(), user.point(1, 300 * us));
    QCOMPARE(QImage(png).pixelColor(wait), theme().waiting);

    QFile svg(QString::fromStdString(scratch("view.svg")));
    QCOMPARE(save_picture(user.view(), svg.fileName()), "");
    QVERIFY(svg.open(QIODevice::ReadOnly));
    QStringList texts;
    QXmlStreamReader reader(&svg);
    while (!reader.atEnd())
        if (reader.readNext() == QXmlStreamReader::Characters)
            texts << reader.text().toString();
    QVERIFY2(!reader.hasError(), qPrintable(reader.errorString()));
    QVERIFY(texts.contains("<b>inner</b> & co"));

    QVERIFY(save_picture(user.view(), png + "/below-a-file.png").startsWith("Cannot write"));
    QVERIFY(save_picture(user.view(), png + ".pdf").contains("ends in .png or .svg"));
    QVERIFY(!QFile::exists(png + ".pdf"));
}
