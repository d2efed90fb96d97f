#include "viewer/timeline/legend.h"

#include "viewer/style/text.h"
#include "viewer/style/theme.h"
#include "viewer/timeline/frame.h"

#include <QHelpEvent>
#include <QPainter>
#include <QToolTip>

namespace tlog::view
{
namespace
{

using index::Content;

constexpr int line_height = 19;
constexpr int left_margin = 22;
constexpr int entry_gap = 11;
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
    session.listen(look_changed | order_changed | code_changed, [this] { fit(); });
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

void Legend::add_states(std::vector<Entry> &found) const
{
    using Sign = Entry::Sign;
    const Run &run = session_.run();
    const Content content = main_content(session_);
    if (index::has_states(content) || content == Content::functions) {
        Key key = key_of(run, content == Content::functions ? content : Content::states);
        std::rotate(key.begin(), key.end() - 1, key.end());
        for (const KeyEntry &entry : key)
            if (!entry.name.isEmpty())
                found.push_back({Sign::swatch, entry.name, entry.color, entry.meaning});
    }
    if (!run.trace.open_calls.empty())
        found.push_back({Sign::swatch,
                         run.trace.state == RunState::running ? "In progress" : "Never returned",
                         theme().unfinished});
    if (index::has_states(content) && !run.long_waits.empty())
        found.push_back({Sign::long_wait, "Rare long wait", {}});
    if (std::any_of(run.trace.threads.begin(), run.trace.threads.end(),
                    [](const Thread &thread) { return !thread.marks.empty(); }))
        found.push_back({Sign::tick, "Instant", theme().text});
    if (session_.look().messages && run.trace.matched_messages > 0)
        found.push_back({Sign::arrow, "Message", theme().text});
    if (session_.look().messages && run.arrows.has_one_sided())
        found.push_back({Sign::dashed_arrow, "One-sided", theme().text});
    if (session_.look().critical_path)
        found.push_back({Sign::line, "Critical path", theme().path});
}

// The colouring's functions stay while one of them is shown alone, for the next click.
void Legend::add_code(std::vector<Entry> &found) const
{
    const Run &run = session_.run();
    const RankOrder &order = session_.order();
    const Content content = content_of(run, shown_coloring(session_));
    const bool is_sampled = run.code_source() == CodeSource::samples;
    const auto add = [&](const KeyEntry &entry) {
        if (!entry.name.isEmpty())
            found.push_back(
                {Entry::Sign::swatch, entry.name, entry.color, entry.meaning, entry.code});
    };
    const bool shows_functions =
        is_sampled && (content == Content::code || order.expanded.size() > order.half_open.size());
    const bool shows_regions =
        !run.regions.named.empty() &&
        (!order.expanded.empty() || content == Content::regions ||
         content == (is_sampled ? Content::innermost_region : Content::code));
    if (shows_functions) {
        found.push_back({Entry::Sign::dots, "Samples:", theme().text,
                         "Each dot is a sample, or several. Its function reaches halfway to the "
                         "next ones. A stretch that is too short for a sample of its own shows the "
                         "shares of all like stretches."});
        std::ranges::for_each(key_of(run, Content::stack), add);
    }
    if (shows_regions) {
        found.push_back({Entry::Sign::heading, "Regions:", {}});
        std::ranges::for_each(key_of(run, Content::regions), add);
    }
    const CodeChoice lit = session_.lit_code();
    if (main_content(session_) == Content::chosen_code &&
        std::ranges::count(found, CodeChoice{lit.routine}, &Entry::code) == 0)
        add(key_of(run, Content::chosen_code, lit).end()[-2]);
}

void Legend::add_bands(std::vector<Entry> &found) const
{
    const bool fills_rows = main_content(session_) == Content::exchanges;
    if (!fills_rows && !(session_.look().overlap && session_.run().has_exchanges()))
        return;
    found.push_back({Entry::Sign::heading,
                     "Overlap:",
                     {},
                     "A band is one exchange, from its start to its completion. Click it for a "
                     "picture of its parts.",
                     {},
                     !fills_rows});
    for (const KeyEntry &entry : key_of(session_.run(), Content::exchanges))
        if (!entry.name.isEmpty())
            found.push_back(
                {Entry::Sign::swatch, entry.name, entry.color, entry.meaning, {}, !fills_rows});
}

QStringList Legend::names() const
{
    QStringList names;
    for (const Entry &entry : entries_)
        if (bands_in_sight_ || !entry.of_bands)
            names << entry.name;
    return names;
}

QRect Legend::box_of(const QString &name) const
{
    const auto found = std::ranges::find(entries_, name, &Entry::name);
    return found == entries_.end() ? QRect() : found->box;
}

void Legend::restrict_to(Seen seen)
{
    only_ = std::move(seen);
    fit();
}

void Legend::share_with(Legend &below)
{
    below_ = &below;
    below.above_.emplace_back(this);
    fit();
}

void Legend::drop_needless_entries()
{
    using Sign = Entry::Sign;
    const auto is_absent = [this](const Entry &entry) {
        if (entry.sign == Sign::swatch && entry.color != theme().unfinished)
            return !only_->colors.contains(entry.color.rgb());
        const bool is_arrow = entry.sign == Sign::arrow || entry.sign == Sign::dashed_arrow;
        return only_->colors.empty() || (is_arrow && !only_->arrows) ||
               (entry.sign == Sign::long_wait && !only_->long_waits);
    };
    const auto stands_below = [this](const Entry &entry) {
        return entry.sign != Sign::heading && entry.sign != Sign::dots &&
               std::ranges::any_of(below_->entries_, [&](const Entry &other) {
                   return other.name == entry.name && other.color == entry.color;
               });
    };
    std::erase_if(entries_, [&](const Entry &entry) {
        return (only_ && is_absent(entry)) || (below_ && stands_below(entry));
    });
    for (std::size_t at = entries_.size(); at-- > 0;)
        if ((entries_[at].sign == Sign::heading || entries_[at].sign == Sign::dots) &&
            (at + 1 == entries_.size() || entries_[at + 1].sign != Sign::swatch))
            entries_.erase(entries_.begin() + static_cast<std::ptrdiff_t>(at));
}

void Legend::fit()
{
    entries_.clear();
    add_states(entries_);
    add_code(entries_);
    add_bands(entries_);
    const QFontMetrics metrics = fontMetrics();
    if (only_ || below_)
        drop_needless_entries();
    const int note_room = only_ ? metrics.horizontalAdvance(note_ + (note_.isEmpty() ? "" : "000"))
                          : !session_.run().arrows.empty()
                              ? metrics.horizontalAdvance("00 of 00,000,000 messages drawn")
                              : 0;
    const auto width_of = [&](const Entry &entry) {
        return (entry.sign == Entry::Sign::heading ? 0 : sign_width) +
               std::min(metrics.horizontalAdvance(entry.name), longest_name) + 2;
    };
    QPoint at(left_margin, padding);
    for (Entry &entry : entries_) {
        // A heading stays with its first entry.
        const bool heads = entry.sign == Entry::Sign::heading || entry.sign == Entry::Sign::dots;
        const int needs =
            width_of(entry) + (heads && &entry != &entries_.back() ? width_of((&entry)[1]) : 0);
        at.rx() += heads && at.x() > left_margin ? entry_gap : 0;
        if (at.x() > left_margin &&
            at.x() + needs > width() - right_margin - (at.y() == padding ? note_room : 0))
            at = {left_margin, at.y() + line_height};
        entry.box = {at, QSize(width_of(entry), line_height)};
        at.rx() += entry.box.width() + entry_gap - 2;
    }
    setFixedHeight(entries_.empty() && note_room == 0 && (only_ || below_)
                       ? padding
                       : at.y() + line_height + padding);
    update();
    for (const QPointer<Legend> &legend : above_)
        if (legend)
            legend->fit();
}

std::optional<Legend::Entry> Legend::entry_at(QPoint point) const
{
    for (const Entry &entry : entries_)
        if (entry.box.contains(point) && (bands_in_sight_ || !entry.of_bands))
            return entry;
    return {};
}

bool Legend::event(QEvent *event)
{
    if (event->type() != QEvent::ToolTip)
        return QWidget::event(event);
    const auto *help = static_cast<QHelpEvent *>(event);
    const auto entry = entry_at(help->pos());
    if (!entry || entry->meaning.isEmpty())
        return true;
    QStringList lines{entry->meaning};
    if (entry->code)
        lines << "Click to see it alone";
    QToolTip::showText(help->globalPos(), tooltip(entry->name, lines), this, entry->box);
    return true;
}

void Legend::mousePressEvent(QMouseEvent *event)
{
    const auto entry = entry_at(event->pos());
    if (!entry || !entry->code)
        return;
    const bool was_lit = entry->code.routine == session_.lit_code().routine;
    session_.select_code(was_lit ? CodeChoice{} : entry->code);
    const auto &name = session_.run().whole.code.map->routines()[entry->code.routine].name;
    for (const QPointer<Legend> &legend : above_) {
        if (!legend)
            continue;
        const auto same = legend->session_.run().whole.code.map->find_routines(name);
        legend->session_.select_code(was_lit || same.empty() ? CodeChoice{}
                                                             : CodeChoice{same.front()});
    }
}

void Legend::resizeEvent(QResizeEvent *)
{
    fit();
}

void Legend::paintEvent(QPaintEvent *)
{
    using Sign = Entry::Sign;
    QPainter painter(this);
    painter.fillRect(rect(), theme().surface);
    for (const Entry &entry : entries_) {
        if (entry.of_bands && !bands_in_sight_) {
            painter.setPen(theme().muted);
            painter.drawText(entry.box, Qt::AlignVCenter | Qt::TextDontClip,
                             "Overlap: Shift+W for taller rows");
            break;
        }
        if (entry.code && entry.code.routine == session_.lit_code().routine)
            painter.fillRect(entry.box.adjusted(-3, 1, 2, -1),
                             mixed(theme().surface, theme().accent, 0.2));
        const QPoint middle = entry.box.topLeft() + QPoint(0, line_height / 2);
        if (entry.sign == Sign::long_wait)
            paint_wait_sign(painter, middle + QPoint(6, 5));
        else if (entry.sign == Sign::line)
            painter.fillRect(QRect(middle - QPoint(0, 1), QSize(12, 3)), entry.color);
        else if (entry.sign == Sign::tick)
            painter.fillRect(QRect(middle + QPoint(6, -5), QSize(2, 11)), entry.color);
        else if (entry.sign == Sign::arrow || entry.sign == Sign::dashed_arrow)
            paint_arrow_sign(painter, middle, entry.color, entry.sign == Sign::dashed_arrow);
        else if (entry.sign == Sign::swatch)
            paint_swatch(painter, QRect(middle - QPoint(0, 5), QSize(11, 11)), entry.color);
        for (int x = 0; entry.sign == Sign::dots && x < 12; x += 5)
            painter.fillRect(QRect(middle + QPoint(x, 0), QSize(2, 2)), entry.color);
        const bool heads = entry.sign == Sign::heading || entry.sign == Sign::dots;
        painter.setPen(heads ? theme().muted : theme().text);
        painter.drawText(entry.box.adjusted(entry.sign == Sign::heading ? 0 : sign_width, 0, 0, 0),
                         Qt::AlignVCenter | Qt::TextDontClip,
                         fontMetrics().elidedText(entry.name, Qt::ElideMiddle, longest_name));
    }
    painter.setPen(theme().muted);
    painter.drawText(QRect(0, padding, width() - right_margin, line_height),
                     Qt::AlignVCenter | Qt::AlignRight, note_);
}

} // namespace tlog::view
