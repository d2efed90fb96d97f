#include "analysis/overlap/exchange.h"

#include "analysis/model/lookup.h"
#include "analysis/overlap/references.h"
#include "analysis/overlap/sweep.h"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace tlog
{

const char *name_of(ReferenceSource source)
{
    constexpr std::array<const char *, reference_source_count> names{"measured", "trace", "model",
                                                                     "none"};
    return names[static_cast<std::size_t>(source)];
}

namespace
{

// `unseen` is time besides `inside` in which this rank may have paid for the exchange.
void set_bounds(Exchange &exchange, Time unseen)
{
    exchange.hidden_max = exchange.window;
    if (!exchange.has_reference())
        return;
    const auto within_window = [&](Time time) {
        return std::clamp<Time>(time, 0, exchange.window);
    };
    exchange.hidden_max = within_window(exchange.reference - exchange.exposed);
    if (exchange.has_window)
        exchange.hidden = within_window(exchange.reference - exchange.inside - unseen);
}

void set_start(Exchange &exchange, const Trace &trace, const Rank &rank, const Group &group)
{
    const Operation &first = **std::ranges::min_element(group.operations, {}, [&](auto *one) {
        return std::tuple(one->is_message(), arrival_of(trace, rank, *one), one->start);
    });
    exchange.start_place = place_of(trace, start_of(rank, first));
    exchange.has_collective = !first.is_message();
}

} // namespace

// The first pass finds the references, and keeps only what needs a look at the peers.
void for_each_exchange(const Trace &trace, ThreadId thread,
                       const std::function<void(const Exchange &)> &visit,
                       const NetworkModel *network)
{
    Column<Time> begins;
    Column<Time> first_readies;
    const References references(trace, thread, network,
                                [&](std::uint64_t, const Group &, const Span &span) {
                                    begins.push_back(span.all_ready.begin);
                                    first_readies.push_back(span.first_ready);
                                });
    if (begins.empty())
        return;

    const Thread &own_thread = trace.threads[thread];
    Sweep sweep(trace, thread, begins);
    std::size_t index = 0;
    CallTimes times(trace, thread);
    for (Groups groups(trace, thread); groups.next();) {
        const Group &group = *groups;
        Span span = own_span(trace, own_thread, group);
        span.first_ready = first_readies[index];
        span.all_ready.begin = begins[index++];
        const SpanTime in_span = sweep.close(span.all_ready);
        const OwnTime own = times.of(group, span);
        const Reference reference = references.find(signature_of(trace, own_thread.rank, group),
                                                    own_thread.calls.place[group.last_ending_call]);
        Exchange exchange;
        exchange.start = span.start;
        exchange.span = span.all_ready;
        exchange.window = std::llround(in_span.window);
        exchange.inside = own.before_span + in_span.inside;
        exchange.exposed = own.before_span + std::min(own.in_span, in_span.inside);
        exchange.reference = reference.time;
        exchange.source = reference.source;
        exchange.run_outcome = reference.outcome;
        exchange.call = group.last_ending_call;
        set_start(exchange, trace, trace.ranks[own_thread.rank], group);
        exchange.operations = static_cast<std::uint32_t>(group.operations.size());
        for (const Operation *operation : group.operations)
            exchange.bytes += operation->bytes;
        const Time cost = exchange.has_reference() ? exchange.reference : exchange.exposed;
        exchange.has_window = in_span.outside > least_window(cost) + group.between_ending_calls;
        exchange.back_to_back = !exchange.has_window && times.is_back_to_back(group, span, cost);
        set_bounds(exchange, own.early + in_span.paused);
        visit(exchange);
    }
}

} // namespace tlog
