// Runs the overlap probe: one job for each number of ranks, with and without a progress thread.
#include "cli/bench/overlap.h"
#include "cli/terminal.h"

#include <fmt/core.h>

#include <algorithm>

namespace tlog::cli::bench
{
namespace
{

// Jobs take turns, so that a lucky or unlucky start shows as spread and not as a difference.
constexpr int most_rounds = 4, fewest_in_round = 5;

struct Planned {
    Workload workload;
    Variant variant;
};

struct Plan {
    bool progress_thread = false;
    std::vector<Planned> cases; // what does not fit is dropped after the first round
};

class Sweep
{
public:
    Sweep(const Launcher &launcher, OverlapResult &result, int ranks_per_node)
        : launcher_(launcher), settings_(result.settings), result_(result),
          first_comparison_(static_cast<std::ptrdiff_t>(result.comparisons.size())),
          ranks_per_node_(ranks_per_node)
    {
    }

    void run(const Progress &progress)
    {
        std::array<Plan, 2> plans = {Plan{false, {}}, Plan{true, {}}};
        for (const Workload &workload : settings_.workloads)
            for (const Variant &variant : settings_.variants) {
                const bool is_apart = variant.progress == "library" && !launcher_.is_in_job() &&
                                      launcher_.has_progress_threads();
                plans[is_apart ? 1 : 0].cases.push_back({workload, variant});
            }
        const bool takes_turns = settings_.variants.size() > 1 && !launcher_.is_in_job() &&
                                 settings_.trace_folder.empty();
        const int rounds =
            takes_turns ? std::min(most_rounds, settings_.repetitions / fewest_in_round) : 1;
        for (int round = 0; round < rounds; round++)
            for (Plan &plan : plans) {
                progress("Measuring", static_cast<double>(round) / rounds);
                if (!plan.cases.empty() && !run_job(plan, (settings_.repetitions + round) / rounds))
                    return;
            }
    }

private:
    Launch launch_for(const Plan &plan, int repetitions) const
    {
        Launch launch = {"overlap",
                         {std::to_string(repetitions), std::to_string(settings_.matrix_order),
                          std::to_string(settings_.sleep_s), std::to_string(settings_.threads),
                          settings_.oversubscribe ? "1" : "0"},
                         ranks_per_node_,
                         plan.progress_thread};
        launch.sleeps = settings_.sleep_s > 0;
        launch.trace_folder = settings_.trace_folder;
        if (!launch.trace_folder.empty() && !launcher_.is_in_job())
            launch.trace_folder += fmt::format("/{}-per-node{}", ranks_per_node_,
                                               plan.progress_thread ? "-library" : "");
        for (const auto &[workload, variant] : plan.cases)
            launch.arguments.insert(launch.arguments.end(),
                                    {workload.operation, std::to_string(workload.doubles),
                                     variant.progress, variant.cores, variant.schedule});
        return launch;
    }

    Case &case_for(const Planned &planned, const Job &job, bool oversubscribed)
    {
        auto &all = result_.comparisons;
        auto comparison =
            std::find_if(all.begin() + first_comparison_, all.end(),
                         [&](const Comparison &one) { return one.workload == planned.workload; });
        if (comparison == all.end())
            comparison = all.insert(all.end(),
                                    {planned.workload, job, oversubscribed, settings_.sleep_s > 0});
        for (Case &one : comparison->cases)
            if (one.variant == planned.variant)
                return one;
        return comparison->cases.emplace_back(Case{planned.variant});
    }

    // Returns false if no further job with this many ranks is worth starting.
    bool run_job(Plan &plan, int repetitions)
    {
        const ProbeResult probe = launcher_.run(launch_for(plan, repetitions));
        const int per_node = probe.job.ranks > 0 && launcher_.fixes_ranks()
                                 ? probe.job.ranks_per_node
                                 : ranks_per_node_;
        if (!probe.obstacle.empty() && plan.progress_thread &&
            result_.comparisons.begin() + first_comparison_ != result_.comparisons.end()) {
            for (const auto &[workload, variant] : plan.cases)
                result_.skips.push_back(
                    {per_node, workload, variant, "with a progress thread, " + probe.obstacle});
            plan.cases.clear();
            return true;
        }
        if (!probe.obstacle.empty()) {
            result_.skips.push_back({per_node, {}, {}, probe.obstacle});
            return false;
        }
        std::vector<Planned> measured;
        auto next = plan.cases.begin();
        Case *current = nullptr;
        bool oversubscribed = false;
        for (const ProbeLine &line : probe.lines) {
            const auto *figure = std::find(figure_names.begin(), figure_names.end(), line.key);
            if (line.key == "oversubscribed") {
                oversubscribed = true;
            } else if (line.key == "skip" && next != plan.cases.end()) {
                result_.skips.push_back({per_node, next->workload, next->variant, line.text});
                ++next;
            } else if (line.key == "case" && next != plan.cases.end()) {
                measured.push_back(*next);
                current = &case_for(*next++, probe.job, oversubscribed);
                current->threads = static_cast<int>(line.number());
            } else if (current && figure != figure_names.end()) {
                current->times[figure - figure_names.begin()].samples.push_back(line.number());
            }
        }
        // A case's place in its job can change its times, so the next turn runs backwards.
        plan.cases.assign(measured.rbegin(), measured.rend());
        return true;
    }

    const Launcher &launcher_;
    const OverlapSettings &settings_;
    OverlapResult &result_;
    std::ptrdiff_t first_comparison_;
    int ranks_per_node_;
};

} // namespace

OverlapResult sweep(const Launcher &launcher, const OverlapSettings &settings)
{
    OverlapResult result = {settings, {}, {}};
    ProgressLine line;
    const std::size_t count = launcher.fixes_ranks() ? 1 : settings.ranks_per_node.size();
    for (std::size_t index = 0; index < count; index++) {
        const int per_node = settings.ranks_per_node[index];
        const double share = 1.0 / static_cast<double>(count),
                     done = static_cast<double>(index) * share;
        if (per_node * launcher.nodes() < 2 && !launcher.fixes_ranks())
            result.skips.push_back({per_node, {}, {}, "it takes at least two ranks; see --nodes"});
        else
            Sweep(launcher, result, per_node).run(line.between(done, done + share));
    }
    for (const Comparison &comparison : result.comparisons)
        for (const Case &one : comparison.cases)
            for (const Spread &time : one.times)
                if (time.samples.empty())
                    throw std::runtime_error(
                        "the launcher passed on only a part of the probe's output");
    return result;
}

} // namespace tlog::cli::bench
