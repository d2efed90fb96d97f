#include "tests/viewer/driver.h"
#include "viewer/panels/panel.h"
#include "viewer/style/text.h"
#include "viewer/window/banner.h"
#include "viewer/window/picture.h"

#include <QLabel>
#include <QMimeData>
#include <QPushButton>
#include <QTextBrowser>
#include <QXmlStreamReader>

using namespace tlog;
using namespace tlog::test;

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
