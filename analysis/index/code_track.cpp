#include "analysis/index/code_track.h"

#include "analysis/base/flat_map.h"
#include "analysis/code/function_tree.h"

#include <map>

namespace tlog::index
{

// Adds extents to a coverage, each in the categories of its frames.
class ExtentPainter
{
public:
    ExtentPainter(const ThreadCode &code, FrameCategories categories)
        : categories_(std::move(categories))
    {
        for (const MixturePart &part : code.parts) {
            firsts_.resize(part.mixture + 1, static_cast<std::uint32_t>(shares_.size()));
            const Category category = part.frame == none ? background : (*categories_)[part.frame];
            if (category == background)
                continue;
            const auto same = std::ranges::find(shares_.begin() + firsts_.back(), shares_.end(),
                                                category, &Share::category);
            if (same == shares_.end())
                shares_.push_back({category, part.share});
            else
                same->share += part.share;
        }
        firsts_.push_back(static_cast<std::uint32_t>(shares_.size()));
    }

    void cover(const Column<Extent> &extents, Coverage &coverage, std::size_t &cursor) const
    {
        const Coverage::Pen pen = coverage.pen({coverage.from(), coverage.to()});
        const Category *const by_frame = categories_->data();
        unsigned used = 0;
        std::size_t item = cursor;
        for (; item < extents.size() && extents[item].begin < pen.range.end; ++item) {
            const Extent &extent = extents[item];
            const std::int64_t begin = pen.position(extent.begin);
            const std::int64_t end = pen.position(extent.end);
            const auto add = [&](Category category, float share) {
                const auto weight = static_cast<std::int64_t>(
                    share * extent.running * Coverage::whole + Coverage::nearly_half);
                used |= 1U << category;
                pen.mark(category, begin, weight);
                pen.mark(category, end, -weight);
            };
            if (extent.is_mixture())
                for (auto at = firsts_[extent.mixture()]; at < firsts_[extent.mixture() + 1]; ++at)
                    add(shares_[at].category, shares_[at].share);
            else if (by_frame[extent.code] != background)
                add(by_frame[extent.code], 1);
        }
        coverage.use(used);
        cursor = std::max(cursor + 1, item) - 1;
    }

private:
    struct Share {
        Category category;
        float share;
    };

    FrameCategories categories_;
    std::vector<Share> shares_;
    std::vector<std::uint32_t> firsts_; // by mixture, and one for the end
};

namespace
{

class CodeTrack final : public Track
{
public:
    CodeTrack(std::shared_ptr<const Track> states, const ThreadCode &code,
              FrameCategories categories)
        : states_(std::move(states)), extents_(code.extents), painter_(code, std::move(categories))
    {
    }

    [[nodiscard]] std::size_t size() const override
    {
        return states_->size() + extents_.size() / extents_an_item;
    }
    [[nodiscard]] Time begin_of(std::size_t item) const override
    {
        return item < states_->size() ? states_->begin_of(item)
                                      : extents_[(item - states_->size()) * extents_an_item].begin;
    }
    [[nodiscard]] Interval life() const override { return states_->life(); }
    [[nodiscard]] Cursor seek(Time time) const override
    {
        Cursor cursor = states_->seek(time);
        cursor.extent = first_ending_after(extents_, time);
        return cursor;
    }
    void cover(Coverage &coverage, Cursor &cursor) const override
    {
        states_->cover(coverage, cursor);
        painter_.cover(extents_, coverage, cursor.extent);
    }

private:
    // Most extents lie between calls, which have their tiles already.
    static constexpr std::size_t extents_an_item = 2;

