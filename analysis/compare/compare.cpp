#include "analysis/compare/compare.h"

#include "analysis/wording/wording.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace tlog
{
namespace
{

using wording::duration;

// A smaller share of A's run time is no news.
constexpr double notable_share = 0.02;

std::optional<double> difference(std::optional<double> a, std::optional<double> b)
{
    return a && b ? std::optional(*b - *a) : std::nullopt;
}

// Empty unless all know it.
Repeats figure_of(const std::vector<Spending> &repeats, std::optional<double> Spending::*figure)
{
    Repeats values;
    for (const Spending &spent : repeats) {
        if (!(spent.*figure))
            return {};
        values.push_back(*(spent.*figure));
    }
    return values;
}

Spending clear_change_of(const std::vector<Spending> &a, const std::vector<Spending> &b,
                         double runtime_s, double confidence)
{
    Spending change;
    for (const auto figure : spending_figures)
        if (const Repeats a_s = figure_of(a, figure), b_s = figure_of(b, figure);
            !a_s.empty() && !b_s.empty()) {
            const Difference found = difference_of(a_s, b_s, runtime_s, confidence);
            change.*figure = found.is_clear ? found.change : 0;
        }
    return change;
}

// Of one rank, or else the mean over the ranks.
std::vector<Spending> each_spending(const Profile &run, std::optional<std::size_t> rank = {})
{
    std::vector<Spending> spent;
    for (const Profile &repeat : run.runs())
        spent.push_back(rank ? repeat.ranks[*rank] : repeat.mean);
    return spent;
}

std::vector<Spending> each_spending(const Profile &run, const SiteProfile *site)
{
    return site && !site->repeats.empty() ? site->repeats
                                          : std::vector(run.runs().size(), spending_at(site));
}

// Hidden time is not time saved: packing, a split loop or a progress thread cost computing.
std::optional<RunVerdict> judge_overlap(const Profile &a, const Profile &b,
                                        const RunComparison &comparison)
{
    const Spending &change = comparison.clear_change;
    const Difference &runtime = comparison.runtime;
    const char *doubt =
        runtime.margin || runtime.is_clear ? "" : " Repeat both runs to rule out noise.";
    if (!change.compute_s || !change.wait_s || !change.transfer_s)
        return std::nullopt;
    const double notable_s = notable_share * a.runtime_s;
    const bool hides_more = change.hidden_s.value_or(0) > 0.1 * notable_s;
    const bool opens_windows = b.window_s > notable_s && b.window_s > 4 * a.window_s;
    if (!hides_more && !opens_windows)
        return std::nullopt;

    const double added_s = *change.compute_s, saved_s = -*change.wait_s - *change.transfer_s;
    // What is not clear is no ground for a claim, nor for its denial.
    const Spending measured = change_of(a.mean, b.mean);
    const double measured_saving_s = -measured.wait_s.value_or(0) - measured.transfer_s.value_or(0);
    const std::string overlap =
        hides_more ? fmt::format("B hides {} more communication a rank", duration(*change.hidden_s))
        : !measured.hidden_s ? "Whether B hides more communication is unknown"
        : *measured.hidden_s > 0.1 * notable_s
            ? "The repeats cannot tell whether B hides more communication"
            : "B hides no more communication than A";
    const char *joint = hides_more ? " and" : "; it";
    const std::string saving =
        saved_s > 0             ? fmt::format("saves {} of waiting and transfer", duration(saved_s))
        : measured_saving_s > 0 ? "does not clearly save waiting or transfer"
                                : "saves no waiting or transfer";
    if (added_s > notable_s && added_s > std::max(saved_s, measured_saving_s))
        return RunVerdict{
            "overlap_cost_more",
            fmt::format("The overlap {}cost more than it saved. {}{} {}, but computes "
                        "{} longer. Look for a split loop, extra copies, or a progress "
                        "thread without a core.{}",
                        *doubt ? "may have " : "", overlap, joint, saving, duration(added_s),
                        doubt)};
    if (saved_s - std::max(0.0, added_s) > notable_s && runtime.change < 0 &&
        (runtime.is_clear || !runtime.margin))
        return RunVerdict{hides_more ? "overlap_paid_off" : "overlap_waits_less",
                          fmt::format("{}{} {}.{}", overlap, joint, saving, doubt)};
    const char *gain = runtime.margin && -runtime.change > notable_s
                           ? "the repeats show no clear gain from that"
                           : "that gains no notable time";
    return RunVerdict{
        "overlap_gained_nothing",
        fmt::format("{}, but {}.",
                    hides_more ? overlap : "B leaves its messages under way while it computes",
                    gain)};
}

// A run that was cut short must not read as a fast one.
std::string headline_of(const Profile &a, const Profile &b, const RunComparison &comparison)
{
    const double change = comparison.runtime_change.value_or(0);
    const auto time = [](const Profile &run) {
        return (run.complete ? "" : "at least ") + duration(run.runtime_s);
    };
    if (change == 0 || !a.complete || !b.complete)
        return fmt::format("B takes {}, and A {}", time(b), time(a));
    if (!comparison.runtime.is_clear)
        return fmt::format("B takes {}, and A {}: {}", time(b), time(a),
                           comparison.runtime.margin
                               ? "no change beyond the spread of the repeats"
                               : "one run a side cannot tell that from noise");
    return fmt::format("B takes {} {} time than A: {} against {}",
                       wording::percent(std::abs(change)), change > 0 ? "more" : "less", time(b),
                       time(a));
}

std::string noise_of(const Profile &a, const Profile &b, const Difference &runtime)
{
    if (!runtime.margin)
        return "Unknown from one run a side. For repeats: tlog compare A1 A2 A3 --vs B1 B2 B3";
    const std::string size = fmt::format(
        "{} of A and {} of B put the noise in the change of run time at {}{}.",
        wording::counted(a.runs().size(), "run"), b.runs().size(), duration(*runtime.margin),
        a.runtime_s > 0 ? ", or " + wording::percent(*runtime.margin / a.runtime_s) : "");
    return runtime.is_clear && std::abs(runtime.change) <= *runtime.margin
               ? size + " But each run of one side is slower than all of the other."
               : size;
}

std::vector<std::string> warnings_of(const Profile &a, const Profile &b)
{
    std::vector<std::string> warnings;
    if (a.ranks.size() != b.ranks.size())
        warnings.push_back(fmt::format("A has {} and B has {}, so equal ranks may do other work.",
                                       wording::counted(a.ranks.size(), "rank"), b.ranks.size()));
    for (const auto &[name, run] : {std::pair("A", &a), std::pair("B", &b)}) {
        if (!run->complete)
            warnings.push_back(
                fmt::format("{} is incomplete, so its times cover only a part of its run.", name));
        std::vector<const RunInfo *> repeats;
        repeats.reserve(run->repeats.size());
        for (const Profile &repeat : run->repeats)
            repeats.push_back(&repeat.run);
        if (const std::string facts = unlike_facts(repeats); !facts.empty())
            warnings.push_back(fmt::format("The repeats of {} differ in: {}.", name, facts));
        if (run->is_summary)
            warnings.push_back(fmt::format(
                "{} is a summary, so waiting cannot be told from other time in MPI.", name));
        if (!run->mean.compute_s)
            warnings.push_back(
                fmt::format("{} records no MPI calls, so only its run time is known.", name));
        if (a.code_source != b.code_source && run->code_source == CodeSource::samples)
            warnings.push_back(
                fmt::format("Only {} has samples, so functions cannot be compared.", name));
        for (const std::string &warning : run->warnings)
            warnings.push_back(fmt::format("{}: {}", name, warning));
    }
    return warnings;
}

} // namespace

Spending change_of(const Spending &a, const Spending &b)
{
    return {difference(a.compute_s, b.compute_s),   difference(a.wait_s, b.wait_s),
            difference(a.transfer_s, b.transfer_s), difference(a.other_s, b.other_s),
            difference(a.hidden_s, b.hidden_s),     difference(a.mpi_s, b.mpi_s)};
}

Spending spending_at(const SiteProfile *site)
{
    return site ? site->spent : Spending{0, 0, 0, 0, 0, 0};
}

Spending change_of(const SitePair &site)
{
    return change_of(spending_at(site.a), spending_at(site.b));
}

std::string place_label(const SitePair &site)
{
    const SiteProfile &known = *(site.a ? site.a : site.b);
    std::string label = known.place.empty() ? "unknown" : known.place;
    if (!site.a || !site.b)
        return (site.a ? "A: " : "B: ") + label;
    if (site.a->file != site.b->file)
        return label + " > " + site.b->place;
    // A line that has moved follows the old one; an offset's change says nothing.
    const std::string old_line = fmt::format("{}:{}", known.file, known.position);
    if (const std::size_t at = label.find(old_line);
        at != std::string::npos && site.b->position != known.position)
        label.insert(at + old_line.size(), fmt::format(" > {}", site.b->position));
    return label;
}

Spending spread_of(const Profile &run)
{
    Spending spread;
    for (const auto figure : spending_figures)
        spread.*figure = deviation_of(figure_of(each_spending(run), figure));
    return spread;
}

std::string unlike_facts(std::span<const RunInfo *const> repeats)
{
    // To have no label differs from having one.
    const bool labels_differ = std::ranges::any_of(
        repeats, [&](const RunInfo *run) { return run->label != repeats.front()->label; });
    std::string titles = labels_differ ? "Label" : "";
    for (const wording::RunDifference &row : wording::run_differences(repeats))
        if (row.key != "label" && row.key != "directory" && row.key != "hosts")
            titles += (titles.empty() ? "" : ", ") + row.title;
    return titles;
}

std::optional<bool> exceeds(const Profile &a, const Profile &b, const RunComparison &comparison,
                            double limit)
{
    constexpr double rounding = 1e-11;
    // A run that was killed early must not pass as a fast one.
    if (!a.complete || !b.complete || !comparison.runtime_change)
        return std::nullopt;
    const bool is_noise = comparison.runtime.margin && !comparison.runtime.is_clear;
    return (is_noise ? 0 : *comparison.runtime_change) > limit + rounding;
}

double size_of(const Spending &change)
{
    double sum = change.wait_s ? 0 : std::abs(change.mpi_s.value_or(0));
    for (const auto &part :
         {change.compute_s, change.wait_s, change.transfer_s, change.other_s, change.hidden_s})
        sum += std::abs(part.value_or(0));
    return sum;
}

RunComparison compare(const Profile &a, const Profile &b)
{
    RunComparison comparison;
    if (a.runtime_s > 0)
        comparison.runtime_change = (b.runtime_s - a.runtime_s) / a.runtime_s;
    comparison.runtime = runtime_difference(a.runtimes_s(), b.runtimes_s());
    comparison.headline = headline_of(a, b, comparison);
    comparison.noise = noise_of(a, b, comparison.runtime);
    comparison.differences = wording::run_differences(std::array{&a.run, &b.run});
    comparison.clear_change =
        clear_change_of(each_spending(a), each_spending(b), a.runtime_s, usual_confidence);
    for (std::size_t rank = 0; rank < std::min(a.ranks.size(), b.ranks.size()); ++rank)
        comparison.clear_rank_changes.push_back(clear_change_of(
            each_spending(a, rank), each_spending(b, rank), a.runtime_s, row_confidence));
    if (a.mean.compute_s && b.mean.compute_s)
        comparison.sites = pair_sites(a.sites, b.sites);
    if (!a.paths.empty() && !b.paths.empty())
        comparison.paths = pair_sites(a.paths, b.paths);
    for (std::vector<SitePair> *pairs : {&comparison.sites, &comparison.paths}) {
        for (SitePair &site : *pairs)
            site.clear_change = clear_change_of(each_spending(a, site.a), each_spending(b, site.b),
                                                a.runtime_s, row_confidence);
        std::ranges::stable_sort(*pairs, std::greater(), [](const SitePair &site) {
            return std::pair(size_of(site.clear_change), size_of(change_of(site)));
        });
    }
    comparison.functions = compare_functions(a, b);
    if (const std::optional<RunVerdict> verdict = judge_overlap(a, b, comparison);
        verdict && a.complete && b.complete)
        comparison.verdicts.push_back(*verdict);
    comparison.warnings = warnings_of(a, b);
    return comparison;
}

} // namespace tlog
