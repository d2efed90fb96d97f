// Threads that idle: for the others of their team, during serial code, or during transfers.
#include "analysis/findings/detectors.h"
#include "analysis/measure/cores.h"
#include "analysis/wording/wording.h"

#include <fmt/core.h>

#include <algorithm>

namespace tlog
{
namespace
{

using namespace wording;

constexpr double uneven_share = 0.1;
constexpr double serial_share = 0.2;
constexpr double transfer_share = 0.1;
// Below this, waking the threads takes a notable part of a region.
constexpr double short_region_s = 200e-6;

// These costs are summed over all threads, so Inquiry::dilution does not apply.
bool matters(const Inquiry &inquiry, double cost_s, double share)
{
    return inquiry.matters(cost_s / inquiry.dilution, share, shortest_wait_s);
}

Finding start(const Trace &trace, FindingKind kind, RankId rank, double cost_s,
              const ThreadInstance &worst)
{
    return start_finding(trace, kind, rank, none, {1, cost_s, 0, worst.thread, worst.interval});
}

Finding thread_imbalance(const Trace &trace, const ParallelRow &row)
{
    const std::string &name = trace.functions[row.function].name;
    Finding finding = start(trace, FindingKind::thread_imbalance, row.most_uneven,
                            row.imbalance_cost_s, row.worst);
    if (const std::size_t at = name.find(" @"); at != std::string::npos)
        finding.site = name.substr(at + 2);
    // The evidence tells of a region that runs so seldom.
    if (row.visits > 2 * row.ranks)
        finding.peaks = row.peaks;
    finding.title = "Threads wait for the others of their team";
    finding.text = fmt::format("In {}, some threads idle while others still compute, which costs "
                               "{}; most of all on rank {}.",
                               name, duration(finding.cost_s), row.most_uneven);
    const double each_s = row.use.time_s * row.ranks / static_cast<double>(row.visits);
    const std::uint64_t runs = (row.visits + row.ranks / 2) / row.ranks;
    finding.evidence = {fmt::format(
        "Its {} idle so for {} of its time. A rank runs it {}, for {}{}.",
        counted(row.threads, "thread"), percent(row.use.imbalance_s / row.use.time_s),
        runs == 1 ? "once" : counted(runs, "time"), duration(each_s), runs == 1 ? "" : " each")};
    finding.remedy = each_s < short_region_s
                         ? "The region is so short that waking its threads counts. Merge it with "
                           "its neighbours, or set OMP_WAIT_POLICY=active."
                         : "Even out the work, for instance with schedule(dynamic), and move work "
                           "out of single, master and critical sections.";
    return finding;
}

// Regions that are each too small to count may add up.
void find_uneven_regions(const Inquiry &inquiry, Findings &findings)
{
    const ParallelRow *worst = nullptr;
    std::uint64_t others = 0;
    double others_s = 0;
    for (const ParallelRow &row : inquiry.figures.threads.regions) {
        if (matters(inquiry, row.imbalance_cost_s, uneven_share)) {
            findings.push_back(thread_imbalance(inquiry.trace, row));
        } else if (row.use.imbalance_s > uneven_share * row.use.time_s) {
            ++others;
            others_s += row.imbalance_cost_s;
            if (!worst || row.imbalance_cost_s > worst->imbalance_cost_s)
                worst = &row;
        }
    }
    if (!worst || !matters(inquiry, others_s, uneven_share))
        return;
    Finding &finding = findings.emplace_back(thread_imbalance(inquiry.trace, *worst));
    finding.cost_s = others_s;
    finding.text = fmt::format(
        "In {}, some threads idle while others still compute, which costs {} in all. The worst is "
        "{}, with {}; most of all on rank {}.",
        counted(others, "parallel region"), duration(others_s),
        inquiry.trace.functions[worst->function].name, duration(worst->imbalance_cost_s),
        worst->most_uneven);
}

bool has_workers(const Trace &trace, const Rank &rank)
{
    const auto first = trace.threads.begin() + rank.first_thread;
    return std::any_of(first, first + rank.thread_count,
                       [](const Thread &thread) { return thread.worker; });
}

struct IdleLoss {
    double cost_s = 0;
    double most_s = 0;
    const RankThreads *most = nullptr;
};

template <class Part>
IdleLoss sum_over_ranks(const Inquiry &inquiry, Part part_s)
{
    IdleLoss loss;
    for (const RankThreads &row : inquiry.figures.threads.ranks) {
        const Rank &rank = inquiry.trace.ranks[row.rank];
        const double cost_s =
            has_workers(inquiry.trace, rank) ? part_s(row.use, rank.working_threads) : 0;
        loss.cost_s += cost_s;
        if (cost_s > loss.most_s) {
            loss.most_s = cost_s;
            loss.most = &row;
        }
    }
    return loss;
}

Finding serial_code(const Inquiry &inquiry, const IdleLoss &loss)
{
    Finding finding = start(inquiry.trace, FindingKind::idle_threads, loss.most->rank, loss.cost_s,
                            inquiry.figures.threads.longest_serial);
    finding.title = "Threads idle outside parallel regions";
    finding.text = fmt::format("Threads have no part in a team while their rank computes, which "
                               "costs {}; most of all on rank {}.",
                               duration(loss.cost_s), finding.rank);
    finding.evidence = {fmt::format("The threads of rank {} idle so for {} of its time.",
                                    finding.rank, percent(loss.most_s / loss.most->use.time_s))};
    finding.remedy =
        "Make serial code parallel and give each region all threads, or run more ranks "
        "with fewer threads each.";
    return finding;
}

Finding serial_transfer(const Inquiry &inquiry, const IdleLoss &loss)
{
    const ThreadUse &use = loss.most->use;
    Finding finding = start(inquiry.trace, FindingKind::idle_threads, loss.most->rank, loss.cost_s,
                            inquiry.figures.threads.longest_in_mpi);
    finding.title = "Threads idle while one communicates";
    finding.text = fmt::format("While one thread is in a transfer, the others of its rank idle. "
                               "Their computing could hide {} more; most of all on rank {}.",
                               duration(loss.cost_s), finding.rank);
    finding.evidence = {fmt::format(
        "Rank {} has C = {} of computing and T = {} of transfer on N = {}, and hides {}. A full "
        "pipeline would take {} for both.",
        finding.rank, duration(use.compute_s), duration(use.transfer_s),
        counted(inquiry.trace.ranks[finding.rank].working_threads, "thread"),
        use.hidden_s > 0 ? duration(use.hidden_s) : "nothing", duration(use.estimate_s))};
    finding.remedy = "Let one thread communicate inside the parallel region, while the others work "
                     "on data that is not in transit under schedule(dynamic).";
    return finding;
}

} // namespace

void detect_idle_threads(const Inquiry &inquiry, Findings &findings)
{
    const Trace &trace = inquiry.trace;
    if (inquiry.dilution > 1.05)
        for (Finding &finding : findings)
            if (!is_hang(finding.kind))
                finding.evidence.push_back(
                    fmt::format("Its cost is a mean over all threads; those that call MPI lose "
                                "{:.3g} times as much.",
                                inquiry.dilution));

    const std::size_t first = findings.size();
    find_uneven_regions(inquiry, findings);
    const IdleLoss serial =
        sum_over_ranks(inquiry, [](const ThreadUse &use, double) { return use.serial_s; });
    if (matters(inquiry, serial.cost_s, serial_share))
        findings.push_back(serial_code(inquiry, serial));
    // No more can be hidden than there is work, or than there are threads without any.
    const IdleLoss transfer = sum_over_ranks(inquiry, [](const ThreadUse &use, double threads) {
        const double most_s = std::min(use.transfer_s * (threads - 1) / threads, use.compute_s);
        return std::clamp(most_s - use.hidden_s, 0.0, use.idle_in_mpi_s);
    });
    if (matters(inquiry, transfer.cost_s, transfer_share))
        findings.push_back(serial_transfer(inquiry, transfer));

    if (first < findings.size() && find_crowded_host(trace))
        for (std::size_t index = first; index < findings.size(); ++index)
            findings[index].evidence.push_back(describe_cores(trace));
}

} // namespace tlog
