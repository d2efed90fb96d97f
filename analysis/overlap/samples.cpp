#include "analysis/overlap/samples.h"

#include "analysis/model/lookup.h"

#include <algorithm>

namespace tlog
{

namespace
{

// These bound time and memory if sizes never repeat, or repeat without end.
constexpr std::size_t most_kinds = 4096;
constexpr std::size_t most_samples = 100;
constexpr std::uint32_t most_rejections = 10'000;
constexpr std::size_t longest_twin = 64;
constexpr std::uint32_t members_checked = 8;

bool is_negligible(Time part, Time whole, std::size_t calls)
{
    return part <= whole / 10 + gap_between_calls * static_cast<Time>(calls);
}

} // namespace

Samples::Samples(const Trace &trace, ThreadId thread)
    : trace_(trace), thread_(trace.threads[thread]), rank_(trace.ranks[thread_.rank]),
      spans_(trace, thread), times_(trace, thread)
{
}

// A peer that computes between its start and its wait can hold this rank up for all that time.
bool Samples::peers_kept_up(const Group &group, Interval span) const
{
    const auto kept_up = [&](OperationRef peer) {
        if (!peer || operation_of(trace_, peer).end == none)
            return false;
        const CallRef end = end_of(trace_.ranks[peer.rank], operation_of(trace_, peer));
        const Interval busy{span.begin, std::clamp(leave_of(trace_, end), span.begin, span.end)};
        const Time in_calls = time_in_calls(trace_.threads[end.thread], end.call, busy);
        return is_negligible(busy.length() - in_calls, span.length(), group.operations.size());
    };
    for (const Operation *operation : group.operations) {
        if (operation->match == none)
            return false;
        if (operation->is_message()) {
            if (!kept_up(partner_of(*operation)))
                return false;
            continue;
        }
        const Collective &collective = trace_.collectives[operation->match];
        const std::uint32_t step = (collective.size + members_checked - 1) / members_checked;
        for (std::uint32_t member = 0; member < collective.size; member += step)
            if (!kept_up(member_of(trace_, collective, member)))
                return false;
    }
    return true;
}

void Samples::sample(Kind &kind, const Group &group, const Span &span)
{
    const Interval all = span.all_ready;
    kind.first_end = std::min(kind.first_end, all.end);
    if (kind.times.size() == most_samples || kind.rejected == most_rejections)
        return;
    const OwnTime own = times_.of(group, span);
    const Time cost = own.before_span + own.in_span;
    if (own.early > cost ||
        !is_negligible(all.length() - own.in_span, all.length(), group.operations.size()) ||
        !peers_kept_up(group, all)) {
        ++kind.rejected;
        return;
    }
    kind.times.push_back(cost);
    kind.last_sampled_end = std::max(kind.last_sampled_end, all.end);
}

void Samples::observe(std::uint64_t signature, const Group &group, const Span &span)
{
    if (kinds_.size() == most_kinds && !kinds_.contains(signature))
        return;
    Kind &kind = kinds_[signature];
    if (times_.is_back_to_back(group, span, span.all_ready.length())) {
        sample(kind, group, span);
    } else {
        kind.first_end = std::min(kind.first_end, span.all_ready.end);
        kind.wanted = true;
    }
}

void Samples::observe_twin(const Group &twin)
{
    if (twin.operations.empty() || twin.operations.size() > longest_twin)
        return;
    const auto known = kinds_.find(signature_of(trace_, thread_.rank, twin));
    if (known != kinds_.end() && known->second.wanted)
        sample(known->second, twin, spans_.of(twin));
}

// An exchange's twin moves the same data by one blocking call, or by several in a row.
void Samples::observe_twins()
{
    Group call;
    Group run;
    const auto end_run = [&] {
        if (run.first_ending_call != run.last_ending_call)
            observe_twin(run);
        run.operations.clear();
    };
    const auto end_call = [&] {
        if (call.operations.empty())
            return;
        observe_twin(call);
        const CallId id = call.last_ending_call;
        if (!call.operations.front()->is_message()) {
            call.operations.clear();
            return;
        }
        if (run.operations.empty() || id != run.last_ending_call + 1 ||
            thread_.calls.enter[id] - thread_.calls.leave[id - 1] > TLOG_SAME_EXCHANGE_NS) {
            end_run();
            run.first_ending_call = id;
        }
        run.last_ending_call = id;
        if (run.operations.size() <= longest_twin)
            run.operations.insert(run.operations.end(), call.operations.begin(),
                                  call.operations.end());
        call.operations.clear();
    };
    for (const OperationId id : thread_.completions) {
        const Operation &operation = rank_.operations[id];
        if (operation.has(operation_request | operation_start_unknown | operation_end_unknown) ||
            operation.kind > OperationKind::collective)
            continue;
        if (operation.end != call.last_ending_call)
            end_call();
        call.first_ending_call = call.last_ending_call = operation.end;
        call.operations.push_back(&operation);
    }
    end_call();
    end_run();
}

void Samples::finish()
{
    const auto lacks_samples = [](const auto &entry) {
        return entry.second.wanted && entry.second.times.size() < most_samples;
    };
    if (std::any_of(kinds_.begin(), kinds_.end(), lacks_samples))
        observe_twins();
    for (auto &[signature, kind] : kinds_) {
        // A first transfer also pays for connections and page faults, so it is not enough.
        if (kind.last_sampled_end <= kind.first_end)
            continue;
        const auto tenth = kind.times.begin() + (kind.times.size() - 1) / 10;
        std::nth_element(kind.times.begin(), tenth, kind.times.end());
        kind.reference = *tenth;
    }
}

std::optional<Time> Samples::find(std::uint64_t signature) const
{
    const auto known = kinds_.find(signature);
    return known == kinds_.end() ? std::nullopt : known->second.reference;
}

} // namespace tlog
