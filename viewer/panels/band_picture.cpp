#include "viewer/panels/band_picture.h"

#include "viewer/model/description.h"
#include "viewer/style/key.h"
#include "viewer/style/text.h"
#include "viewer/style/theme.h"

#include <QPainter>

namespace tlog::view
{
namespace
{

constexpr int bar_height = 18;
constexpr int leader_height = 12;
constexpr int label_gap = 12;

struct Label {
    QString text;
    double target; // the middle of its piece
    double width;
    double left = 0;
};

// Each as near to its piece as its neighbours allow.
void spread(std::vector<Label> &labels, double from, double to)
{
    for (Label &label : labels) {
        label.left = std::max(label.target - label.width / 2, from);
        from = label.left + label.width + label_gap;
    }
    for (auto label = labels.rbegin(); label != labels.rend(); ++label) {
        label->left = std::min(label->left, to - label->width);
        to = label->left - label_gap;
    }
}

// Its text stays between two limits.
void paint_bracket(QPainter &painter, const QRectF &over, const QString &text, const QRectF &limits)
{
    const double y = over.top() - 5;
    const QPointF corners[] = {
        {over.left(), y + 3}, {over.left(), y}, {over.right(), y}, {over.right(), y + 3}};
    painter.setPen(theme().muted);
    painter.drawPolyline(corners, 4);
    const double width = painter.fontMetrics().horizontalAdvance(text);
    const double left =
        std::max(std::min(over.center().x() - width / 2, limits.right() - width), limits.left());
    painter.setPen(theme().text);
    painter.drawText(QPointF(left, y - 4), text);
}

} // namespace

QImage band_picture(const Run &run, Item exchange, int width, double pixel_ratio)
{
    using namespace index;
    const Band band = run.bands(exchange.thread)->at(exchange.id);
    const Time length = run.time_of(exchange).length();
    const auto alone = static_cast<Time>(band.reference);
    const Key key = key_of(run, Content::exchanges);
    const QFont font = font_of(0.92);
    const QFontMetrics metrics(font);
    const int line = metrics.height();
    const int names_width = metrics.horizontalAdvance("Alone") + label_gap;
    const QRectF bar(names_width, line + 8, width - names_width - 1, bar_height);
    const double labels_top = bar.bottom() + leader_height;
    const QRectF second = bar.translated(0, bar_height + leader_height + 3 * line + 4);
    const double scale = bar.width() / static_cast<double>(std::max({length, alone, Time{1}}));

    QImage image(QSize(width, qRound(second.bottom()) + 2) * pixel_ratio, QImage::Format_RGB32);
    image.setDevicePixelRatio(pixel_ratio);
    image.fill(theme().surface);
    QPainter painter(&image);
    painter.setFont(font);

    std::vector<Label> labels;
    QRectF window;
    double x = bar.left();
    for (const auto &[part, time] : band.pieces(length)) {
        if (time <= 0)
            continue;
        const QRectF piece(x, bar.top(), static_cast<double>(time) * scale, bar_height);
        x = piece.right();
        painter.fillRect(piece.adjusted(0, 0, std::max(1 - piece.width(), 0.0), 0),
                         color_in(key, part));
        if (part == hidden_part || part == unknown_part || part == unused_part)
            window |= piece;
        // On two lines, so that all seven fit into a narrow panel.
        QString text = words_for(part).name;
        const qsizetype cut = text.contains(", ") ? text.indexOf(", ") + 1 : text.lastIndexOf(' ');
        if (cut > 0)
            text[cut] = '\n';
        text += '\n' + length_text(time);
        labels.push_back(
            {text, piece.center().x(), static_cast<double>(metrics.size(0, text).width())});
    }
    painter.setPen(theme().muted);
    painter.drawRect(QRectF(bar.topLeft(), QPointF(x, bar.bottom())));
    if (!window.isNull())
        paint_bracket(painter, window,
                      "Window, the work between start and wait: " +
                          length_text(static_cast<Time>(band.window)),
                      bar);

    spread(labels, 0, width);
    painter.setRenderHint(QPainter::Antialiasing);
    for (const Label &label : labels) {
        painter.setPen(theme().muted);
        painter.drawLine(QLineF(label.target, bar.bottom() + 1,
                                std::clamp(label.target, label.left + 2, label.left + label.width),
                                labels_top - 1));
        painter.setPen(theme().text);
        painter.drawText(QRectF(label.left, labels_top, label.width + 1, 3 * line),
                         Qt::AlignHCenter | Qt::TextDontClip, label.text);
    }
    painter.setRenderHint(QPainter::Antialiasing, false);

    painter.setPen(theme().muted);
    painter.drawText(QRectF(0, bar.top(), names_width, bar_height), Qt::AlignVCenter, "Here");
    painter.drawText(QRectF(0, second.top(), names_width, bar_height), Qt::AlignVCenter, "Alone");
    if (band.source == ReferenceSource::none) {
        painter.drawText(second, Qt::AlignVCenter, "unknown");
        return image;
    }
    const QRectF cost(second.topLeft(),
                      QSizeF(std::max(static_cast<double>(alone) * scale, 1.0), bar_height));
    painter.fillRect(cost, theme().transfer);
    const QString text = length_text(alone) + " in MPI, with no work between start and wait";
    const bool fits = metrics.horizontalAdvance(text) + label_gap < cost.width() ||
                      cost.width() > second.width() / 2;
    painter.setPen(fits ? ink_on(theme().transfer) : theme().text);
    painter.drawText(second.adjusted((fits ? 0 : cost.width()) + 6, 0, 0, 0), Qt::AlignVCenter,
                     text);
    return image;
}

} // namespace tlog::view
