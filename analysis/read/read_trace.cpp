#include "analysis/read/read_trace.h"

#include "analysis/base/parallel.h"
#include "analysis/model/shards.h"
#include "analysis/model/spread.h"
#include "analysis/read/places.h"
#include "analysis/read/rank_builder.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <mutex>

namespace tlog
{
namespace
{

// Places, numbered in the order in which they first came.
class PlaceTable
{
public:
    std::vector<PlaceId> add(const std::vector<Place> &places)
    {
        std::vector<PlaceId> ids;
        ids.reserve(places.size());
        for (const Place &place : places) {
            const TextId text = place.frame == none ? place.call_path : TextId(none);
            const auto [entry, is_new] =
                ids_.try_emplace({place.function, place.site, text, place.frame}, places_.size());
            if (is_new)
                places_.push_back(place);
            ids.push_back(entry->second);
        }
        return ids;
    }

    const std::vector<Place> &places() const { return places_; }

private:
    std::map<std::tuple<FunctionId, SiteId, TextId, FrameId>, PlaceId> ids_;
    std::vector<Place> places_;
};

// Consecutive ranks, which one worker reads.
struct Batch {
    IdRange<RankId> ranks;
    RankTotals totals{};
};

constexpr std::size_t most_named_files = 8;

// All but the places.
void add_totals(RankTotals &sum, RankTotals &&later)
{
    sum.events += later.events;
    sum.counters += later.counters;
    sum.has_events = sum.has_events || later.has_events;
    std::ranges::move(later.open_calls, std::back_inserter(sum.open_calls));
    std::ranges::move(later.damage, std::back_inserter(sum.damage));
}

struct Reading {
    Trace &trace;
    const Progress &progress;
    std::uint64_t declared_events;
    FunctionId unrecorded;
    std::vector<RankChannels> channels;
    std::vector<std::vector<PlaceId>> place_ids; // by rank: from its own ids to its batch's

    std::mutex mutex{};
    std::uint64_t events = 0;
    std::size_t threads = 0;
    bool cancelled = false;

    void advance(std::uint64_t more_events, std::size_t more_threads)
    {
        if (!progress)
            return;
        const std::lock_guard lock(mutex);
        events += more_events;
        threads += more_threads;
        const bool is_credible = declared_events > 2 * trace.threads.size();
        const double fraction =
            is_credible ? static_cast<double>(events) / static_cast<double>(declared_events)
                        : static_cast<double>(threads) / static_cast<double>(trace.threads.size());
        const auto processes = static_cast<double>(trace.processes->count());
        cancelled = cancelled || !progress("Reading", std::min(fraction * processes, 1.0));
        if (cancelled)
            throw Cancelled();
    }
};

class BuildingSink final : public RecordSink
{
public:
    BuildingSink(Reading &reading, RankTotals &batch) : reading_(reading), batch_(batch) {}

    const std::vector<Place> &places() const { return places_.places(); }

    void begin_thread(ThreadId id, std::uint64_t expected_events) override
    {
        const Thread &thread = reading_.trace.threads[id];
        if (thread.number == 0)
            builder_ =
                std::make_unique<RankBuilder>(reading_.trace, thread.rank, reading_.unrecorded,
                                              reading_.channels[thread.rank], rank_totals_);
        rank_ = thread.rank;
        is_last_ = thread.number + 1 == reading_.trace.ranks[thread.rank].thread_count;
        builder_->begin_thread(id, expected_events);
    }

    void take(const Record &record) override
    {
        constexpr std::uint64_t stride = 1 << 17;
        builder_->take(record);
        if (++unreported_ == stride)
            reading_.advance(std::exchange(unreported_, 0), 0);
    }

