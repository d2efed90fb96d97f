// Back and forward through views, as in a browser.
#pragma once

#include "viewer/model/time_scale.h"

#include <cstddef>
#include <vector>

namespace tlog::view
{

class ViewHistory
{
public:
    explicit ViewHistory(Interval first) : views_{first} {}

    [[nodiscard]] Interval current() const { return views_[place_]; }
    [[nodiscard]] bool can_go_back() const { return place_ > 0; }
    [[nodiscard]] bool can_go_forward() const { return place_ + 1 < views_.size(); }

    // The steps of one gesture, such as a turn of the wheel, make a single entry.
    void visit(Interval view, bool continues_gesture)
    {
        views_.resize(place_ + 1);
        if (continues_gesture && place_ > 0) {
            views_.back() = view;
            return;
        }
        views_.push_back(view);
        ++place_;
    }
    void back() { place_ -= can_go_back() ? 1 : 0; }
    void forward() { place_ += can_go_forward() ? 1 : 0; }
    [[nodiscard]] ViewHistory shifted(Time distance) const
    {
        ViewHistory moved = *this;
        for (Interval &view : moved.views_)
            view = {view.begin + distance, view.end + distance};
        return moved;
    }

private:
    std::vector<Interval> views_;
    std::size_t place_ = 0;
};

} // namespace tlog::view
