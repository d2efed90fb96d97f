#include "viewer/timeline/legend.h"

#include "viewer/style/theme.h"
#include "viewer/timeline/frame.h"

#include <QPainter>

namespace tlog::view
{
namespace
{

constexpr int line_height = 19;
constexpr int padding = 4;
constexpr int sign_width = 16;
constexpr int longest_name = 170;

// The rim sets the palest colours off from the surface.
void paint_swatch(QPainter &painter, const QRect &box, const QColor &color)
{
    painter.fillRect(box, mixed(color, theme().text, 0.15));
    painter.fillRect(box.adjusted(1, 1, -1, -1), color);
}

void paint_arrow_sign(QPainter &painter, QPointF left, const QColor &color, bool dashed)
{
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    paint_pointed_line(painter, {left + QPointF(-1, -7), left + QPointF(12, 7)},
                       QPen(faded(color, 0.7), 1, dashed ? Qt::DashLine : Qt::SolidLine));
    painter.restore();
}

} // namespace

Legend::Legend(Session &session, QWidget *parent) : QWidget(parent), session_(session)
{
    setAccessibleName("Legend");
    setAttribute(Qt::WA_OpaquePaintEvent);
    setFont(font_of(0.92));
    session.listen(look_changed | order_changed, [this] { fit(); });
    fit();
}

void Legend::set_note(const QString &note)
{
    if (std::exchange(note_, note) != note)
        update();
}

void Legend::set_bands_in_sight(bool in_sight)
{
    if (std::exchange(bands_in_sight_, in_sight) != in_sight)
        update();
}

std::vector<Legend::Entry> Legend::entries() const
{
    using index::Content;
    const Run &run = session_.run();
    std::vector<Entry> found;
    const auto add_key = [&](Content content) {
        Key key = key_of(run, content);
        std::rotate(key.begin(), key.end() - 1, key.end());
        bool first = true;
        for (const KeyEntry &entry : key)
            if (!entry.name.isEmpty())
                found.push_back({Entry::Sign::swatch, entry.name, entry.color,
                                 std::exchange(first, false), content != main_content(session_)});
    };
    const Content content = main_content(session_);
    add_key(content);
    if (!run.trace.open_calls.empty())
        found.push_back({Entry::Sign::swatch,
                         run.trace.state == RunState::running ? "In progress" : "Never returned",
                         theme().unfinished});
    if (content == Content::states && !run.long_waits.empty())
        found.push_back({Entry::Sign::long_wait, "Rare long wait", {}});
    if (std::any_of(run.trace.threads.begin(), run.trace.threads.end(),
                    [](const Thread &thread) { return !thread.marks.empty(); }))
        found.push_back({Entry::Sign::tick, "Instant", theme().text});
    if (session_.look().messages && run.trace.matched_messages > 0)
        found.push_back({Entry::Sign::arrow, "Message", theme().text});
    if (session_.look().messages && run.arrows.has_one_sided())
        found.push_back({Entry::Sign::dashed_arrow, "One-sided", theme().text});
    if (session_.look().critical_path)
        found.push_back({Entry::Sign::line, "Critical path", theme().path});
    if (content != Content::exchanges && session_.look().overlap && run.has_exchanges())
        add_key(Content::exchanges);
    return found;
}

QStringList Legend::names() const
{
    QStringList names;
    for (const Entry &entry : entries())
        if (bands_in_sight_ || !entry.of_bands)
            names << entry.name;
    return names;
}

std::vector<Legend::Entry> Legend::placed_entries() const
{
    std::vector<Entry> placed = entries();
    const int note_room = !session_.run().arrows.empty()
                              ? fontMetrics().horizontalAdvance("00 of 00,000,000 messages drawn")
                              : 0;
    QPoint at(22, padding);
    for (Entry &entry : placed) {
        entry.name = fontMetrics().elidedText(entry.name, Qt::ElideMiddle, longest_name);
        const int needs = sign_width + fontMetrics().horizontalAdvance(entry.name);
        at.rx() += entry.starts_group && &entry != &placed.front() ? 14 : 0;
        if (at.x() + needs > width() - right_margin - (at.y() == padding ? note_room : 0))
            at = {22, at.y() + line_height};
        entry.at = at;
        at.rx() += needs + 12;
    }
    return placed;
}

void Legend::fit()
{
    const std::vector<Entry> placed = placed_entries();
    setFixedHeight((placed.empty() ? padding : placed.back().at.y()) + line_height + padding);
    update();
}

void Legend::resizeEvent(QResizeEvent *)
{
    fit();
}

void Legend::paintEvent(QPaintEvent *)
{
    QPainter painter(this);
    painter.fillRect(rect(), theme().surface);
    for (const Entry &entry : placed_entries()) {
        if (entry.of_bands && !bands_in_sight_) {
            painter.setPen(theme().muted);
            painter.drawText(QRect(entry.at, QSize(width(), line_height)), Qt::AlignVCenter,
                             "Shift+W: taller rows, with overlap bands");
            break;
        }
        const QPoint middle = entry.at + QPoint(0, line_height / 2);
        if (entry.sign == Entry::Sign::long_wait)
            paint_wait_sign(painter, middle + QPoint(6, 5));
        else if (entry.sign == Entry::Sign::line)
            painter.fillRect(QRect(middle - QPoint(0, 1), QSize(12, 3)), entry.color);
        else if (entry.sign == Entry::Sign::tick)
            painter.fillRect(QRect(middle + QPoint(6, -5), QSize(2, 11)), entry.color);
        else if (entry.sign != Entry::Sign::swatch)
            paint_arrow_sign(painter, middle, entry.color, entry.sign == Entry::Sign::dashed_arrow);
        else
            paint_swatch(painter, QRect(middle - QPoint(0, 5), QSize(11, 11)), entry.color);
        painter.setPen(theme().text);
        painter.drawText(
            QRect(entry.at + QPoint(sign_width, 0), QSize(longest_name + 4, line_height)),
            Qt::AlignVCenter, entry.name);
    }
    painter.setPen(theme().muted);
    painter.drawText(QRect(0, padding, width() - right_margin, line_height),
                     Qt::AlignVCenter | Qt::AlignRight, note_);
}

} // namespace tlog::view
