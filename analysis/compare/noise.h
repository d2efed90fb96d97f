// Tells a change from the noise between repeats of a run.
#pragma once

#include <optional>
#include <span>
#include <vector>

namespace tlog
{

using Repeats = std::vector<double>; // one figure, from each repeat

constexpr double usual_confidence = 0.95;
constexpr double row_confidence = 0.99; // a table has many rows, each a chance of a false alarm
// Two single runs that differ by a smaller share of the run time may do so by noise.
constexpr double presumed_noise = 0.1;

double mean_of(std::span<const double> values);
std::optional<double> deviation_of(std::span<const double> values); // unknown from one value

// The t for which Student's distribution has this share between -t and t.
double student_limit(double confidence, std::size_t degrees_of_freedom);

struct Difference {
    double change = 0;            // of the mean
    std::optional<double> margin; // the change that noise can make; unknown without repeats
    double gap = 0;               // between the sides' nearest runs; 0 if they overlap
    bool is_clear = false;        // without repeats, any change is
};

// Of a figure that is a part of `runtime_s`, the run time of A.
Difference difference_of(const Repeats &a, const Repeats &b, double runtime_s,
                         double confidence = usual_confidence);

// The same, but without repeats only a change above `presumed_noise` is clear.
Difference runtime_difference(const Repeats &a, const Repeats &b);

} // namespace tlog
