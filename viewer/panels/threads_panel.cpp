// What the threads of each rank and of each parallel region hide, and why they idle.
#include "analysis/measure/cores.h"
#include "viewer/panels/table.h"
#include "viewer/style/text.h"

#include <cmath>

namespace tlog::view
{
namespace
{

class ThreadsPanel : public Table
{
public:
    explicit ThreadsPanel(Session &session)
        : Table(
              session,
              {{"Region or rank", "A parallel region, as a mean over its ranks; or a rank", false},
               {"N", "Threads", true},
               {"Time", "Elapsed, without pauses", true},
               {"C + T/N", "What computing and transfer would take in a full pipeline", true},
               {"Computing", "C, as a mean over the threads", true},
               {"Transfer", "T, the time in which any thread is in a transfer", true},
               {"Hidden", "Hidden by threads: their mean computing during T", true},
               {"Imbalance", "Mean idling in a team while others of it compute", true},
               {"Idle", "All idling, as a mean over the threads", true},
               {"In MPI", "Likewise", true},
               {"Messages/s", "Of the time that the thread computes or is in MPI", true}},
              2)
    {
    }

private:
    // Rows for the threads of more ranks would only make the panel slow.
    static constexpr std::size_t most_ranks = 1024;

    QString fill() override
    {
        const Trace &trace = session_.trace();
        const Assessment &figures = session_.figures();
        const Threads &threads = figures.threads;
        if (threads.threads.empty())
            return trace.has_calls ? "No rank here has more than one recorded thread."
                                   : "This trace holds only the program's own events.";
        for (const ParallelRow &row : threads.regions)
            add_row(cells(plain(trace.functions[row.function].name), row.threads, row.use),
                    [this, worst = row.worst] { session_.show(worst.thread, worst.interval); });

        auto thread = threads.threads.begin();
        std::size_t ranks = 0;
        for (std::size_t index = 0; index < threads.ranks.size() && ranks < most_ranks; ++index) {
            const RankThreads &rank = threads.ranks[index];
            const std::uint32_t count = trace.ranks[rank.rank].working_threads;
            if (count == 1)
                continue;
            const TimeSplit &time = figures.summary.ranks[index].time;
            std::vector<Cell> row = cells(QString("rank %1").arg(rank.rank), count, rank.use);
            row.insert(row.end(), {time_cell(time[State::idle]), time_cell(time.mpi())});
            QTreeWidgetItem *parent = add_row(row, {});
            for (;
                 thread != threads.threads.end() && trace.threads[thread->thread].rank == rank.rank;
                 ++thread)
                add_thread(*thread, parent);
            ++ranks;
        }
        QString notes = plain(describe_cores(trace));
        if (thread != threads.threads.end())
            notes += " Further ranks are left out; filter the ranks to see them.";
        return notes;
    }

    static std::vector<Cell> cells(const QString &name, std::uint32_t threads, const ThreadUse &use)
    {
        return {{name},
                count_cell(threads),
                time_cell(use.time_s),
                time_cell(use.estimate_s),
                time_cell(use.compute_s),
                time_cell(use.transfer_s),
                time_cell(use.hidden_s),
                time_cell(use.imbalance_s)};
    }

    void add_thread(const ThreadRow &row, QTreeWidgetItem *parent)
    {
        add_row({{QString("thread %1").arg(session_.trace().threads[row.thread].number)},
                 {},
                 {},
                 {},
                 time_cell(row.time[State::computing]),
                 time_cell(row.time[State::transfer]),
                 {},
                 {},
                 time_cell(row.time[State::idle]),
                 time_cell(row.time.mpi()),
                 count_cell(std::llround(row.messages_per_s().value_or(0)))},
                {}, parent);
    }
};

} // namespace

bool has_threads(const Run &run)
{
    return !run.whole.threads.threads.empty();
}

Panel *make_threads_panel(Session &session)
{
    return new ThreadsPanel(session);
}

} // namespace tlog::view