    std::shared_ptr<const Track> states_;
    const Column<Extent> &extents_;
    ExtentPainter painter_;
};

} // namespace

std::shared_ptr<const Track> code_track(std::shared_ptr<const Track> states, const ThreadCode &code,
                                        FrameCategories categories)
{
    return std::make_shared<CodeTrack>(std::move(states), code, std::move(categories));
}

CallNodes::CallNodes(const CodeMap &map) : frames(map.frames()), levels(frame_levels(map))
{
    FlatMap<std::uint64_t, FrameId> known;
    for (FrameId id = 0; id < frames.size(); ++id) {
        const Frame &frame = frames[id];
        const FrameId parent = frame.caller == none ? FrameId(none) : first[frame.caller];
        first.push_back(known.at(pair_key(parent, frame.routine), id));
    }
}

FrameId CallNodes::at_level(FrameId frame, unsigned level) const
{
    while (frame != none && levels[frame] > static_cast<int>(level))
        frame = frames[frame].caller;
    return frame != none && levels[frame] == static_cast<int>(level) ? first[frame] : FrameId(none);
}

std::vector<bool> CallNodes::within(FrameId node) const
{
    std::vector<bool> found(frames.size());
    for (FrameId id = 0; id < frames.size(); ++id)
        found[id] =
            (frames[id].caller != none && found[frames[id].caller]) || first[id] == first[node];
    return found;
}

StackLevel::StackLevel(const Trace &trace, ThreadId thread, const ThreadCode &code,
                       const CallNodes &nodes, unsigned level,
                       const std::vector<Category> &categories)
    : life_(trace.span)
{
    std::vector<FrameId> node_by_frame;
    auto by_frame = std::make_shared<std::vector<Category>>();
    for (FrameId frame = 0; frame < nodes.frames.size(); ++frame) {
        const FrameId node = node_by_frame.emplace_back(nodes.at_level(frame, level));
        by_frame->push_back(node == none ? background : categories[nodes.frames[node].routine]);
    }
    painter_ = std::make_shared<ExtentPainter>(code, std::move(by_frame));

    for (std::uint32_t mixture = 0; !code.parts.empty() && mixture <= code.parts.back().mixture;
         ++mixture) {
        std::map<FrameId, float> shares;
        for (const MixturePart &part : code.parts_of(mixture))
            shares[part.frame == none ? FrameId(none) : node_by_frame[part.frame]] += part.share;
        Leader &leader = leaders_.emplace_back();
        for (const auto &[node, share] : shares)
            if (node != none && share > leader.share)
                leader = {node, shares.size() == 1 ? 1 : std::min(share, 0.999F)};
    }
    find_boxes(trace, trace.threads[thread], code, node_by_frame);
}

void StackLevel::find_boxes(const Trace &trace, const Thread &thread, const ThreadCode &code,
                            const std::vector<FrameId> &node_by_frame)
{
    bool may_go_on = false;
    std::size_t interlude = 0;
    // A function is taken to stay on the stack through computing that no sample was due in.
    const auto bridges = [&](Time from, Time to) {
        const Column<Interlude> &interludes = thread.interludes;
        Time unknown = to - from;
        for (; interlude < interludes.size() && interludes[interlude].begin < to; ++interlude) {
            const Interlude &one = interludes[interlude];
            const Time overlap = std::min(one.end, to) - std::max(one.begin, from);
            if (overlap > 0 && one.state != State::tracer)
                return false;
            unknown -= std::max<Time>(overlap, 0);
        }
        return unknown < code.period;
    };
    const auto add = [&](Time begin, Time end, std::uint32_t what) {
        if (what != none && may_go_on && boxes_.back().code == what &&
            bridges(boxes_.back().end, begin))
            boxes_.back().end = std::max(boxes_.back().end, end);
        else if (what != none)
            boxes_.push_back({begin, end, what, 1});
        may_go_on = what != none;
    };

    const Calls &calls = thread.calls;
    CallId call = 0;
    const auto add_calls_before = [&](Time time) {
        for (; call < calls.size() && calls.enter[call] <= time; ++call) {
            // The computing between such polls has extents.
            const Place &place = trace.places[calls.place[call]];
            if ((calls.flags[call] & call_between_work) == 0)
                add(calls.enter[call], calls.leave[call],
                    place.frame == none ? FrameId(none) : node_by_frame[place.frame]);
        }
    };
    for (const Extent &extent : code.extents) {
        add_calls_before(extent.begin);
        if (!extent.is_mixture())
            add(extent.begin, extent.end, node_by_frame[extent.code]);
        else if (const Leader leader = leaders_[extent.mixture()];
                 leader.node == none || leader.share == 1)
            add(extent.begin, extent.end, leader.node);
        else
            add(extent.begin, extent.end, extent.code);
    }
    add_calls_before(forever);
    boxes_.shrink_to_fit();
}

Cursor StackLevel::seek(Time time) const
{
    return {first_ending_after(boxes_, time)};
}

void StackLevel::cover(Coverage &coverage, Cursor &cursor) const
{
    coverage.add(background, life_.begin, life_.end);
    painter_->cover(boxes_, coverage, cursor.item);
}

StackLevel::Leader StackLevel::leader_of(std::size_t item) const
{
    const Extent &box = boxes_[item];
    return box.is_mixture() ? leaders_[box.mixture()] : Leader{box.code, 1};
}

} // namespace tlog::index
