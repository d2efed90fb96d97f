#include "viewer/window/summary_strip.h"

#include "analysis/index/grouping.h"
#include "analysis/wording/run.h"
#include "analysis/wording/wording.h"
#include "viewer/model/forecast.h"
#include "viewer/style/text.h"
#include "viewer/style/theme.h"

#include <QAbstractButton>
#include <QHelpEvent>
#include <QPainter>
#include <QTextLayout>
#include <QToolTip>

namespace tlog::view
{
namespace
{

using Tile = SummaryStrip::Tile;

constexpr int margin = 10;
constexpr int gap = 8;
constexpr int least_card_width = 215;
constexpr std::size_t most_cards = 3;
// Lines of a card, with its title. For one more than usual the strip grows rather than drop a
// card, and for a card that stands alone it grows further.
constexpr int usual_lines = 4;
constexpr int most_lines = 9;
constexpr double good_efficiency = 0.8; // the usual threshold of the POP metrics

Tile efficiency_tile(const char *title, const char *meaning, std::optional<double> share)
{
    return {title,
            share ? percent_text(*share) : unknown_text(),
            meaning,
            share,
            share ? "" : "unknown",
            true};
}

Tile hidden_share_tile(const Run &run)
{
    const OverlapSums &sums = run.whole.overlap.total;
    const QString meaning = "The share of non-blocking communication that took place while the "
                            "ranks computed; a lower bound";
    // The two kinds are never added, so the tile shows the larger.
    double by_threads_s = 0, transfer_s = 0, by_requests_s = 0;
    for (const RankThreads &rank : run.whole.threads.ranks) {
        by_threads_s += rank.use.hidden_s;
        transfer_s += rank.use.transfer_s;
    }
    for (const RankOverlap &rank : run.whole.overlap.ranks)
        by_requests_s += rank.hidden_s.value_or(0);
    if (by_threads_s > by_requests_s)
        return {"Thread overlap", percent_text(by_threads_s / transfer_s),
                "Hidden by threads: the share of the threads that compute while one of them is in "
                "a transfer",
                by_threads_s / transfer_s};
    if (const auto fraction = sums.hidden_fraction())
        return {"Hidden comm.", percent_text(*fraction), meaning, fraction};
    if (!run.trace.has_calls || sums.count > sums.without_window)
        return {"Hidden comm.",
                unknown_text(),
                meaning,
                {},
                run.trace.has_calls ? "not timed alone" : "unknown"};
    return {"Hidden comm.", "none", meaning, {}, sums.count == 0 ? "all blocking" : "no window"};
}

Tile hidden_tile(const Run &run)
{
    Tile tile = hidden_share_tile(run);
    if (std::ranges::any_of(run.trace.ranks,
                            [](const Rank &rank) { return rank.progress_thread.value_or(false); }))
        tile.footnote = "progress thread";
    return tile;
}

Tile communication_tile(const Summary &summary)
{
    Tile tile = efficiency_tile(
        "Comm. eff.", "Communication efficiency: the busiest rank's computing over the run time",
        summary.efficiency ? std::optional(summary.efficiency->communication) : std::nullopt);
    if (const auto threads = index::idle_threads_in(summary)) {
        tile.title = "Threads, MPI";
        tile.footnote = "idle " + percent_text(threads->idle);
        tile.meaning = "The busiest rank's computing over the run time. Idle threads take " +
                       percent_text(threads->idle) + " of all time, and MPI " +
                       percent_text(threads->mpi) +
                       ". The report calls this figure communication efficiency.";
    }
    return tile;
}

Tile run_tile(const Run &run)
{
    const Trace &trace = run.trace;
    const QString name = plain(trace.run.label.empty() ? trace.run.program : trace.run.label);
    const QString ranks = plain(wording::counted(trace.ranks.size(), "rank"));
    Tile tile{trace.totals     ? "Last seconds"
              : name.isEmpty() ? "Run time"
                               : name,
              duration_text(run.whole.summary.runtime_s),
              (trace.totals ? "Of a summary; " : "From MPI_Init to MPI_Finalize; ") + ranks + ", " +
                  plain(wording::counted(trace.events, "event")),
              {},
              ranks};
    for (const wording::RunFact &fact : wording::run_facts(trace.run))
        if (!fact.is_setting)
            tile.facts << plain(fact.title + ": " + fact.value);
    return tile;
}

std::vector<Tile> tiles_of(const Run &run)
{
    const auto &efficiency = run.whole.summary.efficiency;
    const auto part = [&](double Efficiency::*field) {
        return efficiency ? std::optional((*efficiency).*field) : std::nullopt;
    };
    return {
        run_tile(run),
        efficiency_tile("Parallel eff.",
                        "Parallel efficiency: the share of all ranks' time spent computing. It is "
                        "the product of the next two.",
                        part(&Efficiency::parallel)),
        efficiency_tile("Load balance", "The mean rank's computing over the busiest rank's",
                        part(&Efficiency::load_balance)),
        communication_tile(run.whole.summary), hidden_tile(run)};
}

// They follow the communication efficiency, which is their product.
void add_predicted_tiles(const Session &session, std::vector<Tile> &tiles)
{
    const Predictions *known = session.forecast().of(session.run().whole);
    std::array added = {
        efficiency_tile("Serialisation",
                        "Serialisation efficiency: the busiest rank's computing over the run time "
                        "on an ideal network",
                        known ? known->serialisation : std::nullopt),
        efficiency_tile("Transfer eff.",
                        "Transfer efficiency: the run time on an ideal network over the real one",
                        known ? known->transfer : std::nullopt)};
    for (Tile &tile : added) {
        tile.meaning += known ? ". " + plain(known->text) : "";
        tile.remark = known ? tile.remark : "replaying…";
    }
    tiles.insert(tiles.end() - 1, added.begin(), added.end());
}

QString without_findings(const Run &run)
{
    if (!run.trace.has_calls)
        return "This trace holds only the program's own events. Record it with tlog run to see who "
               "waits for whom.";
    if (!run.whole.losses.empty())
        return plain(run.whole.losses.front());
    return "Nothing that tlog looks for costs enough to report.";
}

void paint_plate(QPainter &painter, const QRect &box, const QColor &edge)
{
    painter.setPen(edge);
    painter.setBrush(theme().surface);
    painter.drawRoundedRect(QRectF(box).adjusted(0.5, 0.5, -0.5, -0.5), 7, 7);
}

// Wraps the text, and ends it with an ellipsis where the box does. Returns the top of what is left.
int paint_text(QPainter &painter, QRect box, const QString &text, const QFont &font,
               const QColor &color, int lines)
{
    painter.setFont(font);
    painter.setPen(color);
    const QFontMetrics metrics(font);
    lines = std::min(lines, box.height() / metrics.height());
    QTextLayout layout(text, font);
    layout.beginLayout();
    for (int count = 1; count <= lines; ++count) {
        QTextLine line = layout.createLine();
        if (!line.isValid())
            break;
        line.setLineWidth(box.width());
        const QString part =
            text.mid(line.textStart(), count == lines ? -1 : line.textLength()).trimmed();
        painter.drawText(box.left(), box.top() + metrics.ascent(),
                         metrics.elidedText(part, Qt::ElideRight, box.width()));
        box.setTop(box.top() + metrics.height());
    }
    layout.endLayout();
    return box.top();
}

int lines_for(const QString &text, const QFont &font, int width)
{
    QTextLayout layout(text, font);
    layout.beginLayout();
    for (QTextLine line = layout.createLine(); line.isValid(); line = layout.createLine())
        line.setLineWidth(width);
    layout.endLayout();
    return layout.lineCount();
}

void paint_tile(QPainter &painter, const QRect &plate, const Tile &tile)
{
    const Theme &t = theme();
    QRect box = plate.adjusted(12, 7, -6, -6);
    box.setTop(paint_text(painter, box, tile.title, font_of(0.92), t.muted, 1) + 1);
    box.setTop(paint_text(painter, box, tile.value, font_of(1.45, true), t.text, 1) + 2);
    paint_text(painter, box.adjusted(0, QFontMetrics(font_of(0.92)).height() - 1, 4, 12),
               tile.footnote, font_of(0.92), t.muted, 1);
    if (!tile.share) {
        paint_text(painter, box, tile.remark, font_of(0.92), t.muted, 1);
        return;
    }
    QRectF meter(box.left(), box.top() + 5, box.width() - 10, 5);
    painter.setPen(Qt::NoPen);
    painter.setBrush(t.line);
    painter.drawRoundedRect(meter, 2.5, 2.5);
    meter.setWidth(meter.width() * std::clamp(*tile.share, 0.0, 1.0));
    painter.setBrush(!tile.is_efficiency             ? t.hidden
                     : *tile.share < good_efficiency ? t.waiting
                                                     : mixed(t.line, t.muted, 0.5));
    painter.drawRoundedRect(meter, 2.5, 2.5);
}

// The function or the call that a finding is about, which tells it from others of its title.
QString subject_of(const Run &run, const Finding &finding)
{
    QString call =
        plain(finding.place == none ? finding.site : wording::call(run.trace, finding.place));
    if (finding.kind == FindingKind::preempted || finding.kind == FindingKind::shared_cores)
        return {};
    if (finding.routine == none)
        return call;
    QString code = plain(run.whole.code.map->routines()[finding.routine].label);
    const bool has_twin = std::ranges::any_of(run.whole.findings, [&](const Finding &other) {
        return &other != &finding && other.title == finding.title &&
               other.routine == finding.routine;
    });
    if (has_twin && !call.isEmpty())
        return code + ", before " + call;
    // Without a line, the site is only an offset.
    const QString site = plain(finding.code_site);
    return site.isEmpty() || site.contains("+0x") ? code : code + " (" + site + ")";
}

} // namespace

// One finding. Its advice is always whole; the rest is as long as the room allows.
class SummaryStrip::Card : public QAbstractButton
{
public:
    Card(Session &session, std::size_t place, QWidget *parent)
        : QAbstractButton(parent), session_(session), place_(place),
          finding_(session.run().whole.findings[place])
    {
        setAttribute(Qt::WA_Hover);
        setCursor(Qt::PointingHandCursor);
        // A click leaves the keys to the timeline.
        setFocusPolicy(Qt::TabFocus);
        setAccessibleName(plain(finding_.title));
        setToolTip(
            tooltip(plain(finding_.title),
                    {sentence(finding_.text), finding_.routine == none
                                                  ? "Click to go to its worst instance."
                                                  : "Click for its worst instance and its code."}));
        connect(this, &QAbstractButton::clicked, this, [this] { session_.show_finding(place_); });
    }

