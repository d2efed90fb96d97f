#include "analysis/read/rank_builder.h"

#include "analysis/read/limits.h"
#include "analysis/read/sample_builder.h"
#include "analysis/read/scorep_bytes.h"

#include <fmt/core.h>

#include <algorithm>

namespace tlog
{
namespace
{

// Where interludes overlap, a pause beats the tracer's time, and that beats idleness.
void make_disjoint(Column<Interlude> &interludes)
{
    constexpr State by_priority[] = {State::paused, State::tracer, State::idle};
    struct Edge {
        Time time;
        State state;
        int step;
    };
    Scratch<Edge> edges;
    for (const Interlude &interlude : interludes) {
        if (interlude.begin < interlude.end) {
            edges.push_back({interlude.begin, interlude.state, 1});
            edges.push_back({interlude.end, interlude.state, -1});
        }
    }
    std::ranges::sort(edges, {}, &Edge::time);
    interludes.clear();
    std::array<int, state_count> open{};
    for (std::size_t index = 0; index + 1 < edges.size(); ++index) {
        open[static_cast<std::size_t>(edges[index].state)] += edges[index].step;
        const auto *state = std::ranges::find_if(by_priority, [&](State candidate) {
            return open[static_cast<std::size_t>(candidate)] > 0;
        });
        if (state != std::end(by_priority) && edges[index].time < edges[index + 1].time)
            interludes.push_back({edges[index].time, edges[index + 1].time, *state});
    }
}

// For a thread of a rank that has not finished.
Time last_seen_working(const Trace &trace, const Thread &thread)
{
    Time end = thread.span.end;
    if (thread.number == 0)
        end = std::max(end, trace.state == RunState::running
                                ? trace.span.end
                                : trace.ranks[thread.rank].last_seen.value_or(end));
    // A team's worker that is in no region only spins, and a library's thread has no span.
    if (thread.samples.empty() || thread.worker || !thread.working)
        return end;
    return std::max(end, thread.samples.back().time);
}

} // namespace

RankBuilder::RankBuilder(Trace &trace, RankId rank, FunctionId unrecorded, RankChannels &channels,
                         RankTotals &totals)
    : trace_(trace), rank_(trace.ranks[rank]), unrecorded_(unrecorded), totals_(totals),
      operations_(trace, rank, channels, totals.counters)
{
}

void RankBuilder::begin_thread(ThreadId thread, std::uint64_t expected_events)
{
    if (totals_.events + expected_events > max_events_per_rank)
        throw TraceError(fmt::format("{} has more than {} events in one rank, which is the limit",
                                     trace_.path, max_events_per_rank));
    thread_ = &trace_.threads[thread];
    now_ = distant_past;
    idle_since_.reset();
    teams_.clear();
    forked_.reset();
    parked_ = false;
    // Other tools record all that a worker thread or an accelerator does.
    idle_outside_regions_ =
        trace_.format == Format::other_otf2 && (thread_->number > 0 || !thread_->working);
    Calls &calls = thread_->calls;
    calls.enter.reserve(expected_events / 2);
    calls.leave.reserve(expected_events / 2);
    calls.place.reserve(expected_events / 2);
    calls.flags.reserve(expected_events / 2);
    operations_.begin_thread(*thread_, expected_events);
}

[[gnu::flatten]] void RankBuilder::take(const Record &record)
{
    const RecordFamily family = row_of(record.kind).family;
    if (family != RecordFamily::sample) {
        if (now_ == distant_past)
            thread_->span.begin = record.time;
        if (record.time < now_)
            ++totals_.counters[Counter::times_out_of_order];
        now_ = std::max(now_, record.time);
    }
    if ((record.flags & record_undefined) != 0)
        ++totals_.counters[Counter::undefined_references];

    switch (family) {
    case RecordFamily::thread:
        return take_thread_record(record);
    case RecordFamily::operation:
    case RecordFamily::io:
        return take_operation(record);
    case RecordFamily::skip:
        return operations_.skip(record);
    case RecordFamily::team:
        return take_team_record(record.kind);
    case RecordFamily::sample:
        return take_sample_record(record, *thread_);
    }
}

void RankBuilder::take_thread_record(const Record &record)
{
    switch (record.kind) {
    case RecordKind::enter:
        return enter(record);
    case RecordKind::leave:
        return leave(record);
    case RecordKind::collective_begin:
        call_.in_collective = true;
        break;
    case RecordKind::request_test:
        if (!std::exchange(call_.has_tested, true))
            call_.tested = operations_.pending_request(record.request);
        break;
    case RecordKind::mark:
        if (record.text == none)
            ++totals_.counters[Counter::undefined_references];
        else
            thread_->marks.push_back({now_, record.text, record.argument});
        break;
    case RecordKind::pause:
    case RecordKind::resume:
        switches_.emplace_back(now_, record.kind == RecordKind::pause);
        break;
    case RecordKind::flush:
        thread_->interludes.push_back({now_, now_ + record.duration, State::tracer});
        break;
    case RecordKind::other:
        totals_.counters[Counter::ignored_metrics] += record.flags & record_metric ? 1 : 0;
        break;
    case RecordKind::unknown:
        ++totals_.counters[Counter::unknown_records];
        break;
    default:
        break;
    }
}

void RankBuilder::take_operation(const Record &record)
{
    // Other tools also record the I/O below and beside MPI's.
    const bool is_io = row_of(record.kind).family == RecordFamily::io;
    if (is_io && (call_.id == none || call_.depth + 1 != stack_.size()))
        return;
    if (record.kind == RecordKind::collective_end)
        call_.in_collective = false;
    const bool is_in_call = call_.id != none;
    if (!is_in_call)
        ++totals_.counters[Counter::records_outside_calls];
    const CallId call = is_in_call ? call_.id : add_call(Record{}, unrecorded_);
    if (record.collective == CollectiveKind::unknown || !trace_.creator.starts_with("Score-P"))
        return operations_.take(record, call, is_in_call);
    Record corrected = record;
    count_buffers_once(trace_, thread_->rank, corrected);
    operations_.take(corrected, call, is_in_call);
}

CallId RankBuilder::add_call(const Record &record, FunctionId function)
{
    // A call path implies the site.
    PlaceId &place = record.frame != none ? frame_places_.at(pair_key(function, record.frame), none)
                     : record.text != none ? text_places_.at(pair_key(function, record.text), none)
                                           : places_.at(pair_key(function, record.site), none);
    if (place == none) {
        place = totals_.places.size();
        totals_.places.push_back({function, record.site, record.text, record.frame});
    }

    Calls &calls = thread_->calls;
    calls.enter.push_back(now_);
    calls.leave.push_back(now_);
    calls.place.push_back(place);
    calls.flags.push_back(0);
    return calls.size() - 1;
}

void RankBuilder::enter(const Record &record)
{
    if (record.function == none) {
        ++totals_.counters[Counter::undefined_references];
        return;
    }
    if (stack_.size() >= max_nesting)
        throw TraceError(
            fmt::format("{} nests regions more than {} deep in rank {}, which is the limit",
                        trace_.path, max_nesting, thread_->rank));
    const Function &function = trace_.functions[record.function];
    Frame &frame = stack_.emplace_back();
    frame = {record.function, function.role, none, now_};
    if (function.is_call() && call_.id != none) {
        ++totals_.counters[Counter::nested_calls];
    } else if (function.is_call()) {
        frame.index = add_call(record, record.function);
        call_ = {frame.index, stack_.size() - 1, thread_->completions.size()};
    } else if (function.role == Role::user) {
        const auto parent =
            std::find_if(stack_.rbegin() + 1, stack_.rend(),
                         [](const Frame &outer) { return outer.role == Role::user; });
        const std::size_t depth =
            parent == stack_.rend() ? 0 : thread_->regions[parent->index].depth + 1;
        frame.index = static_cast<std::uint32_t>(thread_->regions.size());
        thread_->regions.push_back({now_, now_, record.function, record.argument,
                                    static_cast<std::uint16_t>(std::min(depth, max_nesting)), false,
                                    (record.flags & record_resumed) != 0});
        if (!teams_.empty())
            place_in_team(thread_->regions.back());
    }
    // Another thread may have taken over the log of a worker that has ended.
    parked_ = parked_ && function.role == Role::tracer;
    track_idleness();
}

void RankBuilder::leave(const Record &record)
{
    // If a leave's enter lies deeper than this in the stack, it is taken to be missing.
    constexpr std::size_t reach = 256;
    std::size_t depth = stack_.size();
    const std::size_t lowest = depth - std::min(depth, reach);
    while (depth > lowest && stack_[depth - 1].function != record.function)
        --depth;
    if (depth == lowest) {
        ++totals_.counters[Counter::unbalanced_leaves];
        return;
    }
    if (depth != stack_.size() && trace_.format == Format::other_otf2) {
        ++totals_.counters[Counter::unbalanced_leaves];
        // A call cannot outlast the region around it.
        if (call_.id != none && call_.depth >= depth)
            close(call_.depth, Record{});
    }
    close(depth - 1, record);
    track_idleness();
}

void RankBuilder::close(std::size_t depth, const Record &record)
{
    const Frame frame = stack_[depth];
    stack_.erase(stack_.begin() + static_cast<std::ptrdiff_t>(depth));
    if (call_.id != none && depth < call_.depth)
        --call_.depth;
    if (frame.role == Role::user) {
        Region &region = thread_->regions[frame.index];
        region.end = now_;
        region.unfinished = (record.flags & record_unfinished) != 0;
        totals_.counters[Counter::regions_never_left] += region.unfinished ? 1 : 0;
    } else if (frame.role == Role::tracer) {
        thread_->interludes.push_back({frame.begin, now_, State::tracer});
    } else if (frame.index != none) {
        end_call(frame, record);
    }
}

void RankBuilder::end_call(const Frame &frame, const Record &record)
{
    const CallId call = std::exchange(call_.id, none);
    std::uint8_t &flags = thread_->calls.flags[call];
    thread_->calls.leave[call] = now_;
    const bool completes = thread_->completions.size() > call_.first_completion;

    if (frame.role == Role::init || frame.role == Role::finalize) {
        flags |= call_outside;
        if (frame.role == Role::init)
            initialized_ = std::min(initialized_.value_or(forever), now_);
        else
            finalized_ = std::max(finalized_.value_or(distant_past), frame.begin);
    }
    if (frame.role == Role::io ||
        (completes && std::all_of(thread_->completions.begin() +
                                      static_cast<std::ptrdiff_t>(call_.first_completion),
                                  thread_->completions.end(), [&](OperationId id) {
                                      return rank_.operations[id].kind >= OperationKind::read;
                                  })))
        flags |= call_io;

    if ((record.flags & record_failed) != 0 ||
        (frame.role == Role::test && call_.has_tested && !completes)) {
        flags |= call_failed_poll;
        const Time length = now_ - frame.begin;
        thread_->polls.push_back(
            {call, call_.tested, std::max<std::uint64_t>(record.count, 1),
             record.count > 0 ? std::clamp<Time>(record.duration, 0, length) : length});
        if (frame.role == Role::polling_probe && record.comm != none)
            failed_probe_ = {call, record.comm, record.peer, record.tag, none};
    } else if (frame.role == Role::probe || frame.role == Role::polling_probe) {
        // A matched probe starts the receive itself.
        const bool starts = rank_.operations.size() > thread_->first_operation &&
                            rank_.operations.back().start == call &&
                            rank_.operations.back().kind == OperationKind::receive;
        const OperationId receive =
            starts ? static_cast<OperationId>(rank_.operations.size() - 1) : none;
        const bool may_have_found =
            record.comm != none || (frame.role == Role::probe && trace_.format != Format::tlog);
        if (starts || may_have_found)
            thread_->probes.push_back({call, record.comm, record.peer, record.tag, receive});
    }

    if ((record.flags & record_unfinished) != 0) {
        flags |= call_unfinished;
        operations_.leave_open(record, call, trace_.functions[frame.function]);
    } else if (call_.in_collective) {
        ++totals_.counters[Counter::collectives_never_ended];
    }
}

void RankBuilder::take_team_record(RecordKind kind)
{
    parked_ = kind == RecordKind::fork;
    if (kind == RecordKind::team_begin && teams_.size() < max_nesting) {
        thread_->worker = thread_->worker || !forked_;
        teams_.push_back({forked_});
    } else if (kind == RecordKind::team_end && !teams_.empty()) {
        parked_ = !teams_.back().forked;
        teams_.pop_back();
    }
    forked_ = kind == RecordKind::fork ? std::optional(now_) : std::nullopt;
    track_idleness();
}

// The first region in an OpenMP team is the parallel region itself. It counts from the fork, as a
// worker may enter it before the forking thread.
void RankBuilder::place_in_team(Region &region)
{
    Team &team = teams_.back();
    if (team.region == none) {
        team.region = region.function;
        const Column<Region> &regions = thread_->regions;
        if (team.forked && (regions.size() == 1 || regions.end()[-2].begin <= *team.forked))
            region.begin = *team.forked;
    }
    region.forked = team.forked && region.function == team.region;
}

void RankBuilder::track_idleness()
{
    const bool idle =
        parked_ || (stack_.empty() ? idle_outside_regions_ : stack_.back().role == Role::idle);
    if (idle && !idle_since_) {
        idle_since_ = now_;
    } else if (!idle && idle_since_) {
        thread_->interludes.push_back({*idle_since_, now_, State::idle});
        idle_since_.reset();
    }
}

void RankBuilder::end_thread(const ReadOutcome &outcome)
{
    while (!stack_.empty()) {
        // Where the file is cut, the call may well have returned.
        Record closing;
        closing.flags =
            outcome.damage.empty() || stack_.back().role == Role::user ? record_unfinished : 0;
        close(stack_.size() - 1, closing);
    }
    if (idle_since_)
        thread_->interludes.push_back({*idle_since_, now_, State::idle});
    operations_.end_thread();
    // It tells what a thread that ends in a loop of probes was looking for.
    const std::optional<Probe> failed = std::exchange(failed_probe_, std::nullopt);
    if (failed && trace_.state != RunState::finished &&
        std::all_of(
            thread_->calls.flags.begin() + failed->call, thread_->calls.flags.end(),
            [](std::uint8_t flags) { return flags & (call_failed_poll | call_unfinished); }) &&
        (thread_->probes.empty() || thread_->probes.back().call < failed->call))
        thread_->probes.push_back(*failed);

    if (now_ != distant_past) {
        thread_->span.end = now_;
        span_ = {std::min(span_.begin, thread_->span.begin), std::max(span_.end, now_)};
    }
    if (thread_->number > 0 && thread_->calls.size() == 0 && thread_->regions.empty())
        thread_->working = false;
    totals_.events += outcome.events;
    if (!outcome.damage.empty()) {
        totals_.damage.push_back(outcome.damage);
        rank_.is_cut_short |= thread_->number == 0;
        ++totals_
              .counters[outcome.unreadable ? Counter::unreadable_files : Counter::truncated_files];
    }
    thread_->calls.enter.shrink_to_fit();
    thread_->calls.leave.shrink_to_fit();
    thread_->calls.place.shrink_to_fit();
    thread_->calls.flags.shrink_to_fit();
    thread_->completions.shrink_to_fit();
    thread_->polls.shrink_to_fit();
    thread_->regions.shrink_to_fit();
    thread_->marks.shrink_to_fit();
    thread_->probes.shrink_to_fit();
    finish_samples(*thread_);
}

void RankBuilder::find_active_time()
{
    totals_.has_events = span_.begin <= span_.end;
    if (!totals_.has_events)
        span_ = {};
    rank_.is_cut_short &= totals_.has_events && !finalized_;
    rank_.active.begin = initialized_.value_or(span_.begin);
    rank_.active.end = std::max(rank_.active.begin, finalized_.value_or(span_.end));
}

void RankBuilder::finish()
{
    totals_.open_calls = operations_.finish();
    rank_.operations.shrink_to_fit();
    std::ranges::stable_sort(switches_, {}, &std::pair<Time, bool>::first);
    // A rank that is outside MPI has written nothing since its last call, yet it goes on.
    if (trace_.state != RunState::finished && span_.begin <= span_.end && !finalized_ &&
        totals_.damage.empty() && !rank_.is_cut_short &&
        (switches_.empty() || !switches_.back().second)) {
        for (std::uint32_t number = 0; number < rank_.thread_count; ++number) {
            Thread &thread = trace_.threads[rank_.first_thread + number];
            thread.span.end = last_seen_working(trace_, thread);
            span_.end = std::max(span_.end, thread.span.end);
        }
    }
    find_active_time();

    // A pause that never ends outlasts the rank's last event, which may be the pause itself.
    Column<Interlude> pauses;
    for (std::size_t index = 0; index < switches_.size(); ++index)
        if (switches_[index].second)
            pauses.push_back(
                {switches_[index].first,
                 index + 1 < switches_.size() ? switches_[index + 1].first : span_.end + 1,
                 State::paused});

    std::uint32_t working = 0;
    bool has_samples = false;
    for (std::uint32_t number = 0; number < rank_.thread_count; ++number) {
        Thread &thread = trace_.threads[rank_.first_thread + number];
        working += thread.working ? 1 : 0;
        has_samples = has_samples || !thread.samples.empty();
        if (number > 0) {
            if (thread.span.length() == 0 && thread.calls.size() == 0 && thread.regions.empty() &&
                thread.marks.empty())
                thread.span = {span_.begin, span_.begin};
            thread.interludes.push_back({span_.begin, thread.span.begin, State::idle});
            thread.interludes.push_back({thread.span.end, span_.end, State::idle});
        }
        thread.interludes.insert(thread.interludes.end(), pauses.begin(), pauses.end());
        thread.has_pauses = !pauses.empty();
        make_disjoint(thread.interludes);
        thread.interludes.shrink_to_fit();
    }
    rank_.working_threads = std::max(working, 1U);
    if (has_samples)
        rank_.why_no_samples.clear();
    else if (rank_.why_no_samples.empty())
        rank_.why_no_samples = "the tracer that wrote this trace took none";
}

} // namespace tlog
