// The sections about threads: what they hide, why they idle, and what each does in MPI.
#include "analysis/measure/cores.h"
#include "analysis/wording/wording.h"
#include "cli/report/sections.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace tlog::cli
{
namespace
{

using namespace wording;

constexpr std::size_t regions_shown = 6, threads_shown = 8;

void write_overview(const Report &report, Page &page)
{
    std::uint32_t least = UINT32_MAX, most = 0;
    double ranks_with_threads = 0;
    for (const RankThreads &rank : report.figures.threads.ranks) {
        const std::uint32_t threads = report.trace.ranks[rank.rank].working_threads;
        least = std::min(least, threads);
        most = std::max(most, threads);
        ranks_with_threads += threads > 1 ? 1 : 0;
    }
    const auto mean = [&](double ThreadUse::*field) {
        double sum_s = 0;
        for (const RankThreads &rank : report.figures.threads.ranks)
            sum_s += rank.use.*field;
        return sum_s > 0 ? duration(sum_s / ranks_with_threads) : "0 s";
    };
    page.heading("Threads", least == most
                                ? fmt::format("{} in each rank; means over threads and ranks", most)
                                : fmt::format("{} to {} in a rank; means over the ranks with "
                                              "several, and their threads",
                                              least, most));
    page.paragraph("  Hidden         ",
                   fmt::format("{} by threads, during {} of transfer", mean(&ThreadUse::hidden_s),
                               mean(&ThreadUse::transfer_s)));
    std::string idle = fmt::format("{} for the others of a team; {} outside teams; {} while the "
                                   "rest are in MPI; {} all at once",
                                   mean(&ThreadUse::imbalance_s), mean(&ThreadUse::serial_s),
                                   mean(&ThreadUse::idle_in_mpi_s), mean(&ThreadUse::all_idle_s));
    if (std::ranges::any_of(report.figures.threads.ranks,
                            [](const RankThreads &rank) { return rank.use.absent_s > 0; }))
        idle +=
            fmt::format("; {} before a thread starts or after it ends", mean(&ThreadUse::absent_s));
    page.paragraph("  Idle           ", idle);
    if (const std::string cores = describe_cores(report.trace); !cores.empty())
        page.paragraph("  Cores          ", cores);
}

void write_parallel_regions(const Report &report, Page &page)
{
    const std::vector<ParallelRow> &all = report.figures.threads.regions;
    if (all.empty())
        return;
    const std::size_t shown = page.shown(all.size(), regions_shown);
    std::vector<Page::Row> rows = {
        {"region", "N", "time", "C + T/N", "C", "T", "hidden", "imbalance"}};
    for (std::size_t index = 0; index < shown; index++) {
        const ThreadUse &use = all[index].use;
        rows.push_back({report.trace.functions[all[index].function].name,
                        std::to_string(all[index].threads), duration_cell(use.time_s),
                        duration_cell(use.estimate_s), duration_cell(use.compute_s),
                        duration_cell(use.transfer_s), duration_cell(use.hidden_s),
                        duration_cell(use.imbalance_s)});
    }
    page.heading("Parallel regions",
                 "N threads, C computing, T transfer; a pipeline takes C + T/N");
    page.table("Lrrrrrrr", rows, all.size() - shown);
}

// Of many threads, those that spend longest in MPI.
void write_each_thread(const Report &report, Page &page)
{
    std::vector<const ThreadRow *> all;
    all.reserve(report.figures.threads.threads.size());
    for (const ThreadRow &row : report.figures.threads.threads)
        all.push_back(&row);
    const std::size_t count = all.size(), shown = page.shown(count, threads_shown);
    std::ranges::stable_sort(all, std::greater(), [](auto *row) { return row->time.mpi(); });
    all.resize(shown);
    std::ranges::sort(all, {}, &ThreadRow::thread);

    std::vector<Page::Row> rows = {{"rank", "thread", "computing", "idle", "in MPI", "waiting",
                                    "messages", "a second", "MPI for each"}};
    for (const ThreadRow *row : all) {
        const Thread &thread = report.trace.threads[row->thread];
        const bool sends = row->messages > 0;
        rows.push_back({std::to_string(thread.rank), std::to_string(thread.number),
                        duration_cell(row->time[State::computing]),
                        duration_cell(row->time[State::idle]), duration_cell(row->time.mpi()),
                        duration_cell(row->time[State::waiting]),
                        sends ? number(row->messages) : "-",
                        sends ? number(std::llround(row->messages_per_s().value_or(0))) : "-",
                        duration_cell(row->mpi_per_message_s().value_or(0))});
    }
    page.heading(shown < count ? "Threads that are longest in MPI" : "Each thread");
    page.table(report.whole_run ? "rrrrr" : "rrrrrrrrr", rows, count - shown);
}

} // namespace

void write_threads(const Report &report, Page &page)
{
    if (report.figures.threads.threads.empty())
        return;
    if (!report.whole_run)
        write_overview(report, page);
    write_parallel_regions(report, page);
    write_each_thread(report, page);
}

} // namespace tlog::cli
