#include "analysis/measure/blame.h"

#include "analysis/match/clocks.h"
#include "analysis/model/outages.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace tlog
{
namespace
{

constexpr std::size_t cause_kinds = 4;

bool is_transfer(State state)
{
    return state == State::transfer || state == State::io || state == State::polling;
}

// A thread that idles between two pieces of work waits for its OpenMP team's computing.
bool is_computing(const Thread &thread, const Segment &segment)
{
    return segment.state == State::computing ||
           (segment.state == State::idle && segment.begin >= thread.span.begin &&
            segment.end <= thread.span.end);
}

} // namespace

CostSplitter::CostSplitter(const Trace &trace, const ExcessObserver &observer, std::size_t worker)
    : trace_(trace), observer_(observer), worker_(worker),
      cursors_(std::min<std::size_t>(std::bit_ceil(trace.threads.size()), 1024)),
      last_ids_(cause_kinds * (trace.places.size() + 1))
{
}

CostSplitter::Cursor &CostSplitter::cursor(ThreadId thread)
{
    Cursor &found = cursors_[thread & (cursors_.size() - 1)];
    if (std::exchange(found.thread, thread) != thread)
        found.segments.emplace(trace_, thread);
    return found;
}

CostSplitter::Lateness::Lateness(const Comparison &comparison, const Totals &late,
                                 const Totals &waiter)
    : Totals{std::max<Time>(late.computing - waiter.computing, 0),
             std::max<Time>(late.transfer - waiter.transfer, 0), late.waiting,
             std::max<Time>(late.preempted - waiter.preempted, 0)},
      explained(computing + transfer + waiting + preempted),
      whole(std::max({explained,
                      comparison.wait.end - std::max(comparison.wait.begin, comparison.since),
                      Time{1}}))
{
}

// Only computing has an `after`, and mostly the same as last time.
[[gnu::always_inline]] inline std::uint32_t CostSplitter::stretch_of(CauseKind kind, PlaceId after,
                                                                     PlaceId before)
{
    const std::size_t place = before == none ? 0 : std::size_t(before) + 1;
    KnownStretch &last = last_ids_[cause_kinds * place + static_cast<std::size_t>(kind)];
    if (last.id == none || last.after != after) [[unlikely]]
        last = {after, find_or_add_stretch(kind, after, before)};
    return last.id;
}

[[gnu::noinline]] std::uint32_t CostSplitter::find_or_add_stretch(CauseKind kind, PlaceId after,
                                                                  PlaceId before)
{
    const auto fresh = static_cast<std::uint32_t>(stretches_.size());
    const std::uint32_t id =
        kind == CauseKind::computing ? computing_ids_.at(pair_key(after, before), fresh) : fresh;
    if (id == fresh)
        stretches_.push_back({kind, after, before});
    return id;
}

[[gnu::always_inline]] inline CostSplitter::Stretch &CostSplitter::touch(std::uint32_t id)
{
    if (stretches_[id].late == 0 && stretches_[id].waiter == 0)
        touched_.push_back(id);
    return stretches_[id];
}

// Calls add(stretch, time, span) for each segment's computing and its transfer, without preemption.
// Without `by_stretch` it lists the late thread's waits instead.
template <bool by_stretch, class Add>
CostSplitter::Totals CostSplitter::scan(const Comparison &comparison, bool is_late, Add add)
{
    const Wait &wait = comparison.wait;
    Cursor &at = cursor(is_late ? ThreadId(wait.cause) : comparison.waiter);
    const Thread &thread = trace_.threads[at.thread];
    const Calls &calls = thread.calls;
    Segments &segments = *at.segments; // NOLINT(bugprone-unchecked-optional-access)
    if (is_late && comparison.late_call != none)
        segments.hint(comparison.late_call, comparison.wait_hint);
    Totals totals;
    segments.seek({comparison.since, is_late ? wait.end : wait.begin});
    segments.for_each([&](const Segment &segment) {
        const Interval span{segment.begin, segment.end};
        const bool computes = is_computing(thread, segment);
        if (!computes && !is_transfer(segment.state)) {
            if (is_late && segment.wait < comparison.sharing_waits &&
                thread.waits[segment.wait].end <= comparison.sharing_until) {
                totals.waiting += span.length();
                if (!by_stretch)
                    shares_.push_back({segment.wait, static_cast<double>(span.length())});
            }
            return;
        }
        const Time preempted =
            thread.outages.empty() ? 0 : lost_in(thread, span, at.outage).all_preempted();
        const Time length = span.length() - preempted;
        const Time transfer = computes ? std::max<Time>(segment.inside - preempted, 0) : length;
        totals.preempted += preempted;
        totals.transfer += transfer;
        totals.computing += length - transfer;
        if constexpr (by_stretch) {
            const PlaceId before = calls.place_ahead(segment.next);
            const PlaceId after = calls.place_behind(segment.next);
            if (transfer > 0)
                add(touch(stretch_of(CauseKind::transfer, none, before)), transfer, span);
            if (length > transfer)
                add(touch(stretch_of(CauseKind::computing, after, before)), length - transfer,
                    span);
        }
    });
    return totals;
}

const std::vector<CostSplitter::Share> &CostSplitter::shares(const Comparison &comparison)
{
    shares_.clear();
    const Totals late = scan<false>(comparison, true, nullptr);
    if (shares_.empty())
        return shares_;
    const Lateness lateness(comparison, late, scan<false>(comparison, false, nullptr));
    for (Share &share : shares_)
        share.share /= static_cast<double>(lateness.whole);
    return shares_;
}

// Pairs the code that mainly the waiter ran with the code that mainly the late thread ran, the
// longest first. Code that branches by rank, such as into a send and a receive, often starts from
// the same call.
void CostSplitter::pair_counterparts(const Comparison &comparison)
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
        std::vector<Charges::OfPair> &pairs = charges_.counterparts;
        const std::uint32_t id = counterpart_ids_.at(pair_key(late->before, waiter->before),
                                                     static_cast<std::uint32_t>(pairs.size()));
        if (id == pairs.size())
            pairs.push_back({{late->before, waiter->before}});
        pairs[id].merge(
            {{none, none, seconds(shared)}, {comparison.wait.end, comparison.waiter, -pair}});
    }
}

