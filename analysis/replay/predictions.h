// What replays add to a report, so that `tlog report --predict` and the viewer agree.
#pragma once

#include "analysis/assessment/assessment.h"

namespace tlog
{

// What curing one finding would do. Gains do not add up.
struct Gain {
    std::optional<double> gain_s; // in run time; unknown if no replay models the remedy
    double share = 0;             // of the run time
    bool is_upper_bound = false;
    std::string change; // what was replayed: "full progress in the background"
    std::string text;   // a sentence that stands alone, also if the gain is unknown
};

struct Predictions {
    std::optional<double> baseline_error; // of the unchanged replay, as a fraction
    std::optional<double> ideal_s;        // the run time on an ideal network
    // From 0 to 1; their product is the communication efficiency.
    std::optional<double> serialisation;
    std::optional<double> transfer;
    std::vector<Gain> gains; // one for each of Assessment::findings
    std::string note;        // a sentence on why figures are unknown or partial; may be empty
    std::string text;        // the ideal run time, the error and the note, in sentences
};

// `figures` are those of `selection`. A replay covers the whole run, so with a selection the two
// efficiencies are unknown, and each remedy holds for the whole run. Throws Cancelled.
Predictions predict(const Trace &trace, const Selection &selection, const Assessment &figures,
                    const Progress &progress = {});

} // namespace tlog
