// The lanes' colours as shapes, for a figure that may be scaled.
#include "viewer/style/key.h"
#include "viewer/style/theme.h"
#include "viewer/timeline/frame.h"

#include <QPainter>
#include <QPainterPath>

#include <map>

namespace tlog::view
{
namespace
{

// Shares are rounded to this part of a pixel's height, so that equal neighbours merge.
constexpr double levels_per_pixel = 16;
// This bounds a file's size, whatever the trace.
constexpr std::size_t most_steps = 60'000;
// Where events are few, columns of this part of a pixel give them their exact edges.
constexpr int finest = 8;
// A colour that is thinner, or adds up to fewer columns of its lane, cannot be made out.
constexpr double least_seen_height = 0.5, least_seen_columns = 1;

// The top of a colour, in levels above the lane's foot, from a column on.
struct Step {
    std::size_t column;
    int level;
};

// A colour is filled from the lane's foot, under those that lie below it in the stack. Shapes that
// only touched would have light seams between them.
struct Layer {
    QColor color;
    std::vector<Step> steps;
    double seen_columns = 0;
};

using Stack = std::vector<Layer>; // from the bottom up

Stack stack_of(const index::Shares &shares, const Key &key, int height)
{
    const std::size_t columns = shares.columns().count;
    const double full = height * levels_per_pixel;
    std::vector<double> sums(columns);
    std::vector<int> below(columns);
    Stack stack;
    for (const KeyEntry &entry : key) {
        if (&entry != &key.back() && !shares.has(entry.category))
            continue;
        const float *share = shares.of(entry.category);
        Layer layer{entry.color, {{0, 0}}};
        for (std::size_t column = 0; column < columns; ++column) {
            sums[column] += share[column];
            layer.seen_columns += share[column] * height >= least_seen_height ? share[column] : 0;
            const int top = qRound(std::min(sums[column], 1.0) * full);
            // Where it has no share it may end at any level that the others cover. One that is
            // clear of their top needs no step, and cannot show through at their edge.
            const int last = layer.steps.back().level;
            const bool may_stay = last < top || (last == top && &entry == &key.back());
            const int level = top > below[column] ? top : may_stay ? last : 0;
            below[column] = top;
            if (level != last)
                layer.steps.push_back({column, level});
        }
        layer.steps.push_back({columns, 0});
        stack.push_back(std::move(layer));
    }
    return stack;
}

class Rows
{
public:
    Rows(const Frame &frame, int columns) : frame_(frame), columns_(columns)
    {
        const Interval view = frame.scale.view();
        std::map<index::Content, std::pair<index::Shares, Key>> tools;
        for (const Lane *lane : frame.in_sight) {
            if (!tools.contains(lane->content))
                tools.emplace(
                    lane->content,
                    std::pair(index::Shares(lane->row->categories(),
                                            index::Columns::over(view.begin, view.end, columns)),
                              key_of(frame.run(), lane->content, lane->chosen)));
            auto &[shares, key] = tools.at(lane->content);
            lane->row->measure(shares);
            std::size_t steps = 0;
            for (const Layer &layer : stacks_.emplace_back(stack_of(shares, key, height_of(*lane))))
                steps += layer.steps.size();
            all_steps += steps;
            busiest = std::max(busiest, steps);
        }
    }

    [[nodiscard]] std::set<QRgb> colors() const
    {
        std::set<QRgb> found;
        for (const Stack &stack : stacks_)
            for (const Layer &layer : stack)
                if (layer.seen_columns >= least_seen_columns)
                    found.insert(layer.color.rgb());
        return found;
    }

    void paint(QPainter &painter) const
    {
        for (std::size_t place = 0; place < stacks_.size(); ++place) {
            const Lane &lane = *frame_.in_sight[place];
            // In these units all corners are short whole numbers.
            painter.save();
            painter.translate(frame_.plot.left(), frame_.top(lane) + lane.height);
            painter.scale(static_cast<double>(frame_.plot.width()) / columns_,
                          -1 / levels_per_pixel);
            for (auto layer = stacks_[place].rbegin(); layer != stacks_[place].rend(); ++layer)
                if (layer->steps.size() > 2)
                    painter.fillPath(path_of(*layer), layer->color);
            painter.restore();
        }
    }

    std::size_t all_steps = 0;
    std::size_t busiest = 0; // the most steps in one lane

private:
    static int height_of(const Lane &lane)
    {
        return lane.height - (lane.kind == Lane::Kind::ranks ? 0 : 1);
    }

    static QPainterPath path_of(const Layer &layer)
    {
        QPainterPath path;
        int level = 0;
        for (const Step &step : layer.steps) {
            const auto x = static_cast<double>(step.column);
            if (level == 0)
                path.moveTo(x, 0);
            else
                path.lineTo(x, level);
            path.lineTo(x, level = step.level);
        }
        return path;
    }

    const Frame &frame_;
    int columns_;
    std::vector<Stack> stacks_;
};

} // namespace

std::set<QRgb> row_colors(const Frame &frame)
{
    Lanes::prepare(frame.run(), frame.in_sight);
    return Rows(frame, frame.plot.width()).colors();
}

void paint_row_shapes(QPainter &painter, const Frame &frame)
{
    Lanes::prepare(frame.run(), frame.in_sight);
    const int width = frame.plot.width();
    std::optional<Rows> rows(std::in_place, frame, finest * width);
    // In a crowd, such columns would be hairlines, which no printer gives their true share.
    for (int columns = width;
         (columns == width && rows->busiest > 4 * static_cast<std::size_t>(width)) ||
         (rows->all_steps > most_steps && columns > 0);
         columns /= 2)
        rows.emplace(frame, columns);
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    painter.fillRect(frame.plot, theme().surface);
    rows->paint(painter);
    painter.restore();
}

} // namespace tlog::view
