// Turns OTF2's definitions into the model's.
#include "analysis/names/demangle.h"
#include "analysis/read/limits.h"
#include "analysis/read/otf2_definitions.h"
#include "analysis/read/places.h"
#include "analysis/read/source.h"

#include "analysis/read/run_info.h"
#include "libtrace/convert/attributes.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <set>

namespace tlog
{
namespace
{

// The index of the row with that name, or the number of rows.
template <class Index>
Index index_named(const auto &rows, std::string_view name)
{
    return static_cast<Index>(
        std::ranges::find(rows, name, [](const auto &row) { return row.name; }) - std::begin(rows));
}

TracedCalls &traced_calls(Rank &rank)
{
    return rank.traced_calls ? *rank.traced_calls : rank.traced_calls.emplace();
}

bool is_of_accelerator(OTF2_Paradigm paradigm)
{
    return paradigm == OTF2_PARADIGM_CUDA || paradigm == OTF2_PARADIGM_HIP ||
           paradigm == OTF2_PARADIGM_OPENCL || paradigm == OTF2_PARADIGM_OPENACC ||
           paradigm == OTF2_PARADIGM_KOKKOS;
}

class Resolver
{
public:
    Resolver(const RawDefinitions &raw, const std::string &file, Trace &trace)
        : raw_(raw), file_(file), trace_(trace)
    {
    }

    Otf2Tables resolve()
    {
        resolve_clock();
        resolve_texts();
        resolve_functions();
        resolve_sites();
        resolve_code(raw_, tables_, trace_);
        resolve_ranks();
        resolve_communicators();
        resolve_sampling();
        resolve_properties();
        trace_.counters[Counter::repeated_definitions] += raw_.repeated;
        return std::move(tables_);
    }

private:
    void limit(std::size_t count, std::size_t most, const char *what) const
    {
        if (count > most)
            throw TraceError(
                fmt::format("{} has {} {}; the limit is {}", file_, count, what, most));
    }

    std::string text(OTF2_StringRef ref) const
    {
        const TextId id = tables_.texts.get(ref, none);
        if (id == none && ref != OTF2_UNDEFINED_STRING)
            ++trace_.counters[Counter::undefined_references];
        return id == none ? std::string() : trace_.texts[id];
    }