[[gnu::flatten]] void CostSplitter::settle(const Comparison &comparison, double cost_s)
{
    const Wait &wait = comparison.wait;
    const Totals late =
        scan<true>(comparison, true, [](Stretch &stretch, Time time, Interval span) {
            stretch.late += time;
            ++stretch.runs;
            if (time > stretch.longest_time) {
                stretch.longest = span;
                stretch.longest_time = time;
            }
        });
    const Totals waiter = scan<true>(
        comparison, false, [](Stretch &stretch, Time time, Interval) { stretch.waiter += time; });
    const Lateness more(comparison, late, waiter);
    const double cost_per_ns = cost_s / static_cast<double>(more.whole);
    const auto cost_of = [&](Time part) { return cost_per_ns * static_cast<double>(part); };

    const Calls &calls = trace_.threads[wait.cause].calls;
    // A rank that never arrived was not late for its last call.
    const bool came = comparison.late_call != none &&
                      (comparison.late_call + 1 < calls.size() || calls.enter.back() >= wait.end);
    const PlaceId place = came ? calls.place[comparison.late_call] : PlaceId(none);
    if (more.computing > 0) {
        pair_counterparts(comparison);
        share_out(comparison, CauseKind::computing, cost_of(more.computing));
        if (observer_)
            observer_({{wait.cause, {comparison.since, wait.end}, late.computing},
                       {comparison.waiter, {comparison.since, wait.begin}, waiter.computing},
                       place,
                       cost_of(more.computing),
                       comparison.finished_early},
                      worker_);
    }
    if (stretch_observer && !comparison.finished_early)
        tell_stretches(comparison, cost_of(more.computing), cost_of(more.preempted));
    if (more.transfer > 0)
        share_out(comparison, CauseKind::transfer, cost_of(more.transfer));
    if (more.preempted > 0)
        charge(comparison, stretch_of(CauseKind::preempted, none, place), {wait.begin, wait.end},
               cost_of(more.preempted));
    if (more.whole > more.explained)
        charge(comparison, stretch_of(CauseKind::unexplained, none, place), {wait.begin, wait.end},
               cost_of(more.whole - more.explained));

    for (const std::uint32_t id : touched_) {
        Stretch &stretch = stretches_[id];
        stretch.late = stretch.waiter = stretch.longest_time = 0;
        stretch.runs = 0;
    }
    touched_.clear();
}

