// Saves what a widget shows.
#pragma once

#include <QStringList>

#include <functional>

class QIcon;
class QIODevice;
class QWidget;

namespace tlog::view
{

inline const QStringList picture_suffixes = {"png", "svg"};

// In lower case, if it is one of these; else empty.
QString suffix_among(const QString &path, const QStringList &suffixes);
// "a name that ends in .png or .svg"
QString name_wanted(const QStringList &suffixes);

// Both write the format that the name's suffix says, and return what went wrong, or an empty
// string. A file that was there stays as it is unless the new one is whole.
QString save_as(const QString &path, const QStringList &suffixes,
                const std::function<bool(const QString &suffix, QIODevice &)> &write);
QString save_picture(QWidget &widget, const QString &path);

QIcon application_icon();

} // namespace tlog::view
