// A thread's exchanges as bands: their time in MPI, and what became of their windows.
#pragma once

#include "analysis/index/track.h"
#include "analysis/overlap/exchange.h"

namespace tlog::index
{

enum BandPart : Category {
    own_calls_part = 1, // in MPI, in its own calls and not waiting: Exchange::exposed
    other_mpi_part,     // the rest of Exchange::inside
    hidden_part,
    unknown_part, // between the lower and the upper bound of what was hidden
    unused_part,
    not_under_way_part, // before all its sides had started, or other exchanges' share of its window
    band_categories,
};

// An Exchange in less memory. Lengths are nanoseconds.
struct Band {
    Time start = 0;
    Time parts_end = 0; // its completion, or earlier if a later exchange's parts are in the way
    float window = 0;
    float inside = 0;
    float exposed = 0;
    float exposed_at_end = 0; // the part of that in the completing call
    float reference = 0;
    float hidden = 0;
    float hidden_max = 0;
    float slack = 0;    // the room that the other exchanges leave for its remaining two parts
    CallId call = none; // that completes it
    ReferenceSource source = ReferenceSource::none;
    bool has_window = false;

    struct Piece {
        BandPart part;
        Time length;
    };
    using Pieces = std::array<Piece, 7>;

    // A trace cannot say when in its window a transfer took place, so the pieces lie in this fixed
    // order. They add up to `length`, from which the time that is not the exchange's own is cut.
    [[nodiscard]] Pieces pieces(Time length) const;
    [[nodiscard]] Time own_length() const
    {
        return static_cast<Time>(window) + static_cast<Time>(exposed);
    }
    [[nodiscard]] Time parts_begin() const
    {
        return parts_end - own_length() - static_cast<Time>(slack);
    }
};

// The parts have their true lengths, but exchanges that overlap share the one lane.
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
