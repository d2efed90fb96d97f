#include "analysis/scaling/accounts.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tlog
{
namespace
{

// The time that is neither computing nor overhead, by what it is spent on.
struct Budgets {
    double ranks_uneven_s = 0;
    double threads_uneven_s = 0;
    double communication_s = 0;
    double io_s = 0;
    double preempted_s = 0;
};

Budgets budgets_of(const ScalingRun &run, const AccountingMethod &method)
{
    const Delays delays = method.knows_waiting ? *run.delays : Delays{0, 0, run.idle_beside_mpi_s};
    const CoreUse use = run.core_use.value_or(CoreUse());
    // Threads that idle while another is in MPI share its fate.
    const double mpi_s = run.time.mpi();
    const double with_idle = mpi_s > 0 ? 1 + delays.idle_in_mpi_s / mpi_s : 1;
    Budgets budgets;
    budgets.io_s = with_idle * run.time[State::io];
    budgets.threads_uneven_s = run.time[State::idle] - delays.idle_in_mpi_s - delays.all_idle_s;
    const double in_calls_s = with_idle * (mpi_s - run.time[State::io]);

    // Where no wait tells its cause, the ranks' totals do: none can end before the busiest.
    const double untold_s = run.finished_early_s + (method.knows_waiting ? 0 : in_calls_s);
    const double uneven_s = std::min(untold_s, run.uneven_running_s);
    budgets.ranks_uneven_s = with_idle * delays.for_computing_s + uneven_s;
    const double for_core_s = with_idle * delays.for_core_s +
                              std::clamp(run.uneven_s - uneven_s, 0.0, untold_s - uneven_s);
    const double rest_s = in_calls_s + run.finished_early_s - budgets.ranks_uneven_s - for_core_s;
    const double lost_share = mpi_s > 0 ? std::min(1.0, use.preempted_in_mpi_s / mpi_s) : 0;
    budgets.communication_s = rest_s * (1 - lost_share);
    budgets.preempted_s = use.preempted_s + for_core_s + rest_s * lost_share;
    return budgets;
}

// Meets the claims as far as the budget reaches, and returns what is left of it.
template <class Item, class Claim>
double share_out(double budget_s, const std::map<std::string, Item> &items, Book book,
                 Accounts &accounts, Claim claim_of)
{
    std::vector<double> claims_s;
    claims_s.reserve(items.size());
    for (const auto &[key, item] : items)
        claims_s.push_back(std::max(0.0, claim_of(item, accounts[{book, key}])));
    const double claimed_s = std::accumulate(claims_s.begin(), claims_s.end(), 0.0);
    const double given_s = std::clamp(budget_s, 0.0, claimed_s);
    for (auto claim = claims_s.begin(); const auto &[key, item] : items)
        accounts[{book, key}] += given_s > 0 ? *claim++ * given_s / claimed_s : 0;
    return budget_s - given_s;
}

} // namespace

AccountingMethod method_for(const std::vector<SizeRuns> &sizes)
{
    AccountingMethod method;
    double named_s = 0, compute_s = 0;
    bool has_threads = false, is_one_source = true;
    for (const SizeRuns &size : sizes)
        for (const ScalingRun &run : size.repeats) {
            method.knows_waiting &= run.delays.has_value();
            is_one_source &= run.code_source == sizes.front().first().code_source &&
                             run.code_source != CodeSource::nothing;
            has_threads |= run.info.threads > 1;
            named_s += run.named_s;
            compute_s += run.time[State::computing] - run.core_use.value_or(CoreUse()).preempted_s;
        }
    if (!is_one_source || (named_s < compute_s / 2 && !has_threads))
        method.work = &ScalingRun::stretches;
    return method;
}

double clear_excess(double most_s, double mean_s, double count, double sample_s)
{
    const double errors = 1.5 + std::sqrt(2 * std::log(std::max(1.0, count)));
    return most_s - mean_s > errors * std::sqrt(std::abs(mean_s) * sample_s) ? most_s - mean_s : 0;
}

Accounts accounts_of(const ScalingRun &run, const AccountingMethod &method)
{
    const std::map<std::string, CodeLoad> &works = run.*method.work;
    const double sample_s = method.sample_s(run);
    const Budgets budgets = budgets_of(run, method);
    Accounts accounts;
    for (const auto &[key, work] : works)
        accounts[{Book::computing, key}] = work.load.mean_s;

    double left_s = budgets.ranks_uneven_s;
    if (method.knows_waiting)
        left_s = share_out(left_s, works, Book::uneven, accounts,
                           [](const CodeLoad &work, double) { return work.load.caused_s; });
    left_s =
        share_out(left_s, works, Book::uneven, accounts, [&](const CodeLoad &work, double has_s) {
            return clear_excess(work.load.most_s, work.load.all_branches_s(), run.info.ranks,
                                sample_s) -
                   has_s;
        });
    left_s += share_out(
        budgets.threads_uneven_s, works, Book::uneven, accounts, [&](const CodeLoad &work, double) {
            return clear_excess(work.load.rank_s, work.load.mean_s, run.info.threads, sample_s);
        });
    accounts[{Book::uneven, ""}] = left_s;

    // Transfer comes first. The rest is waiting for another rank's transfer.
    left_s = share_out(budgets.communication_s, run.paths, Book::communication, accounts,
                       [&](const PathCost &path, double) {
                           return method.knows_waiting ? path.mpi_s - path.wait_s : path.least_s;
                       });
    left_s = share_out(left_s, run.paths, Book::communication, accounts,
                       [](const PathCost &path, double has_s) { return path.mpi_s - has_s; });
    accounts[{Book::communication, ""}] = left_s;
    left_s = share_out(budgets.io_s, run.paths, Book::io, accounts,
                       [](const PathCost &path, double) { return path.io_s; });
    accounts[{Book::io, ""}] = left_s;
    accounts[{Book::preempted, ""}] = budgets.preempted_s;

    left_s = run.runtime_s;
    for (const auto &[account, time_s] : accounts)
        left_s -= time_s;
    accounts[{Book::other, ""}] = left_s;
    return accounts;
}

} // namespace tlog
