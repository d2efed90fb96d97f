// A chain of waits, as a line from its root to its first wait, over a veil on all else.
#include "analysis/index/chain.h"
#include "viewer/style/text.h"
#include "viewer/style/theme.h"
#include "viewer/timeline/frame.h"

#include <QPainter>

namespace tlog::view
{
namespace
{

constexpr std::size_t most_lit = 300; // boxes; cutting the veil takes the square of their number
constexpr int padding = 6;

class ChainPainter
{
public:
    ChainPainter(QPainter &painter, const Frame &frame, const index::Chain &chain)
        : painter_(painter), frame_(frame), chain_(chain),
          root_(box_of(chain.root_thread(), chain.stretch))
    {
    }

    void paint()
    {
        paint_veil();
        painter_.setRenderHint(QPainter::Antialiasing);
        for (const index::ChainLink &link : chain_.branches)
            if (const auto line = arrow_of(link))
                paint_pointed_line(painter_, *line, QPen(faded(theme().text, 0.6), 1));
        paint_path();
        paint_caption();
    }

private:
    // Null if it is not shown.
    [[nodiscard]] QRect box_of(ThreadId thread, Interval time) const
    {
        const Lane *lane = frame_.lanes.of_thread(frame_.trace(), thread);
        if (!lane || !frame_.in_view(time))
            return {};
        const QRectF box = frame_.box(*lane, time);
        return box.adjusted(0, 0, std::max(2 - box.width(), 0.0), 0).toRect();
    }

    // From the arrival of the late thread to the end of the wait.
    [[nodiscard]] std::optional<QLineF> arrow_of(const index::ChainLink &link) const
    {
        const Lane *from = frame_.lanes.of_thread(frame_.trace(), link.late);
        const Lane *to = frame_.lanes.of_thread(frame_.trace(), link.call.thread);
        if (!from || !to)
            return {};
        const double x = frame_.scale.clamped_x(link.time.end);
        return QLineF(x, frame_.middle(*from), x, frame_.middle(*to));
    }

    void paint_veil()
    {
        std::vector<QRect> boxes = {root_};
        for (const Interval time : chain_.repeats)
            boxes.push_back(box_of(chain_.root_thread(), time));
        for (const index::ChainLink &link : chain_.path)
            boxes.push_back(box_of(link.call.thread, link.time));
        boxes.resize(std::min(boxes.size(), most_lit));
        QRegion veiled(frame_.plot);
        for (const QRect &box : boxes)
            veiled -= box;
        for (const QRect &part : veiled)
            painter_.fillRect(part, faded(theme().surface, 0.68));
        painter_.setBrush(Qt::NoBrush);
        for (std::size_t place = 0; place < boxes.size(); ++place) {
            painter_.setPen(QPen(theme().text, place == 0 ? 2 : 1));
            if (!boxes[place].isNull() && place <= chain_.repeats.size())
                painter_.drawRect(boxes[place].adjusted(0, 0, -1, -1));
        }
        covered_ = boxes;
        // A call's name stands at its left, and counts as a box of its own.
        const QSize name(painter_.fontMetrics().horizontalAdvance("MPI_Allreduce"),
                         painter_.fontMetrics().height());
        for (const QRect &box : boxes)
            covered_.push_back(box &
                               QRect({box.left(), box.center().y() - name.height() / 2}, name));
    }

    void paint_path()
    {
        std::vector<QLineF> along, across;
        double x = frame_.scale.clamped_x(chain_.stretch.end);
        for (auto link = chain_.path.rbegin(); link != chain_.path.rend(); ++link)
            if (const auto arrow = arrow_of(*link)) {
                along.emplace_back(QPointF(x, arrow->y1()), arrow->p1());
                across.push_back(*arrow);
                x = arrow->x1();
            }
        painter_.setPen(QPen(theme().surface, 4));
        for (const auto &lines : {along, across})
            painter_.drawLines(lines.data(), static_cast<int>(lines.size()));
        const QPen pen(theme().text, 2);
        painter_.setPen(pen);
        painter_.drawLines(along.data(), static_cast<int>(along.size()));
        for (const QLineF &line : across) {
            paint_pointed_line(painter_, line, pen);
            covered_.push_back(
                QRectF(line.p1(), line.p2()).normalized().adjusted(-8, 0, 8, 0).toRect());
        }
    }

    // Beside the root, or else in a corner: wherever it hides the least of the chain.
    [[nodiscard]] QRect place_for(QSize size) const
    {
        QRect room = frame_.plot;
        // What lies outside a measured range fades.
        if (const auto range = frame_.session.range()) {
            const int left = qRound(frame_.scale.clamped_x(range->begin));
            const int right = qRound(frame_.scale.clamped_x(range->end));
            if (right - left > size.width() + 4)
                room = room.intersected({left, room.top(), right - left, room.height()});
        }
        room.adjust(2, 2, -2, -2);
        QRect best;
        long least = 0;
        for (const int y : {root_.top() - size.height() - 4, root_.bottom() + 5,
                            root_.center().y() - size.height() / 2, room.top(), room.bottom()})
            for (const int x :
                 {root_.center().x() - size.width() / 2, root_.right() - size.width() - 8,
                  root_.left() - size.width() - 6, root_.right() + 12, room.left(), room.right()}) {
                const QRect plate(
                    {std::max(std::min(x, room.right() - size.width()), room.left()),
                     std::max(std::min(y, room.bottom() - size.height()), room.top())},
                    size);
                long cost = 4L * (plate.center() - root_.center()).manhattanLength();
                for (const QRect &box : covered_) {
                    const QRect hidden = plate.intersected(box);
                    // A small box that is hidden whole is missed more than a part of a large one.
                    cost += 8000L * hidden.width() * hidden.height() * (box == root_ ? 4 : 1) /
                            std::max(box.width() * box.height(), 1);
                }
                if (best.isNull() || cost < least) {
                    best = plate;
                    least = cost;
                }
            }
        return best;
    }

    void paint_caption()
    {
        if (!frame_.in_view(chain_.extent))
            return;
        const auto [cause, effect] = index::describe(frame_.trace(), frame_.run().whole, chain_);
        const QFont fonts[] = {font_of(0.95, true), font_of(0.9)};
        QString lines[] = {sentence(cause), plain(effect)};
        QSize size(0, 0);
        for (const int line : {0, 1}) {
            const QFontMetrics metrics(fonts[line]);
            lines[line] =
                metrics.elidedText(lines[line], Qt::ElideRight, frame_.plot.width() - 4 * padding);
            size = {std::max(size.width(), metrics.horizontalAdvance(lines[line])),
                    size.height() + metrics.height()};
        }
        const QRect plate = place_for(size + QSize(2 * padding, padding));
        painter_.setPen(Qt::NoPen);
        painter_.setBrush(theme().text);
        painter_.drawRoundedRect(plate, 4, 4);
        painter_.setPen(ink_on(theme().text));
        for (const int line : {0, 1}) {
            painter_.setFont(fonts[line]);
            painter_.drawText(plate.adjusted(padding, padding / 2, 0, -padding / 2),
                              line == 0 ? Qt::AlignTop : Qt::AlignBottom, lines[line]);
        }
    }

    QPainter &painter_;
    const Frame &frame_;
    const index::Chain &chain_;
    QRect root_;
    std::vector<QRect> covered_; // by the chain, and so to be kept free
};

} // namespace

void paint_chain(QPainter &painter, const Frame &frame)
{
    if (const index::Chain *chain = frame.session.chain()) {
        painter.save();
        ChainPainter(painter, frame, *chain).paint();
        painter.restore();
    }
}

} // namespace tlog::view
