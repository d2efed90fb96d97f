// From values to places along an axis, with its ticks.
#pragma once

#include "cli/chart/chart.h"

namespace tlog::cli::chart
{

std::string value_text(double value, Unit unit);

class Scale
{
public:
    struct Tick {
        double value;
        std::string label;
    };

    // Spans the values, in at most `most_steps` steps from tick to tick.
    Scale(const Axis &axis, std::vector<double> values, double most_steps);

    void place(double begin, double end);
    double operator()(double value) const; // within the axis

    bool can_show(double value) const;
    bool reaches(double value) const { return value >= span_.low && value <= span_.high; }
    const std::vector<Tick> &ticks() const { return ticks_; }

private:
    std::vector<double> round_linear(double most_steps);
    std::vector<double> round_logarithmic(double most_steps, bool is_binary);

    bool is_logarithmic_;
    Range span_;
    double begin_ = 0, end_ = 1;
    std::vector<Tick> ticks_;
};

} // namespace tlog::cli::chart
