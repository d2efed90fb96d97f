#include "viewer/style/text.h"

#include "analysis/wording/wording.h"

#include <QStringList>

namespace tlog::view
{

QString plain(std::string_view name)
{
    QString text = QString::fromUtf8(name.data(), static_cast<qsizetype>(name.size()));
    for (QChar &c : text)
        if (c.category() == QChar::Other_Control || c.isNonCharacter())
            c = QChar::ReplacementCharacter;
    return text;
}

QString sentence(std::string_view text)
{
    return plain(text).remove('`');
}

QString escaped(const QString &text)
{
    return text.toHtmlEscaped();
}

QString tooltip(const QString &heading, const QStringList &lines)
{
    constexpr qsizetype longest_unwrapped = 90;
    constexpr qsizetype longest = 600;
    bool wraps = heading.size() > longest_unwrapped;
    QString html = "<b>" + escaped(heading.left(longest)) + "</b>";
    for (const QString &line : lines) {
        html += "<br>" + escaped(line.left(longest));
        wraps = wraps || line.size() > longest_unwrapped;
    }
    return (wraps ? "<p>" : "<p style='white-space:pre'>") + html + "</p>";
}

QString duration_text(double seconds)
{
    return plain(wording::duration(seconds));
}

QString change_text(double seconds)
{
    constexpr double half_a_nanosecond = 0.5e-9;
    if (std::abs(seconds) < half_a_nanosecond)
        return "0";
    return (seconds < 0 ? "−" : "+") + duration_text(std::abs(seconds));
}

QString length_text(Time nanos)
{
    return duration_text(seconds(nanos));
}

QString percent_text(double fraction)
{
    return plain(wording::percent(fraction));
}

QString count_text(std::uint64_t count)
{
    return plain(wording::number(count));
}

QString bytes_text(double bytes)
{
    return plain(wording::size(bytes));
}

QString moment_text(Time time, Time resolution, Time largest)
{
    static constexpr const char *units[] = {" ns", " us", " ms", " s"};
    Time unit = 1;
    int name = 0;
    for (; name < 3 && largest >= unit * 1000; ++name)
        unit *= 1000;
    Time last_digit = unit;
    int decimals = 0;
    for (; last_digit > std::max<Time>(resolution, 1); ++decimals)
        last_digit /= 10;

    const Time rounded = (std::abs(time) + last_digit / 2) / last_digit * last_digit;
    QString text = (time < 0 ? "-" : "") + QString::number(rounded / unit);
    if (decimals > 0)
        text += '.' + QString::number(rounded % unit / last_digit).rightJustified(decimals, '0');
    return text + QString::fromUtf8(units[name]);
}

QString range_text(Interval range)
{
    const Time resolution = range.length() / 100;
    return moment_text(range.begin, resolution, range.end) + " to " +
           moment_text(range.end, resolution, range.end);
}

QString rank_text(RankId rank)
{
    return "Rank " + QString::number(rank);
}

QString state_text(State state)
{
    static constexpr const char *names[state_count] = {"Computing", "Waiting", "Transfer",
                                                       "I/O",       "Polling", "Idle",
                                                       "Paused",    "Tracer",  "Init, finalize"};
    return QString::fromLatin1(names[static_cast<std::size_t>(state)]);
}

} // namespace tlog::view
