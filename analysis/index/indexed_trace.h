// A trace, its figures, and all that is needed to draw it.
#pragma once

#include "analysis/assessment/assessment.h"
#include "analysis/index/arrows.h"
#include "analysis/index/band_track.h"
#include "analysis/index/code_categories.h"
#include "analysis/index/code_track.h"
#include "analysis/index/function_track.h"
#include "analysis/index/items.h"
#include "analysis/index/prepared.h"
#include "analysis/index/row_index.h"
#include "analysis/index/state_track.h"
#include "analysis/names/labels.h"

#include <map>
#include <mutex>

namespace tlog::index
{

enum class Content : std::uint8_t {
    states,
    functions, // of MPI
    regions,   // those of one depth
    exchanges,
    stack, // one level of the flame chart from samples
    // These have the states' categories, and then some that are taken out of the computing:
    code,             // those of IndexedTrace::code
    innermost_region, // those of IndexedTrace::regions
    chosen_code,      // one, for all time in Row::chosen
};

inline bool has_states(Content content)
{
    return content == Content::states || content >= Content::code;
}

// What one row of the timeline shows: see IndexedTrace::tracks().
struct Row {
    Content content;
    std::vector<RankId> ranks;
    ThreadId thread;
    unsigned depth;
    CodeChoice chosen{};
};

// Any number of threads may use it at once.
class IndexedTrace
{
    struct Made {
        std::mutex mutex;
        std::map<ThreadId, std::shared_ptr<const BandTrack>> bands;
        std::map<std::pair<ThreadId, unsigned>, std::shared_ptr<const RegionTrack>> levels;
        std::map<std::pair<ThreadId, unsigned>, std::shared_ptr<const StackLevel>> stacks;
        std::map<ThreadId, std::shared_ptr<const ThreadCode>> innermost_regions;
    };
    mutable Made made_;

public:
    // Throws Cancelled.
    explicit IndexedTrace(Trace loaded, const Progress &progress = {});

    [[nodiscard]] std::size_t categories(Content content) const;
    // Those of one thread, or with `none` those of the ranks' working threads.
    [[nodiscard]] Tracks tracks(Content content, const std::vector<RankId> &ranks, ThreadId thread,
                                unsigned depth = 0, CodeChoice chosen = {}) const;
    // Builds them on all cores, unless the cache has these rows.
    [[nodiscard]] std::vector<std::shared_ptr<const RowIndex>>
    index_rows(const std::vector<Row> &rows) const;
    // These three are made at their first use.
    [[nodiscard]] std::shared_ptr<const BandTrack> bands(ThreadId thread) const;
    [[nodiscard]] std::shared_ptr<const RegionTrack> level(ThreadId thread, unsigned depth) const;
    [[nodiscard]] std::shared_ptr<const StackLevel> stack(ThreadId thread, unsigned depth) const;
    [[nodiscard]] CodeSource code_source() const { return whole.code.map->source(); }
    [[nodiscard]] bool has_exchanges() const { return whole.overlap.total.count > 0; }

    [[nodiscard]] Interval time_of(Item item) const;
    [[nodiscard]] Item step_from(Item item, bool forward) const;
    // What a lane of this content shows at a time, or at most `reach` away; never computing.
    [[nodiscard]] Item item_at(Content content, ThreadId thread, unsigned depth, Time time,
                               Time reach) const;
    [[nodiscard]] Item exchange_ended_by(CallRef call) const;
    // The region, computing or call that is the stretch, or else the call that ends it.
    [[nodiscard]] Item item_for(ThreadId thread, Interval stretch) const;
    // The function that an item is, or that takes most of a stretch of computing; may be nothing.
    [[nodiscard]] CodeChoice code_of(Item item) const;

    const Trace trace;
    const Assessment whole;
    const StateCategories states;
    const CodeCategories code;
    const CallNodes nodes;
    const FunctionCategories calls;
    const FunctionCategories regions;

private:
    [[nodiscard]] FrameCategories frame_categories(Content content, CodeChoice chosen) const;

    Prepared prepared_; // hands its parts to the members below

public:
    const std::vector<unsigned> levels; // of regions, by thread
    const std::vector<ThreadCode> code_of_threads;
    const ArrowIndex arrows;
    const std::vector<LongWait> long_waits;
    // From MPI_Init to MPI_Finalize, or to the end of the trace if a call never returned.
    const Interval main_part;
    // That part, as the mean of all ranks: by state, or by region in a trace without calls.
    const Shares overview;
};

// Loads what load_trace() loads. Throws TraceError or Cancelled.
std::shared_ptr<const IndexedTrace>
load_indexed(const std::string &path, const Progress &progress = {}, const Naming &naming = {});

} // namespace tlog::index
