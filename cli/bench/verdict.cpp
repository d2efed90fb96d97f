// What the overlap benchmark's figures amount to, in words.
#include "analysis/wording/wording.h"
#include "cli/bench/overlap.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace tlog::cli::bench
{
namespace
{

using namespace wording;

// Below this share of a step, even perfect overlap is hard to see.
constexpr double small_share = 0.1;
constexpr double misleading_overlap = 0.5;
// Within a step, a collective has cold caches and may take several times as long as alone.
constexpr double most_slowdown = 10;

bool is_too_good(const Case &overlapping, const Case &baseline)
{
    return baseline.times[sequential].median() - overlapping.times[overlapped].median() >
           most_slowdown * baseline.times[blocking].high();
}

const Case &fastest(const Comparison &comparison, Figure figure)
{
    return *std::min_element(comparison.cases.begin(), comparison.cases.end(),
                             [&](const Case &a, const Case &b) {
                                 return a.times[figure].median() < b.times[figure].median();
                             });
}

std::string means_of(const Variant &variant)
{
    if (variant.progress == "none")
        return "a plain wait";
    if (variant.progress == "polling")
        return "MPI_Test polling";
    return variant.progress == "library" ? "the library's progress thread"
                                         : "a communicating thread";
}

std::string caveats(const Comparison &comparison, const Case &baseline, const Case &best)
{
    std::string text;
    const double share = baseline.times[blocking].median() / baseline.times[sequential].median();
    if (share < small_share)
        text += fmt::format(" The blocking call alone is only {} of the step.", percent(share));
    const auto is_slower = [&](const Case &one) {
        return is_clearly_less(baseline.times[sequential], one.times[overlapped]);
    };
    const Case &worst = *std::ranges::max_element(
        comparison.cases, {}, [](const Case &one) { return one.times[overlapped].median(); });
    if (&worst != &best && is_slower(worst))
        text += fmt::format(" The worst way is {} ({}).", describe(worst.variant),
                            change(worst, baseline));
    for (const Case &one : comparison.cases)
        if (one.osu_overlap() >= misleading_overlap && is_slower(one)) {
            text += fmt::format(" With {}, the OSU figure is {} and the step is still slower.",
                                describe(one.variant), percent(one.osu_overlap()));
            break;
        }
    if (comparison.sleeps)
        text += " The work was a sleep, so this holds only where a core would otherwise idle.";
    if (std::all_of(comparison.cases.begin(), comparison.cases.end(),
                    [](const Case &one) { return one.variant.progress == "library"; }))
        text += " The blocking step also ran beside the progress thread.";
    return text;
}

} // namespace

double Case::osu_overlap() const
{
    return std::clamp(1 - times[exposed].median() / times[pure].median(), 0.0, 1.0);
}

std::string change(const Case &overlapping, const Case &baseline)
{
    const Spread &after = overlapping.times[overlapped], &before = baseline.times[sequential];
    const double difference = after.median() / before.median() - 1;
    if (is_clearly_less(after, before) ? is_too_good(overlapping, baseline)
                                       : !is_clearly_less(before, after))
        return std::abs(difference) < least_difference ? "same" : "unclear";
    return fmt::format("{:+.0f} %", 100 * difference);
}

// Overlap is held against the best blocking program, which may well use the core that it spares.
Verdict judge(const Comparison &comparison)
{
    const Case &baseline = fastest(comparison, sequential), &best = fastest(comparison, overlapped);
    if (comparison.oversubscribed)
        return {
            "unknown", &baseline, &best,
            "No verdict: there were more threads than cores, so these figures time the scheduler."};
    const Spread &before = baseline.times[sequential], &after = best.times[overlapped];
    const std::string figures =
        fmt::format("with {}, a step takes {} against {} when blocking", describe(best.variant),
                    duration(after.median()), duration(before.median()));
    const std::string more = caveats(comparison, baseline, best);
    if (is_clearly_less(after, before) && is_too_good(best, baseline))
        return {"no_clear_difference", &baseline, &best,
                fmt::format("There is no clear difference: {}, but the collective is too short to "
                            "explain that. Is the machine busy?{}",
                            figures, more)};
    if (is_clearly_less(after, before))
        return {"pays", &baseline, &best,
                fmt::format("Overlapping pays: {} ({}).{}", figures, change(best, baseline), more)};
    if (is_clearly_less(before, after))
        return {"hurts", &baseline, &best,
                fmt::format("Overlapping hurts: at best, {} ({}).{}", figures,
                            change(best, baseline), more)};
    return {"no_clear_difference", &baseline, &best,
            fmt::format("There is no clear difference: at best, {}.{}", figures, more)};
}

std::string describe(const Variant &variant)
{
    return fmt::format("{} and {}{}", means_of(variant),
                       variant.cores == "spare" ? "a spare core" : "all cores busy",
                       variant.schedule == "dynamic" ? " on a dynamic schedule" : "");
}

std::string describe(const Comparison &comparison)
{
    const Workload &workload = comparison.workload;
    return fmt::format("{}{}, {} on {}", workload.operation,
                       workload.doubles > 0 ? " of " + counted(workload.doubles, "double") : "",
                       counted(comparison.job.ranks, "rank"),
                       counted(comparison.job.nodes, "node"));
}

std::string describe_work(const OverlapSettings &settings)
{
    if (settings.sleep_s > 0)
        return fmt::format("a sleep of {:g} ms, which needs no core, unlike a real program",
                           1e3 * settings.sleep_s);
    return fmt::format("each rank's rows of a {0} x {0} matrix product", settings.matrix_order);
}

std::vector<std::string> describe(const std::vector<Skip> &skips)
{
    std::vector<std::string> sentences;
    for (const Skip &skip : skips) {
        const auto is_alike = [&](const Skip &other) {
            return other.ranks_per_node == skip.ranks_per_node && other.reason == skip.reason;
        };
        if (&*std::find_if(skips.begin(), skips.end(), is_alike) != &skip)
            continue;
        const auto cases =
            static_cast<std::uint64_t>(std::count_if(skips.begin(), skips.end(), is_alike));
        sentences.push_back(fmt::format("{}{} a node: {}",
                                        skip.variant ? counted(cases, "case") + " with " : "",
                                        counted(skip.ranks_per_node, "rank"), skip.reason));
    }
    return sentences;
}

} // namespace tlog::cli::bench