    void resolve_clock()
    {
        if (raw_.ticks_per_second == 0)
            throw TraceError(fmt::format("{} does not say how fast its clock runs", file_));
        tables_.first_tick = raw_.first_tick;
        if (raw_.realtime != OTF2_UNDEFINED_TIMESTAMP && raw_.realtime != 0)
            trace_.run.started = static_cast<std::int64_t>(raw_.realtime / 1'000'000'000);
        tables_.nanoseconds_per_tick = 1e9 / static_cast<double>(raw_.ticks_per_second);
        // Other writers' lengths cannot be trusted; ten years rule out overflow in sums.
        constexpr Time ten_years = 315'576'000'000'000'000;
        tables_.latest = ten_years;
        if (trace_.format == Format::tlog && raw_.length > 0 && raw_.length < ten_years / 2) {
            tables_.latest = 2 * static_cast<Time>(raw_.length) + 1'000'000'000;
            trace_.span.end = static_cast<Time>(raw_.length); // for a running job, the present
        }
    }

    void resolve_texts()
    {
        for (const auto &[ref, string] : raw_.strings) {
            tables_.texts.set(ref, static_cast<TextId>(trace_.texts.size()));
            trace_.texts.push_back(string);
        }
        for (const auto &[ref, name] : raw_.attributes)
            tables_.attributes.set(ref, index_named<attribute>(attributes, text(name)));
        for (const auto &[ref, name] : raw_.parameters)
            tables_.parameters.set(ref, index_named<parameter>(parameters, text(name)));
    }

    Function function_of(const RawDefinitions::Region &region, bool by_name) const
    {
        std::string name = text(region.name);
        limit(name.size(), max_name_length, "bytes in a region's name");
        const bool is_mpi = region.paradigm == OTF2_PARADIGM_MPI ||
                            (by_name && (name.starts_with("MPI_") || name.starts_with("mpi_")));
        if (trace_.format != Format::tlog)
            name = demangle(name);
        Function function = classify_function(std::move(name), is_mpi);
        if (region.paradigm == OTF2_PARADIGM_MEASUREMENT_SYSTEM)
            function.role = Role::tracer;
        else if (!is_mpi && (region.role == OTF2_REGION_ROLE_BARRIER ||
                             region.role == OTF2_REGION_ROLE_IMPLICIT_BARRIER ||
                             region.role == OTF2_REGION_ROLE_TASK_WAIT ||
                             region.role == OTF2_REGION_ROLE_CRITICAL ||
                             region.role == OTF2_REGION_ROLE_ORDERED ||
                             region.role == OTF2_REGION_ROLE_THREAD_WAIT))
            function.role = Role::idle;
        return function;
    }

    void resolve_functions()
    {
        // EZTrace files MPI's functions under the user's paradigm, once for each rank.
        const bool by_name = trace_.format != Format::tlog &&
                             std::ranges::none_of(raw_.regions, [](const auto &entry) {
                                 return entry.second.paradigm == OTF2_PARADIGM_MPI;
                             });
        std::set<std::string> on_host;
        for (const auto &[ref, region] : raw_.regions)
            if (trace_.format != Format::tlog && !is_of_accelerator(region.paradigm))
                on_host.insert(function_of(region, by_name).name);
        std::map<std::pair<std::string, Role>, FunctionId> known;
        for (const auto &[ref, region] : raw_.regions) {
            // The functions on our stacks are never entered.
            if (trace_.format == Format::tlog && region.paradigm == OTF2_PARADIGM_SAMPLING)
                continue;
            Function function = function_of(region, by_name);
            // The function that launches a kernel has the kernel's name.
            if (is_of_accelerator(region.paradigm) && on_host.contains(function.name))
                function.name += " [GPU]";
            const auto [entry, is_new] =
                known.try_emplace({function.name, function.role}, trace_.functions.size());
            if (is_new)
                trace_.functions.push_back(std::move(function));
            tables_.functions.set(ref, entry->second);
        }
    }

    void resolve_sites()
    {
        std::map<std::pair<std::string, std::uint32_t>, SiteId> known;
        for (const auto &[ref, line] : raw_.lines) {
            const std::string path = text(line.file);
            if (path.empty())
                continue;
            const auto [entry, is_new] = known.try_emplace({path, line.line}, trace_.sites.size());
            tables_.sites.set(ref, entry->second);
            if (is_new)
                trace_.sites.push_back(make_site(path, line.line));
        }
    }

    // The locations of each rank, main thread first. Processes outside MPI follow the MPI ranks.
    std::vector<std::vector<OTF2_LocationRef>> locations_by_rank()
    {
        std::vector<std::vector<OTF2_LocationRef>> ranks(raw_.world.size());
        FlatMap<std::uint64_t, bool> placed;
        for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
            const auto location = raw_.locations.find(raw_.world[rank]);
            if (location == raw_.locations.end() ||
                std::exchange(placed.at(location->first), true)) {
                ++trace_.counters[Counter::undefined_references];
                continue;
            }
            ranks[rank].push_back(location->first);
            rank_of_process_.try_emplace(location->second.process, rank);
        }
        for (const auto &[ref, process] : raw_.processes)
            if (process.type != OTF2_LOCATION_GROUP_TYPE_ACCELERATOR &&
                rank_of_process_.try_emplace(ref, ranks.size()).second)
                ranks.emplace_back();

        for (const auto &[ref, location] : raw_.locations) {
            if (location.type == OTF2_LOCATION_TYPE_METRIC)
                trace_.counters[Counter::ignored_metrics] += location.events;
            if (placed.find(ref) || location.type == OTF2_LOCATION_TYPE_METRIC)
                continue;
            OTF2_LocationGroupRef owner = location.process;
            if (const auto process = raw_.processes.find(owner);
                process != raw_.processes.end() && !rank_of_process_.contains(owner) &&
                rank_of_process_.contains(process->second.creator))
                owner = process->second.creator;
            const auto [entry, is_new] = rank_of_process_.try_emplace(owner, ranks.size());
            if (is_new)
                ranks.emplace_back();
            ranks[entry->second].push_back(ref);
        }
        return ranks;
    }

