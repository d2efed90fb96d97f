// Figures and names as the window shows them.
#pragma once

#include "analysis/model/thread.h"

#include <QStringList>

#include <string_view>

namespace tlog::view
{

// A name from a trace, with its control characters replaced.
QString plain(std::string_view name);
// A sentence of the analysis, without the backticks that mark its names on a terminal.
QString sentence(std::string_view text);
// Plain text for a place that reads markup.
QString escaped(const QString &text);
// A tooltip of plain text: a heading and some lines.
QString tooltip(const QString &heading, const QStringList &lines = {});

QString duration_text(double seconds);
// With its sign; "0" for no change.
QString change_text(double seconds);
QString length_text(Time nanos);
QString percent_text(double fraction);
QString count_text(std::uint64_t count);
QString bytes_text(double bytes);
// A moment, with enough digits to tell it from one that is `resolution` later. Its unit suits
// `largest`, so that the labels of a ruler agree.
QString moment_text(Time time, Time resolution, Time largest);
QString range_text(Interval range);
QString rank_text(RankId rank);
QString state_text(State state);

// Stands for a figure that is not known.
inline QString unknown_text()
{
    return QStringLiteral("–");
}

} // namespace tlog::view
