#include "analysis/read/totals.h"

#include "analysis/base/file.h"
#include "analysis/read/otf2_definitions.h"
#include "analysis/read/places.h"
#include "analysis/wording/wording.h"
#include "libtrace/format/signature.h"
#include "libtrace/format/totals.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <ranges>
#include <span>
#include <tuple>

namespace tlog
{
namespace
{

// Longer times and larger files are damage.
constexpr std::uint64_t longest_time = 1ULL << 57, largest_file = 1ULL << 32;

struct Damage {
    std::string what;
};

Time time_of(std::uint64_t nanoseconds)
{
    if (nanoseconds > longest_time)
        throw Damage{"holds an impossible time"};
    return static_cast<Time>(nanoseconds);
}

TimeSpent spent_by(Time until, const std::uint64_t (&spent)[TLOG_STATES])
{
    return {time_of(until),
            time_of(spent[TLOG_COMPUTING]) + time_of(spent[TLOG_BETWEEN_POLLS]),
            time_of(spent[TLOG_IN_CALL]) + time_of(spent[TLOG_IN_IO]) +
                time_of(spent[TLOG_POLLING]),
            time_of(spent[TLOG_IDLING]),
            time_of(spent[TLOG_PAUSING]),
            time_of(spent[TLOG_IN_TRACER])};
}

class RankReader
{
public:
    RankReader(const Otf2Tables &tables, const Trace &trace) : tables_(tables), trace_(trace) {}

    unsigned flags = 0; // of all threads
    Interval gap{forever, distant_past};

    std::vector<ThreadTotals> read(const File &file, RankId rank)
    {
        if (!file.error().empty())
            throw Damage{"cannot be opened: " + file.error()};
        const std::vector<std::uint8_t> bytes = file.read(0, std::min(file.size(), largest_file));
        rest_ = bytes;
        const auto header = take<tlog_totals_header>();
        if (std::memcmp(header.magic, TLOG_TOTALS_MAGIC, sizeof header.magic) != 0)
            throw Damage{"is damaged: it does not start with " TLOG_TOTALS_MAGIC};
        if (header.version != TLOG_TOTALS_VERSION)
            throw Damage{fmt::format("has version {}, but this tlog reads {}", header.version,
                                     TLOG_TOTALS_VERSION)};
        if (header.size > rest_.size())
            throw Damage{"is truncated"};
        rest_ = rest_.first(header.size);
        if (header.checksum != tlog_mix_bytes(rank, rest_.data(), rest_.size()))
            throw Damage{"is damaged: its checksum is wrong"};
        if (header.threads > trace_.ranks[rank].thread_count)
            throw Damage{"has more threads than the archive"};
        std::vector<ThreadTotals> threads(header.threads);
        for (ThreadTotals &thread : threads)
            read_thread(thread);
        if ((flags & TLOG_LOST_TOTALS) != 0)
            throw Damage{"was made from a damaged log"};
        return threads;
    }

private:
    template <class Stored>
    Stored take()
    {
        Stored stored{};
        if (rest_.size() < sizeof stored)
            throw Damage{"is truncated"};
        std::memcpy(&stored, rest_.data(), sizeof stored);
        rest_ = rest_.subspan(sizeof stored);
        return stored;
    }

    void read_course(const tlog_thread_totals &stored, ThreadTotals &thread)
    {
        thread.has_finalized = stored.finalized >= 0;
        const Time begin = std::max(stored.first, stored.initialized);
        const Time end = std::max(begin, thread.has_finalized ? stored.finalized : stored.last);
        if (stored.first >= 0)
            thread.course.push_back({time_of(begin)});
        for (std::uint32_t index = 0; index < stored.marks; ++index)
            if (const auto mark = take<tlog_mark_totals>();
                stored.first >= 0 && mark.time > thread.course.back().until && mark.time < end)
                thread.course.push_back(spent_by(mark.time, mark.spent));
        if (stored.first >= 0)
            thread.course.push_back(spent_by(end, stored.spent));
    }

