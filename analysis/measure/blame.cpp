#include "analysis/measure/blame.h"

#include "analysis/model/outages.h"

#include <algorithm>

namespace tlog
{
namespace
{

bool is_transfer(State state)
{
    return state == State::transfer || state == State::io || state == State::polling;
}

// A thread that idles in the midst of its life waits for its team's computing.
bool is_computing(const Thread &thread, const Segment &segment)
{
    return segment.state == State::computing ||
           (segment.state == State::idle && segment.begin >= thread.span.begin &&
            segment.end <= thread.span.end);
}

Time clock_uncertainty(const Rank &rank)
{
    return rank.clock_error.value_or(0);
}

} // namespace

CostSplitter::CostSplitter(const Trace &trace, const ExcessObserver &observer)
    : trace_(trace), observer_(observer), outage_hints_(trace.threads.size()),
      call_ids_(3 * (trace.places.size() + 1), none)
{
    segments_.reserve(trace.threads.size());
    for (ThreadId thread = 0; thread < trace.threads.size(); ++thread)
        segments_.emplace_back(trace, thread);
}

std::uint32_t CostSplitter::stretch_of(CauseKind kind, PlaceId after, PlaceId before)
{
    const std::size_t place = before == none ? trace_.places.size() : std::size_t(before);
    std::uint32_t &id = kind == CauseKind::computing
                            ? computing_ids_.at(pair_key(after, before), none)
                            : call_ids_[3 * place + static_cast<std::size_t>(kind) - 1];
    if (id == none) {
        id = static_cast<std::uint32_t>(stretches_.size());
        stretches_.push_back({kind, after, before});
    }
    return id;
}

CostSplitter::Stretch &CostSplitter::touch(std::uint32_t id)
{
    if (stretches_[id].late == 0 && stretches_[id].waiter == 0)
        touched_.push_back(id);
    return stretches_[id];
}

// Calls add(stretch, time) for a segment's computing and its transfer, without preemption.
template <class Add>
void CostSplitter::split(ThreadId id, const Segment &segment, Totals &totals, Add add)
{
    const Thread &thread = trace_.threads[id];
    const bool computes = is_computing(thread, segment);
    if (!computes && !is_transfer(segment.state))
        return;
    const Interval span{segment.begin, segment.end};
    const Time preempted =
        thread.outages.empty() ? 0 : lost_in(thread, span, outage_hints_[id]).all_preempted();
    const Time length = span.length() - preempted;
    const Time transfer = computes ? std::max<Time>(segment.inside - preempted, 0) : length;
    totals.preempted += preempted;
    totals.transfer += transfer;
    totals.computing += length - transfer;

    const Calls &calls = thread.calls;
    const PlaceId before = segment.next < calls.size() ? calls.place[segment.next] : none;
    const PlaceId after = segment.next > 0 ? calls.place[segment.next - 1] : none;
    if (transfer > 0)
        add(touch(stretch_of(CauseKind::transfer, none, before)), transfer);
    if (length > transfer)
        add(touch(stretch_of(CauseKind::computing, after, before)), length - transfer);
}

CostSplitter::Totals CostSplitter::scan_late(const Comparison &comparison)
{
    const ThreadId late = comparison.wait.cause;
    Totals totals;
    Segments &segments = segments_[late];
    for (segments.seek({comparison.since, comparison.wait.end}); segments.next();
         ++segments_read_) {
        const Interval span{segments->begin, segments->end};
        if (segments->state == State::waiting && segments->wait < comparison.open_waits) {
            totals.waiting += span.length();
            late_waits_.emplace_back(segments->wait, span.length());
        }
        split(late, *segments, totals, [&](Stretch &stretch, Time time) {
            stretch.late += time;
            ++stretch.runs;
            if (time > stretch.longest_time) {
                stretch.longest = span;
                stretch.longest_time = time;
            }
        });
    }
    return totals;
}

CostSplitter::Totals CostSplitter::scan_waiter(const Comparison &comparison)
{
    Totals totals;
    Segments &segments = segments_[comparison.waiter];
    for (segments.seek({comparison.since, comparison.wait.begin}); segments.next();
         ++segments_read_)
        split(comparison.waiter, *segments, totals,
              [](Stretch &stretch, Time time) { stretch.waiter += time; });
    return totals;
}

// Sets what mostly the waiter computed against what mostly the late thread did, the longest first.
// Code that branches by rank, such as into a send and a receive, often starts from the same call.
void CostSplitter::pair_counterparts()
{
    constexpr int most_pairs = 8;
    const auto best = [&](auto merit) {
        Stretch *found = nullptr;
        Time most = 0;
        for (const std::uint32_t id : touched_)
            if (Stretch &stretch = stretches_[id];
                stretch.kind == CauseKind::computing && merit(stretch) > most) {
                most = merit(stretch);
                found = &stretch;
            }
        return found;
    };
    for (int pair = 0; pair < most_pairs; ++pair) {
        Stretch *waiter = best([](const Stretch &stretch) {
            return stretch.waiter > 2 * stretch.late ? -stretch.excess() : 0;
        });
        Stretch *late = !waiter ? nullptr : best([&](const Stretch &stretch) {
            const bool is_twin =
                stretch.after == waiter->after && 2 * stretch.excess() > -waiter->excess();
            return stretch.late > 2 * stretch.waiter ? stretch.excess() + (is_twin ? forever : 0)
                                                     : 0;
        });
        if (!late)
            return;
        const Time shared = std::min(late->excess(), -waiter->excess());
        late->waiter += shared;
        waiter->waiter -= shared;
        const std::uint32_t id =
            counterpart_ids_.at(pair_key(late->before, waiter->before),
                                static_cast<std::uint32_t>(counterparts_.size()));
        if (id == counterparts_.size())
            counterparts_.push_back({late->before, waiter->before});
        counterparts_[id].time_s += seconds(shared);
    }
}

std::size_t CostSplitter::settle(const Comparison &comparison, std::vector<double> &passed)
{
    const Wait &wait = comparison.wait;
    segments_read_ = 0;
    const Totals late = scan_late(comparison);
    const Totals waiter = scan_waiter(comparison);
    const Time computing = std::max<Time>(late.computing - waiter.computing, 0);
    const Time transfer = std::max<Time>(late.transfer - waiter.transfer, 0);
    const Time preempted = std::max<Time>(late.preempted - waiter.preempted, 0);
    const Time explained = computing + transfer + preempted + late.waiting;
    const Time compared = wait.end - std::max(wait.begin, comparison.since);
    const Time whole = std::max({explained, compared, Time{1}});
    const double cost_per_ns = comparison.cost_s / static_cast<double>(whole);
    const auto cost_of = [&](Time part) { return cost_per_ns * static_cast<double>(part); };

    const Calls &calls = trace_.threads[wait.cause].calls;
    // A rank that never came was not late for its last call.
    const bool came = comparison.late_call != none &&
                      (comparison.late_call + 1 < calls.size() || calls.enter.back() >= wait.end);
    const PlaceId place = came ? calls.place[comparison.late_call] : PlaceId(none);
    if (computing > 0) {
        pair_counterparts();
        share_out(comparison, CauseKind::computing, cost_of(computing));
        if (observer_)
            observer_({{wait.cause, {comparison.since, wait.end}, late.computing},
                       {comparison.waiter, {comparison.since, wait.begin}, waiter.computing},
                       place,
                       cost_of(computing),
                       comparison.finished_early});
    }
    if (transfer > 0)
        share_out(comparison, CauseKind::transfer, cost_of(transfer));
    for (const auto &[index, length] : late_waits_)
        passed[index] += cost_of(length);
    if (preempted > 0)
        charge(comparison, stretch_of(CauseKind::preempted, none, place), {wait.begin, wait.end},
               cost_of(preempted));
    if (whole > explained)
        charge(comparison, stretch_of(CauseKind::unexplained, none, place), {wait.begin, wait.end},
               cost_of(whole - explained));

    for (const std::uint32_t id : touched_) {
        Stretch &stretch = stretches_[id];
        stretch = {stretch.kind, stretch.after, stretch.before};
    }
    touched_.clear();
    late_waits_.clear();
    return segments_read_;
}

// Each stretch pays in proportion to how much longer the late thread spent in it.
void CostSplitter::share_out(const Comparison &comparison, CauseKind kind, double cost_s)
{
    const auto excess_of = [&](std::uint32_t id) {
        const Stretch &stretch = stretches_[id];
        return stretch.kind == kind ? std::max<Time>(stretch.excess(), 0) : 0;
    };
    Time total = 0;
    for (const std::uint32_t id : touched_)
        total += excess_of(id);
    const double cost_per_ns = cost_s / static_cast<double>(total);
    for (const std::uint32_t id : touched_) {
        const Time excess = excess_of(id);
        if (excess == 0)
            continue;
        // How far its longest run stands above the others.
        const Stretch &stretch = stretches_[id];
        const Time peak = stretch.longest_time - (stretch.late - stretch.longest_time) /
                                                     std::max<Time>(stretch.runs - 1, 1);
        charge(comparison, id, stretch.longest, cost_per_ns * static_cast<double>(excess),
               static_cast<double>(std::min(peak, excess)) / static_cast<double>(excess));
    }
}

void CostSplitter::charge(const Comparison &comparison, std::uint32_t stretch, Interval instance,
                          double cost_s, double peak_share)
{
    const Wait &wait = comparison.wait;
    const RankId rank = trace_.threads[wait.cause].rank;
    const std::uint32_t id =
        cause_ids_.at(pair_key(rank, stretch), static_cast<std::uint32_t>(causes_.size()));
    if (id == causes_.size()) {
        Cause &cause = causes_.emplace_back();
        cause.rank = rank;
        cause.kind = stretches_[stretch].kind;
        cause.after = stretches_[stretch].after;
        cause.before = stretches_[stretch].before;
    }
    Cause &cause = causes_[id];
    cause.cost_s += cost_s;
    cause.waits += comparison.finished_early ? 0 : 1;
    cause.peaks.add(peak_share * cost_s, instance);
    if (wait.kind == WaitKind::no_progress && cause.kind != CauseKind::preempted)
        cause.no_progress_s += cost_s;
    const Rank &waiter = trace_.ranks[trace_.threads[comparison.waiter].rank];
    if (wait.end - wait.begin <= clock_uncertainty(waiter) + clock_uncertainty(trace_.ranks[rank]))
        cause.below_clock_error_s += cost_s;
    if (cost_s >= cause.worst_s) {
        cause.worst_s = cost_s;
        cause.worst_thread = wait.cause;
        cause.worst_stretch = instance;
        cause.worst_waiter = {comparison.waiter, wait.call};
    }
}

Causes CostSplitter::finish()
{
    Causes result;
    result.caused_wait_s.resize(trace_.ranks.size());
    for (const Cause &cause : causes_)
        result.caused_wait_s[cause.rank] += cause.cost_s;
    result.causes = std::move(causes_);
    result.counterparts = std::move(counterparts_);
    std::ranges::stable_sort(result.causes, std::greater(), &Cause::cost_s);
    return result;
}

} // namespace tlog