    void add_thread(RankId rank, OTF2_LocationRef ref)
    {
        Thread &thread = trace_.threads.emplace_back();
        thread.rank = rank;
        thread.number = trace_.ranks[rank].thread_count++;
        tables_.locations.push_back(ref);
        tables_.events.push_back(0);
        const auto location = raw_.locations.find(ref);
        if (location == raw_.locations.end())
            return;
        thread.name = text(location->second.name);
        thread.working = location->second.type != OTF2_LOCATION_TYPE_ACCELERATOR_STREAM;
        tables_.events.back() = location->second.events;
        tables_.declared_events += location->second.events;
    }

    void resolve_ranks()
    {
        const auto ranks = locations_by_rank();
        if (ranks.empty())
            throw TraceError(fmt::format("{} defines no rank", file_));
        limit(std::max(ranks.size(), raw_.locations.size()), max_threads, "threads");
        trace_.ranks.resize(ranks.size());
        trace_.threads.reserve(std::max(ranks.size(), raw_.locations.size()));
        for (RankId rank = 0; rank < std::ssize(ranks); ++rank) {
            limit(ranks[rank].size(), max_threads_per_rank, "threads in one rank");
            trace_.ranks[rank].first_thread = static_cast<ThreadId>(trace_.threads.size());
            for (const OTF2_LocationRef location : ranks[rank])
                add_thread(rank, location);
            if (ranks[rank].empty())
                add_thread(rank, OTF2_UNDEFINED_LOCATION);
        }
        limit(trace_.threads.size(), max_threads, "threads");
        for (const auto &[ref, process] : raw_.processes)
            if (rank_of_process_.contains(ref) && raw_.nodes.contains(process.node))
                trace_.ranks[rank_of_process_.at(ref)].host = text(raw_.nodes.at(process.node));
    }

    bool add_members(OTF2_GroupRef ref, Communicator &comm, Otf2Tables::Numbering &numbering)
    {
        const auto group = raw_.groups.find(ref);
        if (group == raw_.groups.end())
            return false;
        comm.is_self = group->second.is_self;
        numbering.global = group->second.global_ranks;
        members_ += group->second.members.size();
        limit(members_, max_communicator_members, "members of communicators");
        for (const std::uint64_t member : group->second.members) {
            if (member >= trace_.ranks.size())
                return false;
            comm.members.push_back(static_cast<RankId>(member));
        }
        return true;
    }

    // One that cannot be resolved stays undefined, which its records then report.
    void resolve_communicators()
    {
        for (const auto &[ref, definition] : raw_.comms) {
            Communicator comm;
            Otf2Tables::Numbering numbering;
            if (!add_members(definition.group, comm, numbering))
                continue;
            if (definition.second_group != OTF2_UNDEFINED_GROUP) {
                comm.first_group = static_cast<std::uint32_t>(comm.members.size());
                numbering.first_group = comm.members;
                std::ranges::sort(numbering.first_group);
                if (!add_members(definition.second_group, comm, numbering))
                    continue;
            }
            comm.name = text(definition.name);
            tables_.comms.set(ref, static_cast<CommId>(trace_.communicators.size()));
            trace_.communicators.push_back(std::move(comm));
            tables_.numbering.push_back(std::move(numbering));
        }
        tables_.windows_share_communicators = trace_.format != Format::tlog;
        for (const auto &[ref, comm] : raw_.windows)
            tables_.windows.set(ref, tables_.comms.get(comm, none));
    }

    void resolve_sampling()
    {
        constexpr double longest_period = 3600e9;
        for (const auto &[ref, timer] : raw_.sample_timers) {
            const double period = 1e9 * static_cast<double>(timer.period) *
                                  std::pow(timer.base == OTF2_BASE_BINARY ? 2 : 10, timer.exponent);
            if (timer.mode == OTF2_INTERRUPT_GENERATOR_MODE_TIME && period >= 1 &&
                period <= longest_period)
                tables_.sample_periods.set(ref, std::llround(period));
        }
        for (const auto &[ref, members] : raw_.metrics)
            if (!members.empty() && raw_.metric_members.contains(members[0]) &&
                text(raw_.metric_members.at(members[0])) == core_members[CORE_WINDOW].name)
                tables_.core_metric = ref;
        if (trace_.format == Format::tlog && !raw_.sample_timers.empty())
            for (Rank &rank : trace_.ranks)
                rank.why_no_samples = "too little time was spent computing";
    }

    void set_first_group(std::string_view comm_ref, std::uint64_t size)
    {
        OTF2_CommRef ref = OTF2_UNDEFINED_COMM;
        std::from_chars(comm_ref.begin(), comm_ref.end(), ref);
        const CommId comm = tables_.comms.get(ref, none);
        if (comm != none && size < trace_.communicators[comm].members.size())
            trace_.communicators[comm].first_group = static_cast<std::uint32_t>(size);
    }

