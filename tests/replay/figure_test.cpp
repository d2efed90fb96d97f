#include "tests/replay/viewer_suite.h"
#include "tests/viewer/driver.h"

#include <QApplication>
#include <QPainter>
#include <QSvgRenderer>

using namespace tlog;
using namespace tlog::test;

namespace
{

// Among the pixels that have one of the colours, the share of each.
std::vector<double> shares_in(const QImage &image, const std::vector<QColor> &colors)
{
    std::vector<double> shares(colors.size());
    double all = 0;
    for (int y = 0; y < image.height(); ++y)
        for (int x = 0; x < image.width(); ++x)
            if (const auto found = std::ranges::find(colors, image.pixelColor(x, y));
                found != colors.end()) {
                ++shares[found - colors.begin()];
                ++all;
            }
    for (double &share : shares)
        share /= all;
    return shares;
}

QImage picture_of_svg(const QString &path, QSize size)
{
    QImage image(size, QImage::Format_RGB32);
    QPainter painter(&image);
    QSvgRenderer(path).render(&painter);
    painter.end();
    return image;
}

} // namespace

void ReplayViewTest::a_figure_has_true_shares_in_every_format()
{
    // Single calls, whose frames add a little blue, and then 16 in each column.
    const struct {
        std::string trace;
        double computing, waiting, transfer;
    } cases[] = {{slow_rank_trace(), 0.35, 0.45, 0.2}, {dense_trace(4, 10'000), 0.625, 0.075, 0.3}};
    for (const auto &[trace, computing, waiting, transfer] : cases) {
        const Driver user(trace);
        user.session().set_look({.coloring = Coloring::state, .messages = false});
        const QFont font = QApplication::font();
        const FigureStyle style{.height = 90};
        const QString svg = QString::fromStdString(scratch("figure.svg"));
        QCOMPARE(save_figure(user.window.figure_runs(), style, svg), "");
        const QImage png = draw_figure(user.window.figure_runs(), style);
        QCOMPARE(png.size(), QSize(2008, 1063));
        for (const QImage &image : {png, picture_of_svg(svg, png.size())}) {
            const auto shares =
                shares_in(image, {theme().computing, theme().waiting, theme().transfer});
            VERIFY_NEAR(shares[0], computing, 0.015);
            VERIFY_NEAR(shares[1], waiting, 0.015);
            VERIFY_NEAR(shares[2], transfer, trace == slow_rank_trace() ? 0.03 : 0.015);
        }
        QCOMPARE(QApplication::font(), font);
        QVERIFY(save_figure(user.window.figure_runs(), style, svg + ".eps")
                    .contains("ends in .pdf, .svg or .png"));
        QVERIFY(!QFile::exists(svg + ".eps"));
    }
}

void ReplayViewTest::a_figure_of_any_trace_stays_small()
{
    const Driver user(dense_trace(256, 300));
    const QString svg = QString::fromStdString(scratch("crowd.svg"));
    QCOMPARE(save_figure(user.window.figure_runs(), {.width = 400, .height = 300}, svg), "");
    QVERIFY(QFile(svg).size() < 1'500'000);
    const QImage image = picture_of_svg(svg, {40, 30});
    QVERIFY(image.pixelColor(10, 15) != theme().surface);
}
