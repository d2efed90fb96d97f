#include "analysis/scaling/study.h"

#include "analysis/compare/compare.h"
#include "analysis/scaling/caveats.h"
#include "analysis/scaling/forecast.h"
#include "analysis/wording/wording.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace tlog
{
namespace
{

using namespace wording;

constexpr std::size_t least_forecast_sizes = 4;
constexpr std::uint32_t least_forecast_span = 4;

std::string size_name(std::uint32_t ranks, std::uint32_t threads, bool names_threads)
{
    return counted(ranks, "rank") + (names_threads ? " × " + counted(threads, "thread") : "");
}

std::vector<SizeRuns> group_by_size(std::vector<ScalingRun> runs, Study &study)
{
    std::vector<std::string> left_out;
    std::erase_if(runs, [&](const ScalingRun &run) {
        const bool is_useless = !run.complete || run.runtime_s <= 0;
        if (is_useless)
            left_out.push_back(run.path);
        return is_useless;
    });
    std::ranges::sort(left_out);
    const std::string note =
        left_out.empty() ? ""
                         : fmt::format("Left out as incomplete or empty: {}", listed(left_out));
    // By path too, so that the order of the arguments changes nothing.
    std::ranges::sort(runs, {}, [](const ScalingRun &run) {
        return std::tie(run.all_threads, run.info.threads, run.info.ranks, run.path);
    });
    std::vector<SizeRuns> sizes;
    for (ScalingRun &run : runs) {
        if (sizes.empty() || sizes.back().first().all_threads != run.all_threads ||
            sizes.back().first().info.ranks != run.info.ranks)
            sizes.emplace_back();
        sizes.back().repeats.push_back(std::move(run));
    }
    if (sizes.size() < 2) {
        std::string message =
            "a scaling study needs runs on at least two numbers of ranks or threads";
        if (!sizes.empty()) {
            const RunInfo &info = sizes.front().first().info;
            message += ", but has only " + size_name(info.ranks, info.threads, info.threads > 1);
        }
        throw std::runtime_error(
            message + (note.empty() ? "; 'tlog compare' takes runs of one size" : ". " + note));
    }
    if (!note.empty())
        study.warnings.push_back(note + ".");
    for (SizeRuns &size : sizes)
        size.ideal_factor = study.is_weak ? 1.0
                                          : static_cast<double>(sizes.front().first().all_threads) /
                                                size.first().all_threads;
    return sizes;
}

void add_pop(const SizeRuns &base, const SizeRuns &runs, StudySize &size)
{
    const auto is_known = [](const SizeRuns &at) {
        return std::ranges::all_of(
            at.repeats, [](const ScalingRun &run) { return run.efficiency.has_value(); });
    };
    if (!is_known(runs))
        return;
    const double parallel =
        mean_of(runs.each([](const ScalingRun &run) { return run.efficiency->parallel; }));
    const double balance =
        mean_of(runs.each([](const ScalingRun &run) { return run.efficiency->load_balance; }));
    size.pop = Efficiency{parallel, balance, parallel / balance};
    if (!is_known(base))
        return;
    size.computation_scalability = runs.ideal_factor * base.compute_s() / runs.compute_s();
    size.global_efficiency = parallel * *size.computation_scalability;
}

StudySize measure_size(const SizeRuns &base, const SizeRuns &runs, bool names_threads)
{
    StudySize size;
    size.info = runs.first().info;
    size.name = size_name(size.info.ranks, size.info.threads, names_threads);
    size.all_threads = runs.first().all_threads;
    for (const ScalingRun &run : runs.repeats) {
        size.paths.push_back(run.path);
        size.has_summary |= run.is_summary;
    }
    size.runtimes_s = runs.each(&ScalingRun::runtime_s);
    size.runtime_s = mean_of(size.runtimes_s);
    const Repeats ideal_s =
        base.each([&](const ScalingRun &run) { return runs.ideal_factor * run.runtime_s; });
    size.ideal_s = mean_of(ideal_s);
    size.efficiency = size.ideal_s / size.runtime_s;
    size.ideal_speedup = static_cast<double>(size.all_threads) / base.first().all_threads;
    size.speedup = size.efficiency * size.ideal_speedup;
    add_pop(base, runs, size);
    if (&runs == &base)
        return size;

    size.lost = runtime_difference(ideal_s, size.runtimes_s);
    // A side without repeats is taken to vary like the other.
    const auto relative = [](const Repeats &times_s) -> std::optional<double> {
        const std::optional<double> deviation = deviation_of(times_s);
        return deviation ? std::optional(*deviation / mean_of(times_s)) : std::nullopt;
    };
    if (const auto own = relative(size.runtimes_s), of_base = relative(ideal_s); own || of_base)
        size.speedup_spread =
            size.speedup * std::hypot(own ? *own : *of_base, of_base ? *of_base : *own);
    return size;
}

// So large that it must not be denied, even if noise may have made it.
bool has_grave_loss(const StudySize &size)
{
    return size.judged_efficiency() < good_efficiency &&
           size.lost.change > notable_share_of_run * size.runtime_s;
}

void find_cause(StudySize &size)
{
    const auto &kinds = size.loss->by_kind;
    const auto largest = std::ranges::max_element(kinds, {}, &Difference::change);
    const bool is_clear = size.lost.is_clear && size.lost.change > 0;
    if (is_clear || has_grave_loss(size))
        size.likely_cause = static_cast<LossKind>(largest - kinds.begin());
    if (is_clear && (largest->is_clear || (size.loss->repeats_agree && largest->gap > 0)))
        size.cause = size.likely_cause;
}

std::string kind_sentence(const StudySize &size, LossKind kind)
{
    const double loss_s = size.loss->by_kind.at(static_cast<std::size_t>(kind)).change;
    std::string text = fmt::format("{} costs {}",
                                   kind == LossKind::preempted ? "Time without a core"
                                   : kind == LossKind::other
                                       ? "Overhead in the tracer, pauses or the OpenMP runtime"
                                       : capitalized(names_of(kind).title),
                                   duration(loss_s));
    const auto part = std::ranges::find(size.loss->parts, kind, &LossPart::kind);
    if (part == size.loss->parts.end() || part->name.label.empty() || part->loss_s < loss_s / 5)
        return text + ".";
    const bool is_all = part->loss_s > 0.95 * loss_s;
    return fmt::format(
        "{}{} in {}{}: {}.", text, is_all ? "," : fmt::format(", {} of it", duration(part->loss_s)),
        part->name.label, part->name.site.empty() ? "" : " at " + part->name.site, part->why);
}

std::string cause_of(const StudySize &size)
{
    const double lost_s = size.lost.change;
    const std::string guess =
        size.likely_cause ? " The likeliest cause: " + kind_sentence(size, *size.likely_cause) : "";
    if (!size.lost.is_clear)
        return fmt::format("On {} it takes {}, where {} would be ideal. {}{}", size.name,
                           duration(size.runtime_s), duration(size.ideal_s),
                           !size.lost.margin ? "One run a size cannot tell that from noise."
                           : has_grave_loss(size)
                               ? "The repeats are too few or too spread to tell that from noise."
                               : "That is no loss beyond the spread of the repeats.",
                           guess);
    if (lost_s < 0) {
        const bool computes_less = size.computation_scalability > 1 + notable_share_of_run;
        return fmt::format(
            "On {} it takes {} less than the ideal {}.{}", size.name, duration(-lost_s),
            duration(size.ideal_s),
            computes_less
                ? " It computes less in all, as when a rank's data come to fit its caches."
                : "");
    }
    std::string text = fmt::format("On {} it takes {} more than the ideal {}.", size.name,
                                   duration(lost_s), duration(size.ideal_s));
    if (!size.loss)
        return text + " Without MPI calls in each trace, the cause is unknown.";
    if (!size.cause)
        return text + " The repeats do not agree on why." + guess;
    text += " " + kind_sentence(size, *size.cause);
    for (std::size_t number = 0; number < loss_names.size(); ++number)
        if (const Difference &kind = size.loss->by_kind.at(number);
            static_cast<LossKind>(number) != size.cause && kind.is_clear &&
            kind.change > lost_s / 4)
            text += " " + kind_sentence(size, static_cast<LossKind>(number));
    return text;
}

void find_limit(Study &study)
{
    const std::vector<StudySize> &sizes = study.sizes;
    // Of several ways to use as many threads, the best one counts.
    const StudySize *failing = nullptr;
    for (auto first = sizes.begin(); first != sizes.end() && !failing;) {
        const auto end =
            std::ranges::upper_bound(sizes, first->all_threads, {}, &StudySize::all_threads);
        const auto best = std::ranges::max_element(first, end, {}, &StudySize::judged_efficiency);
        if (best->judged_efficiency() >= good_efficiency - 1e-9)
            study.efficient_size = best - sizes.begin();
        else
            failing = &*best;
        first = end;
    }
    const auto figure = [](const StudySize &size) {
        const double value = size.judged_efficiency();
        const double noise = size.speedup_spread ? *size.speedup_spread / size.speedup : 0.02;
        if (size.lacks_cores && value < good_efficiency)
            return percent(value) + ", but it lacked cores";
        return percent(value) + (std::abs(value - good_efficiency) < noise * value
                                     ? ", which noise could put on either side"
                                     : "");
    };
    if (!study.efficient_size) {
        study.limit = fmt::format("It is under 80 % efficient from the smallest size on: {} on {}. "
                                  "'tlog report {}' says why.",
                                  percent(failing->judged_efficiency()), failing->name,
                                  failing->paths.front());
    } else if (*study.efficient_size == 0 && failing) {
        study.limit = fmt::format("It is under 80 % efficient on {} already ({}).", failing->name,
                                  figure(*failing));
    } else {
        const StudySize &last = sizes[*study.efficient_size];
        study.limit = fmt::format(
            "It stays 80 % efficient up to {} ({}){}.", last.name, figure(last),
            failing ? fmt::format(", but not on {} ({})", failing->name, figure(*failing))
                    : ", the largest size that was run");
    }
    const StudySize &fastest = *std::ranges::min_element(sizes, {}, &StudySize::runtime_s);
    if (!study.is_weak && fastest.all_threads < sizes.back().all_threads &&
        runtime_difference(fastest.runtimes_s, sizes.back().runtimes_s).is_clear)
        study.limit +=
            fmt::format(" It is slower on {} than on {}.", sizes.back().name, fastest.name);
}

// Returns the forecast in words, or why there is none.
std::string forecast(Study &study, bool names_threads)
{
    const StudySize &base = study.sizes.front(), &largest = study.sizes.back();
    const bool grows_threads = base.info.ranks == largest.info.ranks;
    if (study.sizes.size() < least_forecast_sizes ||
        largest.all_threads < least_forecast_span * base.all_threads)
        return "None: that needs four sizes, the largest at least four times the smallest.";
    if (std::ranges::any_of(study.sizes, [&](const StudySize &size) {
            return grows_threads ? size.info.ranks != base.info.ranks
                                 : size.info.threads != base.info.threads;
        }))
        return "None: the runs differ in both ranks and threads.";
    if (std::ranges::any_of(study.sizes, &StudySize::lacks_cores))
        return "None: some runs lacked cores.";

    std::vector<Slowdown> runs;
    for (const StudySize &size : study.sizes)
        for (const double time_s : size.runtimes_s)
            runs.push_back({size.ideal_speedup, time_s / size.ideal_s});
    for (const std::uint32_t times : {2, 4}) {
        const double growth = times * largest.ideal_speedup;
        const std::optional<SlowdownRange> range = extrapolate(runs, growth);
        if (!range)
            break;
        Forecast &next = study.forecasts.emplace_back();
        next.ranks = largest.info.ranks * (grows_threads ? 1 : times);
        next.threads = largest.info.threads * (grows_threads ? times : 1);
        next.all_threads = largest.all_threads * times;
        next.name = size_name(next.ranks, next.threads, names_threads);
        const double ideal_s = base.runtime_s / (study.is_weak ? 1 : growth);
        next.runtime_s = {ideal_s * range->low, ideal_s * range->high};
        next.speedup = {growth / range->high, growth / range->low};
        next.efficiency = {base.judged_efficiency() / range->high,
                           base.judged_efficiency() / range->low};
    }
    if (study.forecasts.empty())
        return "None: the run times follow no law closely enough.";
    std::string text;
    for (const Forecast &next : study.forecasts)
        text += fmt::format("On {}: {} to {}, a speed-up of {:.1f} to {:.1f}, {} to {} efficient. ",
                            next.name, duration(next.runtime_s[0]), duration(next.runtime_s[1]),
                            next.speedup[0], next.speedup[1], percent(next.efficiency[0]),
                            percent(next.efficiency[1]));
    return text + "That holds only if nothing new sets in, such as " +
           (largest.info.hosts.size() == 1 ? "a second host." : "a limit of the network.");
}

std::string noise_of(const Study &study)
{
    std::optional<double> widest;
    std::vector<std::string> single;
    for (const StudySize &size : study.sizes)
        if (const std::optional<double> deviation = deviation_of(size.runtimes_s))
            widest = std::max(widest.value_or(0), *deviation / size.runtime_s);
        else
            single.push_back(size.name);
    if (!widest)
        return "Unknown from one run a size. More runs of a size count as its repeats.";
    return fmt::format("The run times of repeats deviate by up to {}{}.", percent(*widest),
                       single.empty() ? "" : "; there is just one run on " + listed(single));
}

// The label or the command if all runs share it, or else the program.
std::string name_of(const std::vector<SizeRuns> &sizes)
{
    RunInfo shared = sizes.front().first().info;
    for (const SizeRuns &size : sizes)
        for (const ScalingRun &run : size.repeats) {
            if (run.info.label != shared.label)
                shared.label.clear();
            if (command_line(run.info) != command_line(shared))
                shared.commands.clear();
        }
    return short_name(shared, "The program");
}

} // namespace

Study study_scaling(std::vector<ScalingRun> runs, bool is_weak)
{
    Study study;
    study.is_weak = is_weak;
    const std::vector<SizeRuns> sizes = group_by_size(std::move(runs), study);
    bool names_threads = false, all_have_calls = true;
    std::vector<const RunInfo *> infos;
    for (const SizeRuns &size : sizes) {
        infos.push_back(&size.first().info);
        names_threads |= size.first().info.threads > 1;
        all_have_calls &= std::ranges::all_of(size.repeats, &ScalingRun::has_calls);
    }
    check_programs(sizes, study);
    study.name = name_of(sizes);
    study.differences = run_differences(infos);
    std::erase_if(study.differences, [](const RunDifference &row) {
        return row.key == "ranks" || row.key == "threads";
    });

    std::vector<Loss> losses =
        all_have_calls ? explain_losses(sizes, is_weak) : std::vector<Loss>();

    for (std::size_t index = 0; index < sizes.size(); ++index) {
        StudySize &size =
            study.sizes.emplace_back(measure_size(sizes.front(), sizes[index], names_threads));
        if (all_have_calls) {
            size.loss = std::move(losses[index]);
            find_cause(size);
        }
        size.lacks_cores = warn_of_cores(sizes[index], size, study);
    }
    warn_of_problem_size(sizes, study);
    warn_of_runs(sizes, study);

    const StudySize &largest = study.sizes.back();
    study.headline =
        is_weak ? fmt::format("{} on {}, and {} on {}: a weak efficiency of {}",
                              duration(largest.runtime_s), largest.name,
                              duration(study.sizes.front().runtime_s), study.sizes.front().name,
                              percent(largest.efficiency))
                : fmt::format("A speed-up of {:.2f} from {} to {}, where {:.6g} would be ideal",
                              largest.speedup, study.sizes.front().name, largest.name,
                              std::round(100 * largest.ideal_speedup) / 100);
    study.cause = cause_of(largest);
    find_limit(study);
    study.outlook = forecast(study, names_threads);
    study.noise = noise_of(study);
    return study;
}

} // namespace tlog