    void resolve_properties()
    {
        constexpr std::string_view first_group = PROPERTY_FIRST_GROUP;
        std::map<std::string, std::vector<std::size_t>> warnings;
        for (const RawDefinitions::Property &property : raw_.properties) {
            const auto owner = rank_of_process_.find(property.process);
            if (owner == rank_of_process_.end())
                continue;
            Rank &rank = trace_.ranks[owner->second];
            const std::string name = text(property.name);
            if (name == PROPERTY_WARNING && property.type == OTF2_TYPE_STRING) {
                const std::string warning = text(property.value.stringRef);
                warnings[warning].push_back(owner->second);
                rank.is_cut_short |= warning.starts_with(WARNING_OF_STOP);
                continue;
            }
            if (name == PROPERTY_BINDING && property.type == OTF2_TYPE_STRING)
                rank.binding = text(property.value.stringRef);
            else if (name == PROPERTY_NO_SAMPLES && property.type == OTF2_TYPE_STRING)
                rank.why_no_samples = text(property.value.stringRef);
            else if (name.starts_with(PROPERTY_PREFIX) && property.type == OTF2_TYPE_STRING)
                add_description(trace_.run, name.substr(std::strlen(PROPERTY_PREFIX)),
                                text(property.value.stringRef));
            if (property.type != OTF2_TYPE_UINT64)
                continue;
            const std::uint64_t value = property.value.uint64;
            if (name == PROPERTY_CLOCK_ERROR && value < forever / 2)
                rank.clock_error = static_cast<Time>(value);
            else if (name == PROPERTY_CLOCK_START_ERROR && value < forever / 2)
                rank.clock_start_error = static_cast<Time>(value);
            else if (name == PROPERTY_CLOCK && value <= owner->second)
                rank.clock = static_cast<RankId>(value);
            else if (name == PROPERTY_CORES && value > 0)
                rank.cores = static_cast<std::uint32_t>(value);
            else if (name == PROPERTY_HOST_CORES && value > 0)
                rank.host_cores = static_cast<std::uint32_t>(value);
            else if (name == PROPERTY_COMMAND_RANKS && value <= trace_.ranks.size())
                trace_.run.commands.push_back({"", static_cast<std::uint32_t>(owner->second),
                                               static_cast<std::uint32_t>(value)});
            else if (name == PROPERTY_PEAK_MEMORY)
                rank.peak_memory = value;
            else if (name == PROPERTY_LAST_SEEN && value < forever / 2)
                rank.last_seen = std::min(static_cast<Time>(value), trace_.span.end);
            else if (name == PROPERTY_PROGRESS_THREAD)
                rank.progress_thread = value != 0;
            else if (name == PROPERTY_LACKS_THREADS)
                rank.lacks_threads = value != 0;
            else if (name == PROPERTY_CALL_PATH_SET)
                trace_.sites_by_path |= value != 0;
            else if (name == PROPERTY_OVERHEAD && value < forever / 2)
                rank.overhead = static_cast<Time>(value);
            else if (name == PROPERTY_CALLS)
                traced_calls(rank).all = value;
            else if (name == PROPERTY_FIRST_CALLS)
                traced_calls(rank).first = value;
            else if (name == PROPERTY_SLOW_CALLS)
                traced_calls(rank).slow = value;
            else if (name.starts_with(first_group))
                set_first_group(std::string_view(name).substr(first_group.size()), value);
        }
        for (const auto &[warning, ranks] : warnings)
            trace_.warnings.push_back(
                ranks.size() == 1
                    ? fmt::format("Rank {}: {}", ranks[0], warning)
                    : fmt::format("Rank {} and {} more: {}", ranks[0], ranks.size() - 1, warning));
    }

    const RawDefinitions &raw_;
    const std::string &file_;
    Trace &trace_;
    Otf2Tables tables_;
    std::map<OTF2_LocationGroupRef, std::size_t> rank_of_process_;
    std::size_t members_ = 0;
};

} // namespace

Otf2Tables resolve_definitions(const RawDefinitions &raw, const std::string &file, Trace &trace)
{
    return Resolver(raw, file, trace).resolve();
}

} // namespace tlog