    void read_row(ThreadTotals &thread)
    {
        const auto stored = take<tlog_row_totals>();
        const Otf2Tables::CallPath path = tables_.call_paths.get(stored.call_path, {});
        const FunctionId function = tables_.functions.get(stored.region, none);
        if (function == none)
            throw Damage{"refers to a function that the archive does not define"};
        thread.rows.push_back({function, none, stored.count, stored.failed_polls, stored.bytes,
                               time_of(stored.time), time_of(stored.longest),
                               time_of(stored.computing), time_of(stored.elapsed),
                               tables_.sites.get(stored.site, none), path.text, path.frame});
    }

    void read_traffic(const tlog_thread_totals &stored, ThreadTotals &thread)
    {
        using Kind = TotalTraffic::Kind;
        for (std::int32_t bits = 0; bits < TLOG_SIZE_BINS; ++bits)
            if (const tlog_message_totals &size = stored.sizes[bits]; size.messages > 0)
                thread.traffic.push_back({Kind::of_one_size, bits, size.messages, size.bytes});
        for (std::uint32_t index = 0; index < stored.pairs; ++index) {
            const auto pair = take<tlog_pair_totals>();
            if (pair.peer < 0 || pair.peer >= std::ssize(trace_.ranks))
                throw Damage{"refers to a rank that the run does not have"};
            thread.traffic.push_back({pair.kind == TLOG_PAIR_MESSAGES ? Kind::messages
                                      : pair.kind == TLOG_PAIR_PUTS   ? Kind::puts
                                                                      : Kind::gets,
                                      pair.peer, pair.traffic.messages, pair.traffic.bytes});
        }
    }

    void read_thread(ThreadTotals &thread)
    {
        const auto stored = take<tlog_thread_totals>();
        flags |= stored.flags;
        if (stored.gap_begin != stored.gap_end)
            gap = {std::min(gap.begin, time_of(std::max<Time>(stored.gap_begin, 0))),
                   std::max(gap.end, time_of(stored.gap_end))};
        thread.io = time_of(stored.spent[TLOG_IN_IO]);
        thread.between_polls = time_of(stored.spent[TLOG_BETWEEN_POLLS]);
        thread.is_worker = (stored.flags & TLOG_WAS_WORKER) != 0;
        std::ranges::copy(stored.bytes, thread.bytes.begin());
        thread.has_core_readings = (stored.flags & TLOG_HAS_CORE_READINGS) != 0;
        thread.preempted = time_of(stored.preempted[0]);
        thread.blocked = time_of(stored.blocked[0]);
        thread.preempted_in_mpi = time_of(stored.preempted[1]);
        read_course(stored, thread);
        for (std::uint32_t index = 0; index < stored.rows; ++index)
            read_row(thread);
        for (std::uint32_t index = 0; index < stored.stacks; ++index) {
            const auto stack = take<tlog_stack_totals>();
            thread.stacks.push_back({tables_.contexts.get(stack.context, {}).frame,
                                     time_of(stack.time), stack.samples});
        }
        read_traffic(stored, thread);
    }

