#include "viewer/window/summary_strip.h"

#include "analysis/wording/wording.h"
#include "viewer/model/forecast.h"
#include "viewer/style/text.h"
#include "viewer/style/theme.h"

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
                run.trace.has_calls ? "no reference" : "unknown"};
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

std::vector<Tile> tiles_of(const Run &run)
{
    const Trace &trace = run.trace;
    const auto &efficiency = run.whole.summary.efficiency;
    const auto part = [&](double Efficiency::*field) {
        return efficiency ? std::optional((*efficiency).*field) : std::nullopt;
    };
    const QString ranks = plain(wording::counted(trace.ranks.size(), "rank"));
    return {
        {trace.totals                ? "Last seconds"
         : trace.run.program.empty() ? "Run time"
                                     : plain(trace.run.program),
         duration_text(run.whole.summary.runtime_s),
         (trace.totals ? "Of a summary; " : "From MPI_Init to MPI_Finalize; ") + ranks + ", " +
             plain(wording::counted(trace.events, "event")),
         {},
         ranks},
        efficiency_tile("Parallel eff.",
                        "Parallel efficiency: the share of all ranks' time spent computing. It is "
                        "the product of the next two.",
                        part(&Efficiency::parallel)),
        efficiency_tile("Load balance", "The mean rank's computing over the busiest rank's",
                        part(&Efficiency::load_balance)),
        efficiency_tile("Comm. eff.",
                        "Communication efficiency: the busiest rank's computing over the run time. "
                        "Idle threads lower it too",
                        part(&Efficiency::communication)),
        hidden_tile(run)};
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
               const QColor &color, int most_lines)
{
    painter.setFont(font);
    painter.setPen(color);
    const QFontMetrics metrics(font);
    most_lines = std::min(most_lines, box.height() / metrics.height());
    QTextLayout layout(text, font);
    layout.beginLayout();
    for (int count = 1; count <= most_lines; ++count) {
        QTextLine line = layout.createLine();
        if (!line.isValid())
            break;
        line.setLineWidth(box.width());
        const QString part =
            text.mid(line.textStart(), count == most_lines ? -1 : line.textLength()).trimmed();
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

void paint_card(QPainter &painter, const QRect &plate, const Trace &trace, const Finding &finding,
                const QString &gain, bool hovered)
{
    const Theme &t = theme();
    paint_plate(painter, plate, hovered ? t.accent : t.line);
    painter.setPen(Qt::NoPen);
    painter.setBrush(is_hang(finding.kind) ? t.unfinished : t.waiting);
    painter.drawRoundedRect(QRectF(plate.left() + 8, plate.top() + 10, 3, plate.height() - 20), 1.5,
                            1.5);
    QRect box = plate.adjusted(19, 8, -10, -4);
    // A card that has no room for the whole sentence gives its figures in short.
    const bool wide =
        lines_for(plain(finding.title), font_of(1, true), box.width()) == 1 &&
        lines_for(plain(finding.text), font_of(0.92), box.width()) <= (gain.isEmpty() ? 3 : 2);
    box.setTop(
        paint_text(painter, box, plain(finding.title), font_of(1, true), t.text, wide ? 1 : 2) + 2);
    if (!gain.isEmpty())
        box.setTop(paint_text(painter, box, gain, font_of(0.92, true), t.accent, 1));
    if (wide) {
        box.setTop(paint_text(painter, box, plain(finding.text), font_of(0.92), t.muted, 3));
        if (!finding.remedy.empty())
            paint_text(painter, box, "Try: " + plain(finding.remedy), font_of(0.92), t.text, 2);
        return;
    }
    const QString cost = is_hang(finding.kind) ? QString()
                                               : "Costs " + duration_text(finding.cost_s) + ", " +
                                                     percent_text(finding.share) + " of all time";
    const std::string &site =
        finding.place == none ? finding.site : trace.places[finding.place].label;
    for (const QString &line : {cost, plain(site)})
        if (!line.isEmpty())
            box.setTop(paint_text(painter, box, line, font_of(0.92), t.muted, 1));
    if (is_hang(finding.kind))
        paint_text(painter, box, plain(finding.text), font_of(0.92), t.muted, 3);
    else if (!finding.remedy.empty())
        paint_text(painter, box, "Try: " + plain(finding.remedy), font_of(0.92), t.text, 1);
}

} // namespace

SummaryStrip::SummaryStrip(Session &session, QWidget *parent)
    : QWidget(parent), session_(session), tiles_(tiles_of(session.run()))
{
    setAccessibleName("Summary");
    setMouseTracking(true);
    setFixedHeight(QFontMetrics(font_of(1)).height() * 4 + 26);
    session.listen(forecast_changed, [this] {
        tiles_ = tiles_of(session_.run());
        if (session_.forecast().wanted())
            add_predicted_tiles(session_, tiles_);
        update();
    });
}

QRect SummaryStrip::tile_box(std::size_t place) const
{
    const int width = QFontMetrics(font_of(0.92)).horizontalAdvance("Hidden comm.") +
                      (this->width() > 1500 ? 40 : 26);
    return {margin + width * static_cast<int>(place), 2, width, height() - 2 - gap};
}

QRect SummaryStrip::cards_room() const
{
    const QRect after = tile_box(tiles_.size());
    return {QPoint(after.left() + gap, after.top()), QPoint(width() - margin - 1, after.bottom())};
}

std::vector<QRect> SummaryStrip::cards() const
{
    const QRect room = cards_room();
    const int count =
        std::min(static_cast<int>(std::min<std::size_t>(session_.run().whole.findings.size(), 3)),
                 std::max((room.width() + gap) / (least_card_width + gap), 1));
    std::vector<QRect> boxes;
    for (int card = 0; card < count; ++card) {
        const int pitch = (room.width() + gap) / count;
        boxes.emplace_back(room.left() + card * pitch, room.top(), pitch - gap, room.height());
    }
    return boxes;
}

void SummaryStrip::paintEvent(QPaintEvent *)
{
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    paint_plate(painter, tile_box(0).united(tile_box(tiles_.size() - 1)), theme().line);
    for (std::size_t place = 0; place < tiles_.size(); ++place)
        paint_tile(painter, tile_box(place), tiles_[place]);

    const std::vector<QRect> boxes = cards();
    for (std::size_t place = 0; place < boxes.size(); ++place)
        paint_card(painter, boxes[place], session_.trace(), session_.run().whole.findings[place],
                   session_.forecast().gain_text(session_.run().whole, place),
                   hovered_ == static_cast<int>(place));
    if (!boxes.empty())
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

int SummaryStrip::card_at(QPoint point) const
{
    const std::vector<QRect> boxes = cards();
    for (std::size_t place = 0; place < boxes.size(); ++place)
        if (boxes[place].contains(point))
            return static_cast<int>(place);
    return -1;
}

QString SummaryStrip::tooltip_at(QPoint point) const
{
    if (const int card = card_at(point); card >= 0) {
        const Finding &finding = session_.run().whole.findings[card];
        return tooltip(plain(finding.title),
                       {plain(finding.text), "Click to go to its worst instance."});
    }
    for (std::size_t place = 0; place < tiles_.size(); ++place)
        if (tile_box(place).contains(point))
            return tooltip(tiles_[place].title, {tiles_[place].meaning});
    return {};
}

void SummaryStrip::hover(int card)
{
    setCursor(card >= 0 ? Qt::PointingHandCursor : Qt::ArrowCursor);
    if (std::exchange(hovered_, card) != card)
        update();
}

bool SummaryStrip::event(QEvent *event)
{
    if (event->type() == QEvent::Leave)
        hover(-1);
    if (event->type() != QEvent::ToolTip)
        return QWidget::event(event);
    const auto *help = static_cast<QHelpEvent *>(event);
    QToolTip::showText(help->globalPos(), tooltip_at(help->pos()), this);
    return true;
}

void SummaryStrip::mouseMoveEvent(QMouseEvent *event)
{
    hover(card_at(event->pos()));
}

void SummaryStrip::mouseReleaseEvent(QMouseEvent *event)
{
    if (const int card = card_at(event->pos()); card >= 0 && event->button() == Qt::LeftButton)
        session_.show_finding(card);
}

} // namespace tlog::view