    [[nodiscard]] int lines_needed(int width) const { return lines_of(paragraphs(false), width); }

    void place(const QRect &box, int lines)
    {
        setGeometry(box);
        paragraphs_ = paragraphs(lines_of(paragraphs(true), box.width()) <= lines);
        QStringList words;
        for (const Paragraph &paragraph : paragraphs_)
            words << paragraph.text;
        setAccessibleDescription(words.join('\n'));
        update();
    }

protected:
    void paintEvent(QPaintEvent *) override
    {
        const Theme &t = theme();
        QPainter painter(this);
        painter.setRenderHint(QPainter::Antialiasing);
        paint_plate(painter, rect(), underMouse() || hasFocus() ? t.accent : t.line);
        if (hasFocus())
            paint_plate(painter, rect().adjusted(1, 1, -1, -1), t.accent);
        painter.setPen(Qt::NoPen);
        painter.setBrush(is_hang(finding_.kind) ? t.unfinished : t.waiting);
        painter.drawRoundedRect(QRectF(8, 10, 3, height() - 20), 1.5, 1.5);
        QRect box = rect().adjusted(left_padding, 8, -right_padding, -2);
        for (const Paragraph &paragraph : paragraphs_)
            box.setTop(paint_text(painter, box, paragraph.text, paragraph.font, t.*paragraph.color,
                                  most_lines) +
                       (&paragraph == paragraphs_.data() ? 2 : 0));
    }

