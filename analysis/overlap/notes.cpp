#include "analysis/overlap/notes.h"

#include "analysis/wording/wording.h"
#include "libtrace/format/references.h"

#include <algorithm>
#include <fmt/core.h>
#include <map>

namespace tlog
{

namespace
{

constexpr std::size_t sites_named = 3;

// By tlog_reference_outcome.
constexpr std::array<const char *, TLOG_REFERENCE_OUTCOMES> reasons{
    "",
    "they repeat only the costliest distinct exchanges",
    "their time ran out",
    "the scratch buffers would not fit in a tenth of the free memory",
    "they never run a reduction function of the program",
    "a datatype or an array of counts could not be kept",
    "they cannot repeat buffered or partitioned sends, collectives between two groups, or "
    "thousands of requests at once",
    "a peer's side of the exchange is unknown",
    "a host has too many ranks for its cores",
    "an MPI call failed",
    "exchanges of the same size differ in their datatypes or reductions",
};

bool threads_outnumber_cores(const Trace &trace)
{
    struct Host {
        std::uint64_t threads = 0;
        std::uint64_t cores = 0;
    };
    std::map<std::string_view, Host> hosts;
    for (const Rank &rank : trace.ranks) {
        const std::uint32_t threads = rank.working_threads + (rank.progress_thread == true ? 1 : 0);
        if (rank.cores > 0U && threads > *rank.cores)
            return true;
        Host &host = hosts[rank.host];
        host.threads += threads;
        host.cores = std::max<std::uint64_t>(host.cores, rank.host_cores.value_or(0));
    }
    return std::any_of(hosts.begin(), hosts.end(), [](const auto &entry) {
        return entry.second.cores > 0 && entry.second.threads > entry.second.cores;
    });
}

void note_skipped(const Trace &trace, Overlap &overlap, unsigned outcome)
{
    std::string places;
    std::size_t count = 0;
    for (const OverlapRow &row : overlap.rows)
        if ((row.run_outcomes & 1U << outcome) != 0 && count++ < sites_named)
            places += (count > 1 ? ", " : "") + wording::call(trace, row.place);
    if (count > sites_named)
        places += fmt::format(" and {} more", count - sites_named);
    if (count > 0)
        overlap.notes.push_back(fmt::format("The reference runs skipped exchanges of {}: {}.",
                                            places, reasons[outcome]));
}

} // namespace

void add_notes(const Trace &trace, Overlap &overlap)
{
    overlap.oversubscribed = threads_outnumber_cores(trace);
    if (overlap.rows.empty())
        return;
    if (overlap.oversubscribed)
        overlap.notes.emplace_back("Threads outnumber cores, so what is hidden is not time saved: "
                                   "it took a core from the computing.");
    const auto has_progress_thread = [](const Rank &rank) { return rank.progress_thread == true; };
    if (overlap.total.by_source[static_cast<std::size_t>(ReferenceSource::measured)] > 0 &&
        std::ranges::any_of(trace.ranks, has_progress_thread))
        overlap.notes.emplace_back("MPICH stops its progress thread before the reference runs, so "
                                   "the cost alone is that without the thread.");
    if (overlap.total.by_source[static_cast<std::size_t>(ReferenceSource::model)] > 0)
        overlap.notes.emplace_back("A reference from the network model is an estimate for "
                                   "contiguous data, with no time for packing or reducing.");
    if (trace.references) {
        for (unsigned outcome = TLOG_REFERENCE_NOT_CHOSEN; outcome < reasons.size(); ++outcome)
            note_skipped(trace, overlap, outcome);
    } else if (overlap.total.without_reference > 0) {
        overlap.notes.emplace_back(
            trace.format == Format::tlog
                ? "This trace has no reference runs, which take place in MPI_Finalize unless "
                  "TLOG_REFERENCE is off. Without a reference, only an upper bound is known."
                : "Only tlog's own traces have reference runs. Without a reference, only an upper "
                  "bound is known.");
    }
}

} // namespace tlog
