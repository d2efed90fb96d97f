#include "analysis/hangs/stacks.h"

#include "analysis/code/words.h"
#include "analysis/names/own_code.h"

#include <fmt/core.h>

#include <algorithm>

namespace tlog
{

const Sample *last_sample(const Trace &trace, const Position &position)
{
    if (position.activity != Activity::outside_mpi)
        return nullptr;
    const Column<Sample> &samples = trace.threads[position.thread].samples;
    for (auto sample = samples.rbegin(); sample != samples.rend() && sample->time >= position.since;
         ++sample)
        if (sample->frame != none)
            return &*sample;
    return nullptr;
}

std::vector<std::string> stack_of(const Trace &trace, const Sample &sample)
{
    std::vector<std::string> stack;
    std::size_t up_to_own = 0;
    for (FrameId id = sample.frame; id != none; id = trace.frames[id].caller) {
        const Routine &routine = trace.routines[trace.frames[id].routine];
        const std::string_view where = wording::whereabouts(trace, routine, trace.frames[id].site);
        stack.push_back(where.empty() ? routine.label
                                      : fmt::format("{} ({})", routine.label, where));
        up_to_own = routine.is_own ? stack.size() : up_to_own;
    }
    // What calls the user's outermost function only starts the program.
    stack.resize(up_to_own > 0 ? up_to_own : stack.size());
    return stack;
}

void name_code_of_hangs(const Trace &trace, const std::vector<Position> &positions,
                        std::vector<Finding> &findings)
{
    for (Finding &finding : findings) {
        const auto position = std::ranges::find(positions, finding.rank, &Position::rank);
        const Sample *sample =
            position == positions.end() ? nullptr : last_sample(trace, *position);
        if (!sample)
            continue;
        const FrameId id = own_frame(trace, sample->frame);
        const Frame &frame = trace.frames[id == none ? sample->frame : id];
        const Routine &routine = trace.routines[frame.routine];
        finding.code = routine.name;
        finding.code_site = frame.site == none ? "" : trace.sites[frame.site].label;
        finding.evidence.push_back(
            fmt::format("Rank {} was last seen {} in {}, at {:.3f} s.", finding.rank,
                        sample->weight > 0 ? "running" : "blocked",
                        wording::code(trace, routine, frame.site), seconds(sample->time)));
    }
}

} // namespace tlog
