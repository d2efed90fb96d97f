// An account's loss is its time less the base's ideal share. So the losses add up, as the accounts
// do.
#include "analysis/scaling/loss.h"

#include "analysis/scaling/accounts.h"
#include "analysis/wording/wording.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace tlog
{
namespace
{

constexpr double least_share = 0.005; // of the run time, for a part to be named
constexpr double clear_errors = 3;    // of sampling
constexpr double least_samples = 10;  // to tell that just one rank or thread runs a function
constexpr double alone_share = 0.1;   // the others do at most this much of what runs alone

// The mean over the repeats of a figure of one item, which a run may lack.
template <class Item, class Figure>
Repeats each_of(const SizeRuns &size, std::map<std::string, Item> ScalingRun::*items,
                const std::string &key, Figure figure)
{
    return size.each([&](const ScalingRun &run) {
        const auto found = (run.*items).find(key);
        return found == (run.*items).end() ? 0 : std::invoke(figure, found->second);
    });
}

Repeats scaled(Repeats values, double factor)
{
    for (double &value : values)
        value *= factor;
    return values;
}

// Whether both sizes cut their computing into the same stretches. One rank often skips calls, and
// a branch on the rank gives a call to another share of the ranks at each size.
bool have_like_stretches(const ScalingRun &one, const ScalingRun &other)
{
    const auto lies_within = [](const ScalingRun &run, const ScalingRun &others) {
        constexpr double negligible_share = 0.03;
        double unlike_s = 0;
        for (const auto &[key, path] : run.paths) {
            const auto found = others.paths.find(key);
            const double share = found == others.paths.end() ? 0 : found->second.share_of_ranks;
            if (share < path.share_of_ranks)
                unlike_s += path.before_s * (1 - share / path.share_of_ranks);
        }
        return unlike_s <= negligible_share * run.runtime_s;
    };
    return lies_within(one, other) && lies_within(other, one);
}

// How long a rank other than the busiest works on a piece, or in its stead.
double runner_up_s(const Load &load, double ranks)
{
    return std::max(load.second_most_s,
                    ranks > 1 ? load.other_branches_s * ranks / (ranks - 1) : 0);
}

class Explainer
{
public:
    Explainer(const std::vector<SizeRuns> &sizes, bool is_weak);
    Loss explain(std::size_t index) const;

private:
    using Totals = std::map<std::pair<Book, std::string>, Repeats>;

    // Whether a piece of work is serial, in its computing and in the waiting for it.
    struct Seriality {
        bool of_computing = false;
        bool of_waiting = false;
        std::string why{};
    };

    Load load_at(const SizeRuns &size, const std::string &key) const;
    const SizeRuns *other_size(const SizeRuns &size, std::uint32_t above_ranks) const;
    Seriality seriality_of(const SizeRuns &size, const std::string &key) const;
    bool is_sampled_well(const SizeRuns &size, const std::string &key, double loss_s) const;
    std::string why_of(const SizeRuns &size, LossKind kind, const std::string &key,
                       double loss_s) const;
    std::vector<PathLoss> paths_of(const SizeRuns &size) const;
    double ideal_runtime_s(const SizeRuns &size) const
    {
        return size.ideal_factor * mean_of(base_.each(&ScalingRun::runtime_s));
    }

    // As the runs of this size name it, or else the base's.
    template <class Item>
    CodeName name_of(const SizeRuns &size, std::map<std::string, Item> ScalingRun::*items,
                     const std::string &key) const
    {
        for (const SizeRuns *runs : {&size, &base_})
            for (const ScalingRun &run : runs->repeats)
                if (const auto found = (run.*items).find(key); found != (run.*items).end())
                    return found->second.name;
        return {};
    }

    const std::vector<SizeRuns> &sizes_;
    const SizeRuns &base_;
    bool is_weak_;
    AccountingMethod method_;
    std::vector<Totals> totals_; // by size
};

Explainer::Explainer(const std::vector<SizeRuns> &sizes, bool is_weak)
    : sizes_(sizes), base_(sizes.front()), is_weak_(is_weak), method_(method_for(sizes))
{
    for (const SizeRuns &size : sizes) {
        Totals &totals = totals_.emplace_back();
        for (std::size_t repeat = 0; repeat < size.repeats.size(); ++repeat)
            for (const auto &[account, time_s] : accounts_of(size.repeats[repeat], method_))
                if (time_s != 0)
                    totals.try_emplace(account, size.repeats.size()).first->second[repeat] = time_s;
    }
}

Load Explainer::load_at(const SizeRuns &size, const std::string &key) const
{
    const auto count = static_cast<double>(size.repeats.size());
    Load mean;
    bool is_first = true;
    for (const ScalingRun &run : size.repeats) {
        const auto found = (run.*method_.work).find(key);
        if (found == (run.*method_.work).end())
            continue;
        const Load &load = found->second.load;
        for (const auto figure : {&Load::mean_s, &Load::rank_s, &Load::most_s, &Load::second_most_s,
                                  &Load::other_branches_s})
            mean.*figure += load.*figure / count;
        mean.busiest = is_first || mean.busiest == load.busiest ? load.busiest : no_rank;
        is_first = false;
    }
    return mean;
}

// The size nearest to this one that has another number of ranks, and more than `above_ranks`.
const SizeRuns *Explainer::other_size(const SizeRuns &size, std::uint32_t above_ranks) const
{
    const SizeRuns *nearest = nullptr;
    for (const SizeRuns &other : sizes_)
        if (other.first().info.ranks > above_ranks &&
            other.first().info.ranks != size.first().info.ranks &&
            other.first().all_threads != size.first().all_threads && (!nearest || &other < &size))
            nearest = &other;
    return nearest;
}

Explainer::Seriality Explainer::seriality_of(const SizeRuns &size, const std::string &key) const
{
    const ScalingRun &run = size.first(), &base = base_.first();
    const Load load = load_at(size, key), base_load = load_at(base_, key);
    const double sample_s = method_.sample_s(run);
    if (load.most_s <= least_samples * sample_s / static_cast<double>(size.repeats.size()))
        return {};
    const std::string rank =
        load.busiest == no_rank ? "one rank" : fmt::format("rank {}", std::int32_t{load.busiest});
    if (run.info.ranks > 1 && runner_up_s(load, run.info.ranks) <= alone_share * load.most_s)
        return {true, true, fmt::format("only {} runs it", rank)};
    if (run.info.threads > base.info.threads &&
        load.mean_s * run.info.threads <= (1 + alone_share) * load.rank_s)
        return {true, true, "only one thread of a rank runs it"};

    // Amdahl's law: the time is a constant plus a part that is shared out.
    const auto constant_s = [&](const SizeRuns &at) {
        return (load_at(at, key).rank_s - at.ideal_factor * base_load.rank_s) /
               (1 - at.ideal_factor);
    };
    const auto is_near = [](double value, double to) { return std::abs(value - to) < 0.15 * to; };
    if (!is_weak_ && size.ideal_factor < 1 && load.rank_s > 0.75 * load.most_s) {
        if (is_near(constant_s(size), base_load.rank_s))
            return {true, true, "it does not get shorter, as if each rank repeats it"};
        if (const SizeRuns *other = other_size(size, base.info.ranks);
            other && other->ideal_factor < 1 && constant_s(size) < base_load.rank_s &&
            is_near(constant_s(size), constant_s(*other)))
            return {true, false,
                    fmt::format("{} of it do not get shorter, as if each rank repeats them",
                                wording::duration(constant_s(size)))};
    }

    // One rank's extra work is serial if it stays as the ranks grow. Imbalance would shrink.
    const auto alone_s = [&](const SizeRuns &at) {
        const Load there = load_at(at, key);
        return clear_excess(there.most_s, runner_up_s(there, at.first().info.ranks), 2, sample_s);
    };
    const SizeRuns *other = other_size(size, 1);
    if (!other || alone_s(*other) <= 0 ||
        alone_s(size) <= std::max(0.0, 0.7 * (load.most_s - load.all_branches_s())))
        return {};
    const double growth =
        std::log(alone_s(size) / size.ideal_factor / (alone_s(*other) / other->ideal_factor)) /
        std::log(static_cast<double>(run.all_threads) / other->first().all_threads);
    if (growth < 0.75)
        return {};
    return {false, true,
            fmt::format("{} works alone for {} of it, and more ranks do not shorten that", rank,
                        wording::duration(alone_s(size)))};
}

// A count of n samples has a variance of about n.
bool Explainer::is_sampled_well(const SizeRuns &size, const std::string &key, double loss_s) const
{
    const auto variance_at = [&](const SizeRuns &at) {
        return std::abs(load_at(at, key).mean_s) * method_.sample_s(at.first()) /
               at.first().all_threads / static_cast<double>(at.repeats.size());
    };
    return std::abs(loss_s) >
           clear_errors * std::sqrt(variance_at(size) +
                                    size.ideal_factor * size.ideal_factor * variance_at(base_));
}

std::string Explainer::why_of(const SizeRuns &size, LossKind kind, const std::string &key,
                              double loss_s) const
{
    using namespace wording;
    if (kind == LossKind::serial)
        return seriality_of(size, key).why;
    if (kind == LossKind::imbalance) {
        const Load load = load_at(size, key);
        const double excess_s = load.most_s - load.all_branches_s();
        if (load.rank_s - load.mean_s > std::max(0.0, excess_s))
            return fmt::format("a rank's busiest thread spends {} there, and the mean one {}",
                               duration(load.rank_s), duration(load.mean_s));
        if (excess_s < loss_s / 3)
            return "the ranks' totals there are near even, but the slowest rank changes, or they "
                   "work in turn";
        return fmt::format("{} spends {} there, and the mean one {}{}",
                           load.busiest == no_rank
                               ? "the busiest rank"
                               : fmt::format("rank {}", std::int32_t{load.busiest}),
                           duration(load.most_s), duration(load.all_branches_s()),
                           load.other_branches_s > 0 ? " there or in other branches" : "");
    }
    if (kind == LossKind::computing)
        return fmt::format("it takes {}, where {} would be ideal",
                           duration(load_at(size, key).mean_s),
                           duration(size.ideal_factor * load_at(base_, key).mean_s));
    const auto traffic_at = [&](const SizeRuns &at) {
        const double calls = mean_of(each_of(at, &ScalingRun::paths, key, &PathCost::calls));
        const double bytes = mean_of(each_of(at, &ScalingRun::paths, key, &PathCost::bytes));
        if (calls <= 0)
            return std::string("none");
        return counted(static_cast<std::uint64_t>(std::max(1.0, std::round(calls))), "call") +
               (bytes > 0 ? " of " + wording::size(bytes / calls) : "");
    };
    const std::string now = traffic_at(size), before = traffic_at(base_);
    return now == before ? now + " a rank, as in the base"
                         : fmt::format("{} a rank, against {} in the base", now, before);
}

std::vector<PathLoss> Explainer::paths_of(const SizeRuns &size) const
{
    const bool knows_before = have_like_stretches(base_.first(), size.first());
    std::map<std::string_view, PathLoss> by_key;
    for (const SizeRuns *runs : {&size, &base_})
        for (const ScalingRun &run : runs->repeats)
            for (const auto &[key, path] : run.paths) {
                const auto [entry, is_new] = by_key.try_emplace(key);
                if (!is_new)
                    continue;
                const auto loss_in = [&, &at = key](auto figure) {
                    return difference_of(
                        scaled(each_of(base_, &ScalingRun::paths, at, figure), size.ideal_factor),
                        each_of(size, &ScalingRun::paths, at, figure), ideal_runtime_s(size),
                        row_confidence);
                };
                const auto inside_s = [](const PathCost &cost) { return cost.mpi_s + cost.io_s; };
                const Difference inside = loss_in(inside_s), before = loss_in(&PathCost::before_s);
                PathLoss &loss = entry->second;
                loss.name = path.name;
                loss.base_s = mean_of(each_of(base_, &ScalingRun::paths, key, inside_s));
                loss.time_s = mean_of(each_of(size, &ScalingRun::paths, key, inside_s));
                if (knows_before)
                    loss.before_loss_s = before.change;
                loss.mpi_loss_s = inside.change;
                if (method_.knows_waiting)
                    loss.wait_loss_s = loss_in(&PathCost::wait_s).change;
                if (inside.margin)
                    loss.is_clear = inside.is_clear || (knows_before && before.is_clear);
            }
    std::vector<PathLoss> paths;
    for (auto &[key, loss] : by_key)
        if (loss.base_s > 0 || loss.time_s > 0 || loss.loss_s() != 0)
            paths.push_back(std::move(loss));
    std::ranges::stable_sort(paths, std::greater(), &PathLoss::loss_s);
    return paths;
}

Loss Explainer::explain(std::size_t index) const
{
    const SizeRuns &size = sizes_[index];
    struct Sides {
        Repeats ideal_s;
        Repeats actual_s;
        bool is_computing = true; // so it rests on samples alone
    };
    const Sides blank = {Repeats(base_.repeats.size()), Repeats(size.repeats.size())};
    std::vector<Sides> kinds(loss_names.size(), blank);
    std::map<std::pair<LossKind, std::string>, Sides> parts;
    const bool knows_computing =
        method_.work == &ScalingRun::functions || have_like_stretches(base_.first(), size.first());
    for (const bool is_base : {true, false})
        for (const auto &[account, times_s] : totals_[is_base ? 0 : index]) {
            const Book book = account.first;
            const std::string key =
                book == Book::computing && !knows_computing ? "" : account.second;
            constexpr std::array kind_of_book = {LossKind::computing,     LossKind::imbalance,
                                                 LossKind::communication, LossKind::io,
                                                 LossKind::preempted,     LossKind::other};
            LossKind kind = kind_of_book.at(static_cast<std::size_t>(book));
            if ((book == Book::computing && seriality_of(size, key).of_computing) ||
                (book == Book::uneven && seriality_of(size, key).of_waiting))
                kind = LossKind::serial;
            for (Sides *sides : {&kinds[static_cast<std::size_t>(kind)],
                                 &parts.try_emplace({kind, key}, blank).first->second}) {
                sides->is_computing &= book == Book::computing;
                for (std::size_t repeat = 0; repeat < times_s.size(); ++repeat)
                    (is_base ? sides->ideal_s : sides->actual_s)[repeat] +=
                        (is_base ? size.ideal_factor : 1) * times_s[repeat];
            }
        }

    Loss loss;
    const double least_s = least_share * mean_of(size.each(&ScalingRun::runtime_s));
    for (std::size_t number = 0; number < kinds.size(); ++number) {
        const auto kind = static_cast<LossKind>(number);
        loss.by_kind.at(number) =
            difference_of(kinds[number].ideal_s, kinds[number].actual_s, ideal_runtime_s(size));
        const auto first = static_cast<std::ptrdiff_t>(loss.parts.size());
        double rest_s = loss.by_kind.at(number).change;
        for (const auto &[part, sides] : parts) {
            const std::string &key = part.second;
            if (part.first != kind || key.empty())
                continue;
            const Difference found =
                difference_of(sides.ideal_s, sides.actual_s, ideal_runtime_s(size));
            // What each pair of runs would name by itself is named for them all.
            if ((!found.is_clear && found.gap < least_s) || std::abs(found.change) < least_s ||
                (sides.is_computing && !is_sampled_well(size, key, found.change)))
                continue;
            const bool is_call = kind == LossKind::communication || kind == LossKind::io;
            loss.parts.push_back({kind,
                                  is_call ? name_of(size, &ScalingRun::paths, key)
                                          : name_of(size, method_.work, key),
                                  found.change, why_of(size, kind, key, found.change)});
            rest_s -= found.change;
        }
        std::ranges::stable_sort(loss.parts.begin() + first, loss.parts.end(), std::greater(),
                                 &LossPart::loss_s);
        if (std::abs(rest_s) > 1e-12)
            loss.parts.push_back({kind, {}, rest_s, ""});
    }
    const auto largest_in = [&](std::size_t repeat) {
        return std::ranges::max_element(kinds, {}, [&](const Sides &kind) {
            return kind.actual_s[repeat] - mean_of(kind.ideal_s);
        });
    };
    for (std::size_t repeat = 1; repeat < size.repeats.size(); ++repeat)
        loss.repeats_agree &= largest_in(repeat) == largest_in(0);
    loss.paths = paths_of(size);
    return loss;
}

} // namespace

Repeats SizeRuns::each(const std::function<double(const ScalingRun &)> &figure) const
{
    Repeats values(repeats.size());
    std::ranges::transform(repeats, values.begin(), figure);
    return values;
}

double SizeRuns::compute_s() const
{
    return mean_of(each([](const ScalingRun &run) { return run.time[State::computing]; }));
}

std::vector<Loss> explain_losses(const std::vector<SizeRuns> &sizes, bool is_weak)
{
    const Explainer explainer(sizes, is_weak);
    std::vector<Loss> losses(1);
    for (std::size_t index = 1; index < sizes.size(); ++index)
        losses.push_back(explainer.explain(index));
    return losses;
}

} // namespace tlog
