// The messages of a view, thinned when there are too many to draw.
#pragma once

#include "analysis/index/subset.h"
#include "analysis/model/trace.h"

#include <functional>
#include <map>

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

// Which arrows to draw. An arrow passes if it meets every condition.
class ArrowFilter
{
public:
    // As the user typed them: "from" and "to" (0-3,8), "size" (1KiB-2MiB), "tag" (0-3,8), and
    // "wait" (1ms), the least waiting that a message ends.
    using Conditions = std::map<std::string, std::string>;

    // Throws std::invalid_argument, with the cause.
    ArrowFilter(const Trace &trace, const Conditions &conditions);

    // Of a matched send, or a one-sided transfer.
    [[nodiscard]] bool passes(OperationRef start) const;

private:
    using Ranges = std::vector<std::pair<std::uint64_t, std::uint64_t>>; // with both ends

    const Trace &trace_;
    std::vector<RankId> from_; // each of these four is empty if any will do
    std::vector<RankId> to_;
    Ranges sizes_;
    Ranges tags_;
    std::optional<Time> least_wait_;
};

struct Arrows {
    std::vector<Arrow> arrows;
    std::uint64_t sent = 0; // the arrows that the ranks started within the range
    bool thinned = false;
};

class ArrowIndex
{
public:
    struct Sends {
        Column<SubsetBlock> blocks; // by rank: its operations that start an arrow
        bool has_one_sided = false;
    };

    // Collective. With `passes`, only those for which it holds.
    static Sends find_sends(const Trace &trace,
                            const std::function<bool(OperationRef)> &passes = {});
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
    [[nodiscard]] Subset sends_of(RankId rank) const;
    [[nodiscard]] std::uint32_t sends_before(ThreadId thread, Time time) const;
    void add_incoming(ThreadId thread, const std::vector<bool> &listed, Interval range,
                      std::size_t most, std::vector<Arrow> &arrows) const;

    const Trace &trace_;
    Sends sends_;
    std::vector<std::size_t> first_block_; // by rank, and one for the end
};

} // namespace tlog::index