    const Otf2Tables &tables_;
    const Trace &trace_;
    std::span<const std::uint8_t> rest_;
};

void warn_of_full_tables(unsigned flags, Trace &trace)
{
    const std::pair<unsigned, const char *> warnings[] = {
        {TLOG_LOST_PATHS, "The summary had no room for all call paths and stacks. The later ones "
                          "have only their innermost frame, or none, so their callers lack them."},
        {TLOG_LOST_NAMES, "The summary had no room for all names. The later regions count as "
                          "\"(other regions)\", and some code may be unknown."},
        {TLOG_LOST_PAIRS, "The summary had no room for all peers, so the matrix is unknown."},
        {TLOG_LOST_CHANNELS,
         "The summary lost count of some messages, as the program has thousands of tags or active "
         "requests, or hundreds of communicators, or ends requests in other threads. Those of the "
         "last seconds may be paired wrongly, and a hang may be missed."},
        {TLOG_MOVED_ON, "The job overwrote its last seconds while they were being read, so it is "
                        "making progress. Its ranks' totals end at slightly different times."}};
    for (const auto &[flag, warning] : warnings)
        if ((flags & flag) != 0)
            trace.warnings.emplace_back(warning);
}

// A trace would count that as waiting where the thread slept.
void warn_of_time_between_polls(const Totals &totals, Trace &trace)
{
    constexpr double least_share = 0.05;
    double doubt_s = 0, all_s = 0;
    for (const ThreadTotals &thread : totals.threads) {
        doubt_s += seconds(thread.has_core_readings ? std::min(thread.between_polls, thread.blocked)
                                                    : thread.between_polls);
        if (!thread.course.empty())
            all_s += seconds(thread.course.back().until - thread.course.front().until);
    }
    if (doubt_s > least_share * all_s)
        trace.warnings.push_back(
            fmt::format("Threads may have slept for {} between failed polls. The summary's totals "
                        "count that as computing, where a trace would count it as waiting.",
                        wording::duration(doubt_s)));
}

} // namespace

void read_totals(const std::string &folder, const Otf2Tables &tables, Trace &trace)
{
    const auto path_of = [&](std::size_t rank) {
        return fmt::format("{}/{}" TLOG_TOTALS_ENDING, folder, rank);
    };
    const auto has_events = [&](std::size_t rank) {
        return tables.events[trace.ranks[rank].first_thread] > 0;
    };
    // All ranks that left a log have them, or none does. Two are tried, in case of damage.
    auto logged =
        std::views::iota(std::size_t{0}, trace.ranks.size()) | std::views::filter(has_events);
    if (trace.format != Format::tlog || logged.empty() ||
        (!File(path_of(logged.front())).error().empty() &&
         !File(path_of(logged.back())).error().empty()))
        return;
    Totals totals{{forever, distant_past}, std::vector<ThreadTotals>(trace.threads.size()), {}};
    unsigned flags = 0;
    std::vector<RankId> damaged;
    std::string first_damage;
    for (RankId rank = 0; rank < std::ssize(trace.ranks); ++rank) {
        const std::string path = path_of(rank);
        RankReader reader(tables, trace);
        try {
            std::ranges::move(reader.read(File(path), rank),
                              totals.threads.begin() + trace.ranks[rank].first_thread);
            flags |= reader.flags;
        } catch (const Damage &damage) {
            totals.lost_ranks.push_back(rank);
            if (!has_events(rank))
                continue; // that it left no log has its own warning
            if (damaged.empty())
                first_damage = fmt::format("{} {}", path, damage.what);
            damaged.push_back(rank);
        }
        totals.gap = {std::min(totals.gap.begin, reader.gap.begin),
                      std::max(totals.gap.end, reader.gap.end)};
    }
    if (!damaged.empty()) {
        trace.complete = false;
        trace.warnings.push_back(fmt::format("The summary's totals of {} are left out: {}.",
                                             wording::ranks(damaged), first_damage));
    }
    if (totals.gap.length() < 0 || totals.lost_ranks.size() == trace.ranks.size())
        return;
    totals.lacks_pairs = (flags & TLOG_LOST_PAIRS) != 0;
    totals.lacks_channels = (flags & TLOG_LOST_CHANNELS) != 0;
    totals.has_moved_on = (flags & TLOG_MOVED_ON) != 0;
    warn_of_full_tables(flags, trace);
    warn_of_time_between_polls(totals, trace);
    trace.totals = std::move(totals);
}

void place_totals(Trace &trace)
{
    if (!trace.totals)
        return;
    // A place without a call path may have been given a frame since.
    const auto key_of = [](FunctionId function, SiteId site, TextId path, FrameId frame) {
        return std::tuple(function, site, path == none ? FrameId(none) : frame);
    };
    std::map<std::tuple<FunctionId, SiteId, FrameId>, PlaceId> known;
    for (PlaceId id = 0; id < trace.places.size(); ++id) {
        const Place &place = trace.places[id];
        known.try_emplace(key_of(place.function, place.site, place.call_path, place.frame), id);
    }
    for (ThreadTotals &thread : trace.totals->threads) {
        for (TotalRow &row : thread.rows) {
            if (!trace.functions[row.function].is_call())
                continue;
            const auto [entry, is_new] = known.try_emplace(
                key_of(row.function, row.site, row.call_path, row.frame), trace.places.size());
            if (is_new)
                trace.places.push_back({row.function, row.site, row.call_path, row.frame});
            row.place = entry->second;
        }
    }
    complete_places(trace);
}

} // namespace tlog
