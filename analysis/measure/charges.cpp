#include "analysis/measure/charges.h"

namespace tlog
{
namespace
{

template <class Entry>
void merge_sorted(std::vector<Entry> &sum, const std::vector<Entry> &more)
{
    if (more.empty())
        return;
    std::vector<Entry> both;
    both.reserve(sum.size() + more.size());
    auto own = sum.begin();
    for (const Entry &entry : more) {
        for (; own != sum.end() && own->key() < entry.key(); ++own)
            both.push_back(*own);
        if (own != sum.end() && own->key() == entry.key())
            both.emplace_back(*own++).merge(entry);
        else
            both.push_back(entry);
    }
    both.insert(both.end(), own, sum.end());
    sum = std::move(both);
}

} // namespace

// Of equal ones, the earliest counts, and then that of the lowest thread.
void Charges::OfCause::offer_worst(double cost_s, Time end, ThreadId thread, Interval stretch,
                                   CallRef waiter)
{
    if (cost_s < cause.worst_s ||
        (cost_s == cause.worst_s &&
         std::pair(end, waiter.thread) >= std::pair(worst_end, cause.worst_waiter.thread)))
        return;
    cause.worst_s = cost_s;
    cause.worst_thread = thread;
    cause.worst_stretch = stretch;
    cause.worst_waiter = waiter;
    worst_end = end;
}

void Charges::OfCause::merge(const OfCause &other)
{
    const Cause &more = other.cause;
    cause.cost_s += more.cost_s;
    cause.no_progress_s += more.no_progress_s;
    cause.below_clock_error_s += more.below_clock_error_s;
    cause.waits += more.waits;
    cause.peaks += more.peaks;
    offer_worst(more.worst_s, other.worst_end, more.worst_thread, more.worst_stretch,
                more.worst_waiter);
    latest = std::max(latest, other.latest);
}

void Charges::OfPair::merge(const OfPair &other)
{
    pair.time_s += other.pair.time_s;
    latest = std::max(latest, other.latest);
}

void Charges::merge(const Charges &other)
{
    merge_sorted(causes, other.causes);
    merge_sorted(counterparts, other.counterparts);
}

Causes Charges::sorted(const Trace &trace) &&
{
    Causes result;
    result.caused_wait_s.resize(trace.ranks.size());
    std::vector<const OfCause *> order;
    order.reserve(causes.size());
    for (const OfCause &entry : causes) {
        result.caused_wait_s[entry.cause.rank] += entry.cause.cost_s;
        order.push_back(&entry);
    }
    std::ranges::stable_sort(order, std::greater(), [](const OfCause *entry) {
        return std::pair(entry->cause.cost_s, entry->latest);
    });
    result.causes.reserve(order.size());
    for (const OfCause *entry : order)
        result.causes.push_back(entry->cause);
    std::ranges::stable_sort(counterparts, std::greater(), &OfPair::latest);
    for (const OfPair &entry : counterparts)
        result.counterparts.push_back(entry.pair);
    return result;
}

} // namespace tlog
