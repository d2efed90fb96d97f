// The timeline's rows, from the top down.
#pragma once

#include "analysis/index/row_index.h"
#include "viewer/model/session.h"

#include <span>

namespace tlog::view
{

struct Lane {
    enum class Kind : std::uint8_t { ranks, thread, regions, exchanges, stack };

    Kind kind = Kind::ranks;
    index::Content content = index::Content::states;
    std::vector<RankId> ranks; // several in a heat map
    ThreadId thread = none;    // unless it shows the mean of several
    unsigned depth = 0;        // of its regions, or in the flame chart
    int top = 0;
    int height = 0;
    bool pinned = false; // pinned lanes come first, and do not scroll
    CodeChoice chosen{}; // for Content::chosen_code
    // Made when the lane first comes into sight.
    mutable std::shared_ptr<const index::RowIndex> row{};

    [[nodiscard]] int bottom() const { return top + height; }
};

class Lanes
{
public:
    static constexpr int thinnest = 3;
    static constexpr int readable = 18;
    static constexpr int tallest = 110;

    // `pitch` is the height for each rank. Without one, the ranks share `room`. `lit` is the
    // code to show alone, if that is not the session's.
    void lay_out(const Session &session, int room, std::optional<double> pitch,
                 std::optional<CodeChoice> lit = {});
    // Builds the indexes that these lanes lack, on all cores.
    static void prepare(const Run &run, const std::vector<const Lane *> &lanes);

    [[nodiscard]] const std::vector<Lane> &all() const { return lanes_; }
    [[nodiscard]] int height() const { return height_; }
    [[nodiscard]] int pinned_height() const { return pinned_height_; }
    [[nodiscard]] double pitch() const { return pitch_; }
    [[nodiscard]] double fitting_pitch() const { return fitting_pitch_; }
    [[nodiscard]] std::size_t ranks_per_lane() const { return group_; }
    // In the order shown.
    [[nodiscard]] const std::vector<RankId> &ranks() const { return ranks_; }

    // These give null for what is not shown.
    [[nodiscard]] const Lane *of_rank(RankId rank) const;
    // The lane that shows the item most closely.
    [[nodiscard]] const Lane *of_item(const Trace &trace, Item item) const;
    [[nodiscard]] const Lane *of_thread(const Trace &trace, ThreadId thread) const
    {
        return of_item(trace, {Item::Kind::call, thread});
    }

private:
    void add(Lane lane, int height);
    void add_ranks(const Session &session, std::span<const RankId> ranks, int height);
    void add_inner_lanes(const Session &session, RankId rank);
    void adopt_indexes(const std::vector<Lane> &old, const std::vector<std::uint32_t> &old_first);

    std::vector<Lane> lanes_;
    std::vector<std::uint32_t> first_lane_; // by rank
    std::vector<RankId> ranks_;
    index::Content content_ = index::Content::states; // of the ranks' own lanes
    int height_ = 0;
    int pinned_height_ = 0;
    double pitch_ = 1;
    double fitting_pitch_ = 1;
    std::size_t group_ = 1;
};

// Those that the run has something for, in the order of the key that steps through them.
std::vector<Coloring> colorings_of(const Run &run);
// The look's, or the nearest one that the run has.
Coloring shown_coloring(const Session &session);
index::Content content_of(const Run &run, Coloring coloring);
// What the ranks' own lanes show.
index::Content main_content(const Session &session);
// Whether opening the rank shows anything more.
bool can_expand(const Run &run, RankId rank);
std::set<RankId> expandable_ranks(const Run &run);

} // namespace tlog::view
