// Saves what a widget shows.
#pragma once

#include <QString>

class QIcon;
class QWidget;

namespace tlog::view
{

// As SVG if the name ends in .svg, else as PNG. Returns what went wrong, or an empty string.
// A file that was there stays as it is unless the new one is whole.
QString save_picture(QWidget &widget, const QString &path);

QIcon application_icon();

} // namespace tlog::view
