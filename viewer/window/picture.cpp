#include "viewer/window/picture.h"

#include "viewer/style/theme.h"

#include <QFileInfo>
#include <QIcon>
#include <QPainter>
#include <QSaveFile>
#include <QSvgGenerator>
#include <QWidget>

namespace tlog::view
{
namespace
{

bool write_svg(QWidget &widget, QIODevice &file)
{
    QSvgGenerator svg;
    svg.setOutputDevice(&file);
    svg.setSize(widget.size());
    svg.setViewBox(widget.rect());
    svg.setResolution(widget.logicalDpiX());
    svg.setTitle("tlogview");
    svg.setDescription("The timeline of an MPI program");
    QPainter painter(&svg);
    widget.render(&painter);
    return painter.end();
}

} // namespace

QString suffix_among(const QString &path, const QStringList &suffixes)
{
    const QString suffix = QFileInfo(path).suffix().toLower();
    return suffixes.contains(suffix) ? suffix : QString();
}

QString name_wanted(const QStringList &suffixes)
{
    return "a name that ends in ." + suffixes.first(suffixes.size() - 1).join(", .") + " or ." +
           suffixes.back();
}

QString save_as(const QString &path, const QStringList &suffixes,
                const std::function<bool(const QString &suffix, QIODevice &)> &write)
{
    const QString suffix = suffix_among(path, suffixes);
    if (suffix.isEmpty())
        return "Cannot write " + path + ": it needs " + name_wanted(suffixes) + '.';
    QSaveFile file(path);
    const bool saved = file.open(QIODevice::WriteOnly) && write(suffix, file) && file.commit();
    return saved ? QString() : "Cannot write " + path + ": " + file.errorString();
}

QString save_picture(QWidget &widget, const QString &path)
{
    return save_as(path, picture_suffixes, [&widget](const QString &suffix, QIODevice &file) {
        return suffix == "svg" ? write_svg(widget, file) : widget.grab().save(&file, "PNG");
    });
}

// The picture of viewer/tlogview.svg.
QIcon application_icon()
{
    const Theme &t = dark_theme();
    QPixmap pixmap(64, 64);
    pixmap.fill(Qt::transparent);
    QPainter painter(&pixmap);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(Qt::NoPen);
    painter.setBrush(t.surface);
    painter.drawRoundedRect(2, 2, 60, 60, 12, 12);
    int y = 14;
    for (const int computing : {12, 34, 22}) {
        painter.fillRect(10, y, computing, 10, light_theme().computing);
        painter.fillRect(10 + computing, y, 34 - computing, 10, t.waiting);
        painter.fillRect(44, y, 10, 10, t.transfer);
        y += 13;
    }
    painter.end();
    return {pixmap};
}

} // namespace tlog::view
