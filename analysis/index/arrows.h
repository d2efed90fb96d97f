// The messages of a view, thinned when there are too many to draw.
#pragma once

#include "analysis/model/trace.h"

namespace tlog::index
{

// From the entry of the call that starts the send to the exit of the call that ends the receive.
// A one-sided transfer spans its own call, and its end on the target has a thread but no call.
struct Arrow {
    CallRef send;
    CallRef receive;
    Time begin = 0;
    Time end = 0;

    [[nodiscard]] bool is_one_sided() const { return !send || !receive; }
};

// Nothing unless the operation is a side of a message that was received, or is one-sided.
std::optional<Arrow> arrow_of(const Trace &trace, OperationRef side);

struct Arrows {
    std::vector<Arrow> arrows;
    std::uint64_t sent = 0; // the arrows that the ranks started within the range
    bool thinned = false;
};

class ArrowIndex
{
public:
    // Of 64 operations: which start an arrow, and how many of those came before.
    struct Block {
        std::uint64_t sends = 0;
        std::uint32_t before = 0;
    };
    struct Sends {
        Column<Block> blocks; // by rank, then by operation
        bool has_one_sided = false;
    };

    static Sends find_sends(const Trace &trace); // collective
    ArrowIndex(const Trace &trace, Sends sends);

    // Up to `most` messages, all that start or end on these ranks within the range. Past that,
    // about `sample` of them, evenly spread and the same ones while the range moves.
    [[nodiscard]] Arrows find(const std::vector<RankId> &ranks, Interval range, std::size_t most,
                              std::size_t sample) const;
    [[nodiscard]] bool has_one_sided() const { return sends_.has_one_sided; }
    [[nodiscard]] bool empty() const
    {
        return trace_.matched_messages == 0 && !sends_.has_one_sided;
    }

private:
    [[nodiscard]] std::uint32_t sends_before(ThreadId thread, Time time) const;
    [[nodiscard]] OperationId nth_send(RankId rank, std::uint32_t ordinal) const;
    void add_incoming(ThreadId thread, const std::vector<bool> &listed, Interval range,
                      std::size_t most, std::vector<Arrow> &arrows) const;

    const Trace &trace_;
    Sends sends_;
    std::vector<std::size_t> first_block_; // by rank, and one for the end
};

} // namespace tlog::index