// As share_out() does, but for each run of a stretch. Its longest pays for how far it stands above
// the others, and all share the rest by their lengths.
[[gnu::noinline]] void CostSplitter::tell_stretches(const Comparison &comparison,
                                                    double computing_s, double preempted_s)
{
    const ThreadId late = comparison.wait.cause;
    const Thread &thread = trace_.threads[late];
    const Interval period{comparison.since, comparison.wait.end};
    const auto ratio = [](Time part, Time whole) {
        return static_cast<double>(part) / static_cast<double>(std::max<Time>(whole, 1));
    };
    Time total = 0;
    for (const std::uint32_t id : touched_)
        if (stretches_[id].kind == CauseKind::computing)
            total += std::max<Time>(stretches_[id].excess(), 0);
    scan<true>(comparison, true, [&](const Stretch &stretch, Time time, Interval span) {
        if (stretch.kind != CauseKind::computing || stretch.excess() <= 0)
            return;
        const Time peak = std::min(stretch.peak(), stretch.excess());
        const double own = (span == stretch.longest ? ratio(peak, total) : 0) +
                           ratio(stretch.excess() - peak, total) * ratio(time, stretch.late);
        (*stretch_observer)(late, span.begin, computing_s * own);
    });
    if (preempted_s == 0)
        return;
    const Time preempted = preempted_in(thread, period);
    for (Segments segment(trace_, late, period); segment.next();)
        if (const Interval span{segment->begin, segment->end}; is_computing(thread, *segment))
            (*stretch_observer)(late, span.begin,
                                preempted_s * ratio(preempted_in(thread, span), preempted));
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
        const Stretch &stretch = stretches_[id];
        const Time peak = stretch.peak();
        charge(comparison, id, stretch.longest, cost_per_ns * static_cast<double>(excess),
               static_cast<double>(std::min(peak, excess)) / static_cast<double>(excess));
    }
}

void CostSplitter::charge(const Comparison &comparison, std::uint32_t stretch, Interval instance,
                          double cost_s, double peak_share)
{
    const Wait &wait = comparison.wait;
    const RankId rank = trace_.threads[wait.cause].rank;
    std::vector<Charges::OfCause> &causes = charges_.causes;
    const std::uint32_t id =
        cause_ids_.at(pair_key(rank, stretch), static_cast<std::uint32_t>(causes.size()));
    if (id == causes.size()) {
        Cause &cause = causes.emplace_back().cause;
        cause.rank = rank;
        cause.kind = stretches_[stretch].kind;
        cause.after = stretches_[stretch].after;
        cause.before = stretches_[stretch].before;
    }
    Cause &cause = causes[id].cause;
    cause.cost_s += cost_s;
    cause.waits += comparison.finished_early ? 0 : 1;
    cause.peaks.add(peak_share * cost_s, instance);
    if (wait.kind == WaitKind::no_progress && cause.kind != CauseKind::preempted)
        cause.no_progress_s += cost_s;
    const Rank &waiter = trace_.ranks[trace_.threads[comparison.waiter].rank];
    if (wait.end - wait.begin <= clock_error_between(trace_, waiter, trace_.ranks[rank]))
        cause.below_clock_error_s += cost_s;
    causes[id].latest = std::max(causes[id].latest, wait.end);
    if (cost_s >= cause.worst_s)
        causes[id].offer_worst(cost_s, wait.end, wait.cause, instance,
                               {comparison.waiter, wait.call});
}

Charges CostSplitter::take()
{
    cause_ids_ = {};
    counterpart_ids_ = {};
    std::ranges::sort(charges_.causes, {}, &Charges::OfCause::key);
    std::ranges::sort(charges_.counterparts, {}, &Charges::OfPair::key);
    return std::exchange(charges_, {});
}

} // namespace tlog