    void keyPressEvent(QKeyEvent *event) override
    {
        if (event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter)
            click();
        else
            QAbstractButton::keyPressEvent(event);
    }

private:
    static constexpr int left_padding = 19;
    static constexpr int right_padding = 10;

    struct Paragraph {
        QString text;
        QFont font;
        QColor Theme::*color;
    };

    [[nodiscard]] QString in_short() const
    {
        constexpr qsizetype longest_subject = 70;
        QString subject = subject_of(session_.run(), finding_);
        if (subject.size() > longest_subject)
            subject = subject.left(longest_subject / 2) + "…" + subject.right(longest_subject / 2);
        const QString cost =
            "Costs " + duration_text(finding_.cost_s) + " (" + percent_text(finding_.share) + ")";
        if (is_hang(finding_.kind))
            return subject;
        // The cost is the whole finding's, of which the function may cause only a part.
        if (finding_.routine != none && !subject.isEmpty())
            return cost + " in all · look first at " + subject;
        return subject.isEmpty() ? cost : cost + " · " + subject;
    }

    [[nodiscard]] std::vector<Paragraph> paragraphs(bool in_full) const
    {
        const Assessment &whole = session_.run().whole;
        const QString number = whole.findings.size() > 1 ? QString::number(place_ + 1) + ". " : "";
        std::vector<Paragraph> all = {
            {number + plain(finding_.title), font_of(1, true), &Theme::text},
            {session_.forecast().gain_text(whole, place_), font_of(0.92, true), &Theme::accent},
            {in_full ? sentence(finding_.text) : in_short(), font_of(0.92), &Theme::muted},
            {finding_.remedy.empty() ? "" : "Try: " + sentence(finding_.remedy), font_of(0.92),
             &Theme::text}};
        std::erase_if(all, [](const Paragraph &paragraph) { return paragraph.text.isEmpty(); });
        return all;
    }

