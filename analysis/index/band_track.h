// A thread's exchanges as bands: their exposed, hidden and unused parts.
#pragma once

#include "analysis/index/track.h"
#include "analysis/overlap/exchange.h"

namespace tlog::index
{

enum BandPart : Category {
    exposed_part = 1,
    hidden_part,
    unknown_part, // between the lower and the upper bound of what was hidden
    unused_part,
    band_categories,
};

// An Exchange in half the memory. Lengths are nanoseconds.
struct Band {
    Time start = 0;
    Time parts_end = 0; // its completion, or earlier if a later exchange's parts are in the way
    float window = 0;
    float waiting = 0; // in the completing call, as far as it lies before `parts_end`
    float exposed = 0;
    float reference = 0;
    float hidden = 0;
    float hidden_max = 0;
    CallId call = none; // that completes it
    ReferenceSource source = ReferenceSource::none;
    bool has_window = false;

    [[nodiscard]] Time parts_begin() const
    {
        return parts_end - static_cast<Time>(window) - static_cast<Time>(exposed) -
               static_cast<Time>(waiting);
    }
};

// The parts have their true lengths. A trace cannot say when in its window a transfer took
// place, so they lie in a fixed order up to the completion: what the starting calls exposed,
// the hidden part, the unknown one, the unused one, a gap for the completing call's waiting, and
// what that call exposed.
class BandTrack final : public Track
{
public:
    BandTrack(const Trace &trace, ThreadId thread);

    [[nodiscard]] std::size_t size() const override { return bands_.size(); }
    [[nodiscard]] Time begin_of(std::size_t item) const override
    {
        return std::max(bands_[item].parts_begin(), life().begin);
    }
    [[nodiscard]] Interval life() const override { return thread_.span; }
    [[nodiscard]] Cursor seek(Time time) const override;
    void cover(Coverage &coverage, Cursor &cursor) const override;

    [[nodiscard]] const Band &at(std::size_t item) const { return bands_[item]; }
    // From its start to its completion.
    [[nodiscard]] Interval time_of(std::size_t item) const
    {
        return {bands_[item].start, thread_.calls.leave[bands_[item].call]};
    }

private:
    const Thread &thread_;
    Column<Band> bands_;
};

} // namespace tlog::index
