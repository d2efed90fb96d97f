// Messages too small to reach half of the bandwidth of a measured network.
#include "analysis/findings/detectors.h"
#include "analysis/findings/tables.h"
#include "analysis/model/call_costs.h"
#include "analysis/network/traffic.h"
#include "analysis/wording/wording.h"

#include <fmt/core.h>

namespace tlog
{
namespace
{

using namespace wording;

constexpr double least_share = 0.02;
constexpr std::uint64_t fewest_messages = 100;

struct Sends {
    Tally tally;
    double bytes = 0;
    double modelled_s = 0;
};

using SendTable = PlaceTable<Sends>;

void tally_sends(const Inquiry &inquiry, ThreadId id, SendTable &table)
{
    const Trace &trace = inquiry.trace;
    const NetworkModel &model = *inquiry.network;
    const Thread &thread = trace.threads[id];
    const Windows windows(trace, inquiry.selection, id);
    const std::uint64_t half_peak = model.half_peak_bytes();
    for (OperationId index = thread.first_operation; index < thread.end_operation; index++) {
        const Operation &send = trace.ranks[thread.rank].operations[index];
        // An empty message is a signal, with no data to merge.
        if (send.kind != OperationKind::send || send.bytes == 0 || send.bytes >= half_peak ||
            send.has(operation_start_unknown | operation_cancelled) ||
            !is_modelled(trace, model, thread.rank, send.peer) ||
            !windows.contains(thread.calls.enter[send.start]))
            continue;
        double paid_s = operation_cost(trace, thread.rank, send);
        if (const OperationRef receive = partner_of(send);
            receive && inquiry.selection.has_rank(receive.rank))
            paid_s += operation_cost(trace, receive.rank, operation_of(trace, receive));
        const auto bytes = static_cast<double>(send.bytes);
        const double modelled_s = model.time_s(send.bytes);
        Sends &sends = table[thread.calls.place[send.start]][thread.rank];
        // No more can be saved than was paid.
        sends.tally.add(std::clamp(modelled_s - bytes / model.bandwidth(), 0.0, paid_s), id,
                        {thread.calls.enter[send.start], thread.calls.leave[send.start]});
        sends.bytes += bytes;
        sends.modelled_s += modelled_s;
    }
}

void report(const Inquiry &inquiry, PlaceId place, const std::map<RankId, Sends> &by_rank,
            Findings &findings)
{
    const NetworkModel &model = *inquiry.network;
    Sends all;
    RankId costliest = by_rank.begin()->first;
    for (const auto &[rank, sends] : by_rank) {
        all.tally += sends.tally;
        all.bytes += sends.bytes;
        all.modelled_s += sends.modelled_s;
        if (sends.tally.cost_s > by_rank.at(costliest).tally.cost_s)
            costliest = rank;
    }
    if (all.tally.instances < fewest_messages ||
        !inquiry.matters(all.tally.steady_s(), least_share))
        return;
    Finding finding =
        start_finding(inquiry.trace, FindingKind::latency_bound, costliest, place, all.tally);
    finding.title = "Messages too small for this network";
    finding.text = fmt::format(
        "{} sends {} messages of {} on average, and this network needs {} to reach half of its "
        "bandwidth; their latency costs up to {}.",
        call(inquiry.trace, place), number(all.tally.instances),
        size(all.bytes / static_cast<double>(all.tally.instances)),
        size(static_cast<double>(model.half_peak_bytes())), duration(all.tally.cost_s));
    finding.evidence = {
        fmt::format("By the network file they move at {}/s, of {}/s for large ones.",
                    size(all.bytes / all.modelled_s), size(model.bandwidth()))};
    finding.remedy = "Send fewer and larger messages: merge those to one peer, or exchange a wider "
                     "halo less often.";
    // Both findings would count the same seconds.
    const auto burst = std::find_if(findings.begin(), findings.end(), [&](const Finding &other) {
        return other.kind == FindingKind::small_messages && other.place == place;
    });
    if (burst == findings.end())
        findings.push_back(finding);
    else
        burst->evidence.push_back(fmt::format(
            "They are too small for this network, which needs {} to reach half of its bandwidth.",
            size(static_cast<double>(model.half_peak_bytes()))));
}

} // namespace

void detect_latency_bound(const Inquiry &inquiry, Findings &findings)
{
    if (!inquiry.network)
        return;
    const SendTable table = tabulate<Sends>(
        inquiry.trace, [&](ThreadId id, SendTable &part) { tally_sends(inquiry, id, part); });
    for (const auto &[place, by_rank] : table)
        report(inquiry, place, by_rank, findings);
}

} // namespace tlog