    static int lines_of(const std::vector<Paragraph> &paragraphs, int width)
    {
        int lines = 0;
        for (const Paragraph &paragraph : paragraphs)
            lines +=
                lines_for(paragraph.text, paragraph.font, width - left_padding - right_padding);
        return lines;
    }

    Session &session_;
    std::size_t place_;
    const Finding &finding_;
    std::vector<Paragraph> paragraphs_;
};

SummaryStrip::SummaryStrip(Session &session, QWidget *parent) : QWidget(parent), session_(session)
{
    setAccessibleName("Summary");
    for (std::size_t place = 0; place < std::min(session.run().whole.findings.size(), most_cards);
         ++place)
        cards_.push_back(new Card(session, place, this));
    session.listen(forecast_changed, [this] { lay_out(); });
    lay_out();
}

std::vector<QWidget *> SummaryStrip::cards() const
{
    std::vector<QWidget *> shown(cards_.begin(), cards_.end());
    std::erase_if(shown, std::mem_fn(&QWidget::isHidden));
    return shown;
}

void SummaryStrip::lay_out()
{
    tiles_ = tiles_of(session_.run());
    if (session_.forecast().wanted())
        add_predicted_tiles(session_, tiles_);

    const int room = cards_room().width() + gap;
    const auto lines_with = [&](int count) {
        int lines = usual_lines;
        for (int card = 0; card < count; ++card)
            lines = std::max(lines, cards_[card]->lines_needed(room / count - gap));
        return lines;
    };
    int count = room < least_card_width / 2 ? 0 : static_cast<int>(cards_.size());
    while (count > 1 &&
           (room / count - gap < least_card_width || lines_with(count) > usual_lines + 1))
        --count;
    const int lines = std::min(lines_with(count), most_lines);
    setFixedHeight(QFontMetrics(font_of(1)).height() * usual_lines + 26 +
                   QFontMetrics(font_of(0.92)).height() * (lines - usual_lines));

    const QRect all = cards_room();
    for (int card = 0; card < std::ssize(cards_); ++card) {
        cards_[card]->setHidden(card >= count);
        if (card < count)
            cards_[card]->place(
                {all.left() + card * (room / count), all.top(), room / count - gap, all.height()},
                lines);
    }
    update();
}

void SummaryStrip::resizeEvent(QResizeEvent *event)
{
    if (event->size().width() != event->oldSize().width())
        lay_out();
}

QRect SummaryStrip::tile_box(std::size_t place) const
{
    const int width = QFontMetrics(font_of(0.92)).horizontalAdvance("Hidden comm.") +
                      (this->width() > 1500   ? 40
                       : this->width() > 1000 ? 26
                                              : 20);
    return {margin + width * static_cast<int>(place), 2, width, height() - 2 - gap};
}

QRect SummaryStrip::cards_room() const
{
    const QRect after = tile_box(tiles_.size());
    return {QPoint(after.left() + gap, after.top()), QPoint(width() - margin - 1, after.bottom())};
}

void SummaryStrip::paintEvent(QPaintEvent *)
{
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    paint_plate(painter, tile_box(0).united(tile_box(tiles_.size() - 1)), theme().line);
    for (std::size_t place = 0; place < tiles_.size(); ++place)
        paint_tile(painter, tile_box(place), tiles_[place]);

    if (!cards_.empty())
        return;
    paint_plate(painter, cards_room(), theme().line);
    QRect box = cards_room().adjusted(14, 9, -10, -4);
    box.setTop(paint_text(painter, box,
                          session_.run().whole.losses.empty()
                              ? "No findings"
                              : "Time is lost, but to no known fault",
                          font_of(1, true), theme().text, 1) +
               2);
    paint_text(painter, box, without_findings(session_.run()), font_of(0.92), theme().muted, 3);
}

QString SummaryStrip::tooltip_at(QPoint point) const
{
    for (std::size_t place = 0; place < tiles_.size(); ++place)
        if (tile_box(place).contains(point))
            return tooltip(tiles_[place].title,
                           QStringList(tiles_[place].meaning) + tiles_[place].facts);
    return {};
}

bool SummaryStrip::event(QEvent *event)
{
    if (event->type() != QEvent::ToolTip)
        return QWidget::event(event);
    const auto *help = static_cast<QHelpEvent *>(event);
    QToolTip::showText(help->globalPos(), tooltip_at(help->pos()), this);
    return true;
}

} // namespace tlog::view
