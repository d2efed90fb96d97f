#include "analysis/compare/functions.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace tlog
{
namespace
{

constexpr double clear_errors = 3;
// Of the longer run time. The machine's noise alone changes a function by less.
constexpr double least_share = 0.005;

void add(FunctionProfile &sum, const FunctionProfile &function)
{
    sum.self_s += function.self_s;
    sum.total_s += function.total_s;
    sum.caused_wait_s += function.caused_wait_s;
    sum.self_repeats_s = function.self_repeats_s;
    sum.caused_repeats_s = function.caused_repeats_s;
}

// A single run lists none, and neither do repeats that lack the function.
Repeats each_of(const Profile &run, const Repeats &listed, double mean_s)
{
    return listed.empty() ? Repeats(run.runs().size(), mean_s) : listed;
}

} // namespace

std::vector<FunctionChange> compare_functions(const Profile &a, const Profile &b)
{
    if (a.code_source != b.code_source)
        return {};
    // The module is no part of the key, since the changed program often has another file name.
    std::map<std::string, FunctionChange> by_name;
    for (const auto &[run, side] : {std::pair(&b, &FunctionChange::b), {&a, &FunctionChange::a}})
        for (const FunctionProfile &function : run->functions) {
            const FunctionProfile blank = {function.name, function.label, function.module};
            add(by_name.try_emplace(function.name, FunctionChange{blank, blank}).first->second.*
                    side,
                function);
        }

    std::vector<FunctionChange> changes;
    const double least_s = least_share * std::max(a.runtime_s, b.runtime_s);
    const bool knows_waiting = both_know_waiting(a, b);
    // A count of n samples has a variance of about n.
    const auto error_of = [&](double a_s, double b_s) {
        return std::sqrt(a_s * a.sample_s + b_s * b.sample_s);
    };
    for (auto &[name, change] : by_name) {
        const auto differs = [&, &in_a = change.a, &in_b = change.b](auto mean, auto repeats) {
            const double a_s = in_a.*mean, b_s = in_b.*mean;
            return std::abs(b_s - a_s) > std::max(least_s, clear_errors * error_of(a_s, b_s)) &&
                   difference_of(each_of(a, in_a.*repeats, a_s), each_of(b, in_b.*repeats, b_s),
                                 a.runtime_s, row_confidence)
                       .is_clear;
        };
        change.error_s = error_of(change.a.self_s, change.b.self_s);
        change.is_clear = differs(&FunctionProfile::self_s, &FunctionProfile::self_repeats_s) ||
                          (knows_waiting && differs(&FunctionProfile::caused_wait_s,
                                                    &FunctionProfile::caused_repeats_s));
        changes.push_back(std::move(change));
    }
    std::ranges::stable_sort(changes, std::greater(), [&](const FunctionChange &change) {
        const double caused_s = knows_waiting ? change.b.caused_wait_s - change.a.caused_wait_s : 0;
        return std::pair(change.is_clear,
                         std::abs(change.b.self_s - change.a.self_s) + std::abs(caused_s));
    });
    return changes;
}

} // namespace tlog
