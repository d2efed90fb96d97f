#include "viewer/timeline/lanes.h"

#include <cmath>
#include <utility>

namespace tlog::view
{
namespace
{

using index::Content;

constexpr int least_height_with_band = 14;
constexpr int thread_height = 22;

int gap_below(int height, bool alone)
{
    if (height >= 24)
        return height >= 48 ? 8 : 4;
    if (height >= least_height_with_band)
        return 2;
    return height >= 6 && alone ? 1 : 0;
}

Content content_with(const Session &session, CodeChoice lit)
{
    const Content content = content_of(session.run(), shown_coloring(session));
    return index::has_states(content) && lit ? Content::chosen_code : content;
}

} // namespace

std::vector<Coloring> colorings_of(const Run &run)
{
    if (!run.trace.has_calls)
        return {Coloring::region};
    std::vector<Coloring> all;
    if (run.code_source() == CodeSource::samples)
        all.push_back(Coloring::code);
    if (run.code_source() != CodeSource::nothing && !run.regions.named.empty())
        all.push_back(Coloring::region);
    all.push_back(Coloring::function);
    if (run.has_exchanges())
        all.push_back(Coloring::overlap);
    all.push_back(Coloring::state);
    return all;
}

Coloring shown_coloring(const Session &session)
{
    const std::vector<Coloring> all = colorings_of(session.run());
    const Coloring wanted = session.look().coloring;
    if (std::ranges::count(all, wanted) > 0)
        return wanted;
    const bool of_code = wanted == Coloring::code || wanted == Coloring::region;
    return of_code && all.front() != Coloring::function ? all.front() : all.back();
}

Content content_of(const Run &run, Coloring coloring)
{
    if (!run.trace.has_calls)
        return Content::regions;
    switch (coloring) {
    case Coloring::state:
        return Content::states;
    case Coloring::function:
        return Content::functions;
    case Coloring::overlap:
        return Content::exchanges;
    default:
        // Without samples, the regions are the code.
        return coloring == Coloring::code || run.code_source() == CodeSource::regions
                   ? Content::code
                   : Content::innermost_region;
    }
}

Content main_content(const Session &session)
{
    return content_with(session, session.lit_code());
}

bool can_expand(const Run &run, RankId id)
{
    const Rank &rank = run.trace.ranks[id];
    return rank.thread_count > 1 || run.code_of_threads[rank.first_thread].depth > 0 ||
           run.levels[rank.first_thread] > (run.trace.has_calls ? 0 : 1);
}

std::set<RankId> expandable_ranks(const Run &run)
{
    std::set<RankId> ranks;
    for (RankId rank = 0; rank < static_cast<RankId>(run.trace.ranks.size()); ++rank)
        if (can_expand(run, rank))
            ranks.insert(rank);
    return ranks;
}

void Lanes::add(Lane lane, int height)
{
    lane.top = height_;
    lane.height = height;
    height_ += height;
    lanes_.push_back(std::move(lane));
}

void Lanes::add_inner_lanes(const Session &session, RankId id)
{
    const Trace &trace = session.trace();
    const Rank &rank = trace.ranks[id];
    for (ThreadId thread = rank.first_thread; thread < rank.first_thread + rank.thread_count;
         ++thread) {
        if (rank.thread_count > 1)
            add({Lane::Kind::thread, content_, {id}, thread}, thread_height);
        for (unsigned depth = trace.has_calls ? 0 : 1; depth < session.run().levels[thread];
             ++depth)
            add({Lane::Kind::regions, Content::regions, {id}, thread, depth}, readable);
        const unsigned stack = session.run().code_of_threads[thread].depth;
        for (unsigned depth = 0; session.order().is_open(id) && depth < stack; ++depth)
            add({Lane::Kind::stack, Content::stack, {id}, thread, depth}, readable);
    }
}

void Lanes::add_ranks(const Session &session, std::span<const RankId> ranks, int height)
{
    const Rank &first = session.trace().ranks[ranks.front()];
    const bool alone = ranks.size() == 1;
    const bool expanded = alone && session.order().expanded.contains(ranks.front());
    height = expanded ? std::max(height, thread_height) : height;
    const bool band = session.look().overlap && session.run().has_exchanges() && alone &&
                      height >= least_height_with_band && content_ != Content::exchanges;
    const int band_height = band ? std::clamp(height * 3 / 10, 5, 26) : 0;
    const int gap = gap_below(height, alone);

    for (const RankId rank : ranks) {
        first_lane_[rank] = static_cast<std::uint32_t>(lanes_.size());
        ranks_.push_back(rank);
    }
    const ThreadId thread = alone && first.thread_count == 1 ? first.first_thread : none;
    add({Lane::Kind::ranks, content_, {ranks.begin(), ranks.end()}, thread},
        height - band_height - gap);
    if (band)
        add({Lane::Kind::exchanges, Content::exchanges, {ranks.front()}, thread}, band_height);
    if (expanded)
        add_inner_lanes(session, ranks.front());
    height_ += gap;
}

void Lanes::lay_out(const Session &session, int room, std::optional<double> pitch,
                    std::optional<CodeChoice> lit)
{
    const CodeChoice chosen = lit.value_or(session.lit_code());
    content_ = content_with(session, chosen);
    const RankOrder &order = session.order();
    const std::vector<Lane> old = std::exchange(lanes_, {});
    const std::vector<std::uint32_t> old_first = std::exchange(first_lane_, {});
    std::vector<RankId> ranks = order.sorted(session.run().whole);
    std::erase_if(ranks, [&](RankId rank) { return order.pinned.contains(rank); });

    // A trial shows how much room the opened ranks take.
    height_ = 0;
    first_lane_.assign(session.trace().ranks.size(), none);
    for (const RankId rank : order.expanded)
        if (order.shows(rank))
            add_inner_lanes(session, rank);
    const auto count = static_cast<double>(ranks.size() + order.pinned.size());
    const int pinned_pitch = std::clamp(static_cast<int>((room - height_) / count), 28, tallest);
    const int left = room - height_ - pinned_pitch * static_cast<int>(order.pinned.size());
    fitting_pitch_ = std::min<double>(
        std::max(left, room / 3) / std::max(static_cast<double>(ranks.size()), 1.0), tallest);
    pitch_ = std::max(pitch.value_or(0), fitting_pitch_);
    for (group_ = 1; pitch_ * static_cast<double>(group_) < thinnest && group_ < ranks.size();)
        group_ *= 2;

    lanes_.clear();
    ranks_.clear();
    height_ = 0;
    for (const RankId &rank : order.pinned)
        add_ranks(session, {&rank, 1}, pinned_pitch);
    // Pinned lanes that fill the window scroll like the others.
    pinned_height_ = height_ <= room * 2 / 3 ? height_ : 0;
    for (Lane &lane : lanes_)
        lane.pinned = pinned_height_ > 0;

    const double lane_pitch = std::max<double>(pitch_ * static_cast<double>(group_), thinnest);
    int lane = 0;
    for (std::size_t first = 0; first < ranks.size(); ++lane) {
        std::size_t last = first + 1;
        while (last < ranks.size() && last % group_ != 0 &&
               !order.expanded.contains(ranks[first]) && !order.expanded.contains(ranks[last]))
            ++last;
        // Lanes with gaps must be equal, or they would look striped; a heat map fills its room.
        const double filling = std::floor((lane + 1) * lane_pitch) - std::floor(lane * lane_pitch);
        const bool even = group_ == 1 && lane_pitch > 5;
        add_ranks(session, {&ranks[first], last - first},
                  static_cast<int>(even ? lane_pitch : filling));
        first = last;
    }
    for (Lane &one : lanes_)
        if (one.content == Content::chosen_code)
            one.chosen = chosen;
    adopt_indexes(old, old_first);
}

void Lanes::adopt_indexes(const std::vector<Lane> &old, const std::vector<std::uint32_t> &old_first)
{
    if (old.empty())
        return;
    for (Lane &lane : lanes_) {
        for (std::size_t at = old_first[lane.ranks.front()];
             at < old.size() && old[at].ranks == lane.ranks; ++at)
            if (old[at].content == lane.content && old[at].thread == lane.thread &&
                old[at].depth == lane.depth && old[at].chosen == lane.chosen)
                lane.row = old[at].row;
    }
}

void Lanes::prepare(const Run &run, const std::vector<const Lane *> &lanes)
{
    std::vector<const Lane *> lacking;
    std::vector<index::Row> rows;
    for (const Lane *lane : lanes) {
        if (!lane->row) {
            lacking.push_back(lane);
            rows.push_back({lane->content, lane->ranks, lane->thread, lane->depth, lane->chosen});
        }
    }
    if (lacking.empty())
        return;
    const auto indexes = run.index_rows(rows);
    for (std::size_t place = 0; place < lacking.size(); ++place)
        lacking[place]->row = indexes[place];
}

const Lane *Lanes::of_rank(RankId rank) const
{
    return first_lane_[rank] == none ? nullptr : &lanes_[first_lane_[rank]];
}

const Lane *Lanes::of_item(const Trace &trace, Item item) const
{
    const Thread &thread = trace.threads[item.thread];
    const Lane *best = of_rank(thread.rank);
    if (best == nullptr)
        return nullptr;
    const Lane *const end = lanes_.data() + lanes_.size();
    for (const Lane *lane = best + 1; lane != end && lane->kind != Lane::Kind::ranks; ++lane) {
        if (item.kind == Item::Kind::exchange) {
            if (lane->kind == Lane::Kind::exchanges)
                return lane;
        } else if (lane->thread == item.thread) {
            if (lane->kind == Lane::Kind::thread)
                best = lane;
            else if (lane->kind == Lane::Kind::regions
                         ? item.kind == Item::Kind::region &&
                               lane->depth == thread.regions[item.id].depth
                         : item.kind == Item::Kind::function && lane->kind == Lane::Kind::stack &&
                               lane->depth == item.depth)
                return lane;
        }
    }
    return best;
}

} // namespace tlog::view