    void end_thread(const ReadOutcome &outcome) override
    {
        builder_->end_thread(outcome);
        if (is_last_) {
            builder_->finish();
            reading_.place_ids[rank_] = places_.add(rank_totals_.places);
            add_totals(batch_, std::exchange(rank_totals_, {}));
        }
        reading_.advance(std::exchange(unreported_, 0), 1);
    }

private:
    Reading &reading_;
    RankTotals &batch_;
    PlaceTable places_;
    RankId rank_ = 0;
    RankTotals rank_totals_;
    std::unique_ptr<RankBuilder> builder_;
    bool is_last_ = false;
    std::uint64_t unreported_ = 0;
};

void merge_places(Trace &trace, const std::vector<Batch> &batches,
                  const std::vector<std::vector<PlaceId>> &place_ids)
{
    PlaceTable own;
    for (const Batch &batch : batches)
        own.add(batch.totals.places);
    PlaceTable all;
    all.add(all_reduce(trace, own.places(), [](auto &lower, const auto &higher) {
        PlaceTable both;
        both.add(lower);
        both.add(higher);
        lower = both.places();
    }));
    trace.places.assign(all.places().begin(), all.places().end());
    const std::vector<PlaceId> folded = fold_recursion(trace);
    std::vector<std::vector<PlaceId>> batch_ids;
    batch_ids.reserve(batches.size());
    for (const Batch &batch : batches)
        batch_ids.push_back(all.add(batch.totals.places));

    parallel_for(batches.size(), [&](std::size_t batch, std::size_t) {
        const IdRange<RankId> ranks = batches[batch].ranks;
        for (RankId rank = ranks.begin; rank < ranks.end; ++rank) {
            std::vector<PlaceId> ids = place_ids[rank];
            for (PlaceId &id : ids)
                id = folded[batch_ids[batch][id]];
            const IdRange<ThreadId> threads = threads_of(trace, {rank, rank + 1});
            for (ThreadId thread = threads.begin; thread < threads.end; ++thread)
                for (PlaceId &place : trace.threads[thread].calls.place)
                    place = ids[place];
        }
    });
    trace.has_calls = !trace.places.empty();
}

void merge_totals(Trace &trace, std::vector<Batch> &batches)
{
    RankTotals all;
    for (Batch &batch : batches)
        add_totals(all, std::move(batch.totals));
    all = all_reduce(trace, std::move(all), add_totals);
    trace.events += all.events;
    trace.counters += all.counters;
    trace.open_calls = std::move(all.open_calls);
    const std::vector<std::string> &damage = all.damage;
    if (!all.has_events) {
        const std::vector<std::string> &causes = damage.empty() ? trace.warnings : damage;
        throw TraceError(causes.empty()
                             ? fmt::format("{} holds no events", trace.path)
                             : fmt::format("no event of {} can be read. {}", trace.path,
                                           damage.empty() ? causes.back() : causes.front()));
    }
    trace.complete = trace.complete && damage.empty();
    for (std::size_t index = 0; index < std::min(damage.size(), most_named_files); ++index)
        trace.warnings.push_back(damage[index]);
    if (damage.size() > most_named_files)
        trace.warnings.push_back(
            fmt::format("{} more files are damaged.", damage.size() - most_named_files));
}

} // namespace

std::vector<RankChannels> read_ranks(const Source &source, Trace &trace, const Progress &progress)
{
    // Point-to-point messages and collectives take 20 to 30.
    constexpr std::uint64_t bytes_per_event = 32;
    trace.shards->expected_bytes = source.declared_events() * bytes_per_event;
    expect_to_spill(trace.shards->expected_bytes);

    const auto unrecorded = static_cast<FunctionId>(trace.functions.size());
    trace.functions.push_back({"(not recorded)", Role::unrecorded});
    Reading reading{trace,
                    progress,
                    source.declared_events(),
                    unrecorded,
                    std::vector<RankChannels>(trace.ranks.size()),
                    std::vector<std::vector<PlaceId>>(trace.ranks.size())};

    const IdRange<RankId> own = own_ranks(trace);
    const auto size =
        static_cast<int>(std::clamp<std::size_t>(own.size() / (32 * worker_count()), 1, 128));
    std::vector<Batch> batches;
    for (RankId first = own.begin; first < own.end; first += size)
        batches.push_back({{first, std::min<RankId>(first + size, own.end)}});
    parallel_for(batches.size(), [&](std::size_t index, std::size_t) {
        Batch &batch = batches[index];
        BuildingSink sink(reading, batch.totals);
        source.read(batch.ranks.begin, batch.ranks.end, sink);
        batch.totals.places = sink.places();
    });
    merge_places(trace, batches, reading.place_ids);
    merge_totals(trace, batches);
    complete_places(trace);
    find_span(trace);
    return std::move(reading.channels);
}

} // namespace tlog
