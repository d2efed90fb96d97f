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
// Without repeats, run times that differ by a smaller share may be noise.
constexpr double presumed_noise = 0.1;

double mean_of(std::span<const double> values);
std::optional<double> deviation_of(std::span<const double> values); // unknown from one value

// The t for which Student's distribution has this share between -t and t.
double student_limit(double confidence, std::size_t degrees_of_freedom);

struct Difference {
    double change = 0;            // of the mean
    std::optional<double> margin; // the change that noise can make; unknown without repeats
    bool is_clear = false;        // without repeats, any change is
};

Difference difference_of(const Repeats &a, const Repeats &b, double confidence = usual_confidence);

// The same, but without repeats only a change above `presumed_noise` is clear.
Difference runtime_difference(const Repeats &a, const Repeats &b);

} // namespace tlog
