#include "analysis/read/read_trace.h"

#include "analysis/base/parallel.h"
#include "analysis/read/places.h"
#include "analysis/read/rank_builder.h"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>

namespace tlog
{
namespace
{

struct Reading {
    Trace &trace;
    const Progress &progress;
    std::uint64_t declared_events;
    FunctionId unrecorded;
    std::vector<RankChannels> channels;
    std::vector<RankHarvest> harvests;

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
        cancelled = cancelled || !progress("Reading", std::min(fraction, 1.0));
        if (cancelled)
            throw Cancelled();
    }
};

class BuildingSink final : public RecordSink
{
public:
    explicit BuildingSink(Reading &reading) : reading_(reading) {}

    void begin_thread(ThreadId id, std::uint64_t expected_events) override
    {
        const Thread &thread = reading_.trace.threads[id];
        if (thread.number == 0)
            builder_ = std::make_unique<RankBuilder>(
                reading_.trace, thread.rank, reading_.unrecorded, reading_.channels[thread.rank],
                reading_.harvests[thread.rank]);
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
        if (is_last_)
            builder_->finish();
        reading_.advance(std::exchange(unreported_, 0), 1);
    }

private:
    Reading &reading_;
    std::unique_ptr<RankBuilder> builder_;
    bool is_last_ = false;
    std::uint64_t unreported_ = 0;
};

void merge_places(Trace &trace, const std::vector<RankHarvest> &harvests)
{
    std::map<std::tuple<FunctionId, SiteId, TextId, FrameId>, PlaceId> known;
    std::vector<std::vector<PlaceId>> global_ids(harvests.size());
    for (std::size_t rank = 0; rank < harvests.size(); ++rank) {
        for (const Place &place : harvests[rank].places) {
            const TextId text = place.frame == none ? place.call_path : TextId(none);
            const auto [entry, is_new] = known.try_emplace(
                {place.function, place.site, text, place.frame}, trace.places.size());
            if (is_new)
                trace.places.push_back(place);
            global_ids[rank].push_back(entry->second);
        }
    }
    const std::vector<PlaceId> folded = fold_recursion(trace);
    for (std::vector<PlaceId> &ids : global_ids)
        for (PlaceId &id : ids)
            id = folded[id];
    parallel_for(trace.threads.size(), [&](std::size_t id, std::size_t) {
        Thread &thread = trace.threads[id];
        const PlaceId *ids = global_ids[thread.rank].data();
        for (PlaceId &place : thread.calls.place)
            place = ids[place];
    });
    trace.has_calls = !trace.places.empty();
}

void merge_harvests(Trace &trace, std::vector<RankHarvest> &harvests)
{
    constexpr std::size_t most_named = 8;
    std::vector<std::string> damage;
    for (RankHarvest &harvest : harvests) {
        trace.events += harvest.events;
        trace.counters += harvest.counters;
        std::ranges::move(harvest.open_calls, std::back_inserter(trace.open_calls));
        std::ranges::move(harvest.damage, std::back_inserter(damage));
    }
    if (std::ranges::none_of(harvests, &RankHarvest::has_events)) {
        const std::vector<std::string> &causes = damage.empty() ? trace.warnings : damage;
        throw TraceError(causes.empty()
                             ? fmt::format("{} holds no events", trace.path)
                             : fmt::format("no event of {} can be read. {}", trace.path,
                                           damage.empty() ? causes.back() : causes.front()));
    }
    trace.complete = trace.complete && damage.empty();
    for (std::size_t index = 0; index < std::min(damage.size(), most_named); ++index)
        trace.warnings.push_back(damage[index]);
    if (damage.size() > most_named)
        trace.warnings.push_back(
            fmt::format("{} more files are damaged.", damage.size() - most_named));
}

} // namespace

std::vector<RankChannels> read_ranks(const Source &source, Trace &trace, const Progress &progress)
{
    const std::size_t ranks = trace.ranks.size();
    const auto unrecorded = static_cast<FunctionId>(trace.functions.size());
    trace.functions.push_back({"(not recorded)", Role::unrecorded});
    Reading reading{trace,
                    progress,
                    source.declared_events(),
                    unrecorded,
                    std::vector<RankChannels>(ranks),
                    std::vector<RankHarvest>(ranks)};

    const std::size_t batch = std::clamp<std::size_t>(ranks / (32 * worker_count()), 1, 128);
    parallel_for((ranks + batch - 1) / batch, [&](std::size_t index, std::size_t) {
        BuildingSink sink(reading);
        source.read(static_cast<RankId>(index * batch),
                    static_cast<RankId>(std::min(ranks, (index + 1) * batch)), sink);
    });
    merge_harvests(trace, reading.harvests);
    merge_places(trace, reading.harvests);
    complete_places(trace);
    find_span(trace);
    return std::move(reading.channels);
}

} // namespace tlog
