#include "cli/perfetto.h"

#include "analysis/model/lookup.h"
#include "analysis/names/own_code.h"
#include "cli/escape.h"

#include <fmt/core.h>

#include <algorithm>

namespace tlog::cli
{
namespace
{

std::string microseconds(Time time)
{
    time = std::max<Time>(time, 0);
    return fmt::format("{}.{:03}", time / 1000, time % 1000);
}

// Slices on one track must nest. The regions' tracks are these and further ones.
enum Track : std::uint32_t { calls_track, tracer_track, regions_track };

class Writer
{
public:
    Writer(const Trace &trace, const Selection &selection, Output &output)
        : trace_(trace), output_(output)
    {
        for (const Function &function : trace.functions)
            names_.push_back(json_string(function.name));
        for (PlaceId place = 0; place < trace.places.size(); place++) {
            const auto value = [](std::string_view text) {
                return text.empty() ? "null" : json_string(text);
            };
            const std::string_view site = site_label(trace, place);
            const std::string &label = trace.places[place].label;
            std::string arguments = "\"site\":" + value(site);
            // Every call repeats these, so they are left out where the site says it all.
            if (label != site)
                arguments = fmt::format(R"("place":{},"own_site":{},{})", value(label),
                                        value(own_site_label(trace, place)), arguments);
            sites_.push_back(std::move(arguments));
        }
        for (ThreadId id = 0; id < trace.threads.size(); id++)
            windows_.emplace_back(trace, selection, id);
    }

    void write_thread(ThreadId id)
    {
        if (windows_[id].intervals().empty())
            return;
        const Thread &thread = trace_.threads[id];
        if (thread.rank != named_rank_)
            name_rank(named_rank_ = thread.rank);
        named_tracks_ = 0;
        const Interval selected = {windows_[id].intervals().front().begin,
                                   windows_[id].intervals().back().end};
        const CallId first = thread.calls.first_ending_after(selected.begin - 1);
        const CallId last = thread.calls.last_entered_by(selected.end);
        const CallId end = last == none ? CallId(0) : CallId(last + 1);
        write_calls(id, first, end);
        write_regions(id);
        for (const Interlude &interlude : thread.interludes)
            slice(id, tracer_track, json_string(name_of(interlude.state)), "state",
                  {interlude.begin, interlude.end}, "");
        for (const Mark &mark : thread.marks)
            if (windows_[id].contains(mark.time))
                event(fmt::format(
                    R"("ph":"i","s":"t",{},"ts":{},"name":{},"cat":"mark","args":{{"argument":{}}})",
                    named_track(id, regions_track), microseconds(mark.time),
                    json_string(trace_.texts[mark.name]), mark.argument));
        if (first < end) {
            const OperationId stop = started_by(trace_, {id, end - 1}).end;
            for (OperationId index = started_by(trace_, {id, first}).begin; index < stop; index++)
                write_operation(id, index);
        }
    }

private:
    static constexpr std::uint32_t tracks_per_thread = 16;

    void event(const std::string &members)
    {
        output_.write(first_ ? "\n{" : ",\n{");
        output_.write(members);
        output_.write("}");
        first_ = false;
    }

    // Perfetto keeps id 0 for the idle task, and wants thread ids unique among all processes.
    std::string track(ThreadId id, std::uint32_t which) const
    {
        return fmt::format(R"("pid":{},"tid":{})", trace_.threads[id].rank + 1,
                           trace_.ranks.size() + 1 + std::size_t{id} * tracks_per_thread + which);
    }

    std::string named_track(ThreadId id, std::uint32_t which)
    {
        std::string ids = track(id, which);
        if (!(named_tracks_ & 1U << which)) {
            named_tracks_ |= 1U << which;
            const char *content = which == calls_track    ? "MPI"
                                  : which == tracer_track ? "tracer"
                                                          : "regions";
            event(
                fmt::format(R"("ph":"M",{},"name":"thread_name","args":{{"name":"thread {}: {}"}})",
                            ids, trace_.threads[id].number, content));
        }
        return ids;
    }

    void name_rank(RankId rank)
    {
        const std::string &host = trace_.ranks[rank].host;
        event(fmt::format(
            R"("ph":"M","pid":{},"name":"process_name","args":{{"name":{}}})", rank + 1,
            json_string(fmt::format("rank {}{}", rank, host.empty() ? "" : " (" + host + ")"))));
        event(fmt::format(
            R"("ph":"M","pid":{},"name":"process_sort_index","args":{{"sort_index":{}}})", rank + 1,
            rank));
    }

    // What the selection touches is written whole.
    bool touches(ThreadId id, Interval interval) const
    {
        return windows_[id].contains(interval.begin) || windows_[id].overlap(interval) > 0;
    }

    void slice(ThreadId id, std::uint32_t which, const std::string &name, const char *category,
               Interval interval, const std::string &arguments)
    {
        if (touches(id, interval))
            event(fmt::format(R"("ph":"X",{},"ts":{},"dur":{},"name":{},"cat":"{}","args":{{{}}})",
                              named_track(id, which), microseconds(interval.begin),
                              microseconds(interval.length()), name, category, arguments));
    }

    void write_calls(ThreadId id, CallId first, CallId end)
    {
        const Thread &thread = trace_.threads[id];
        const Calls &calls = thread.calls;
        for (CallId call = first; call < end; call++) {
            const Interval interval = {calls.enter[call], calls.leave[call]};
            const PlaceId place = calls.place[call];
            if (!touches(id, interval) || function_of(trace_, place).role == Role::unrecorded)
                continue;
            std::string arguments = sites_[place];
            if (const std::uint64_t bytes = bytes_of(trace_, {id, call}))
                arguments += fmt::format(R"(,"bytes":{})", bytes);
            if (const Polls *polls = polls_of(thread, call))
                arguments += fmt::format(R"(,"failed_polls":{})", polls->count);
            if (calls.flags[call] & call_unfinished)
                arguments += R"(,"unfinished":true)";
            slice(id, calls_track, names_[trace_.places[place].function], "mpi", interval,
                  arguments);

            for (const Wait &wait : waits_of(thread, call)) {
                const Interval part = {std::max(wait.begin, interval.begin),
                                       std::min(wait.end, interval.end)};
                if (part.length() > 0)
                    slice(id, calls_track, "\"waiting\"", "wait", part,
                          fmt::format(R"("kind":"{}","for_rank":{})", name_of(wait.kind),
                                      trace_.threads[wait.cause].rank));
            }
        }
    }

    // The classic API's intervals need not nest, so each takes the first track on which it does.
    void write_regions(ThreadId id)
    {
        std::vector<Time> open_ends[tracks_per_thread];
        for (const Region &region : trace_.threads[id].regions) {
            std::uint32_t which = regions_track;
            for (;; which++) {
                std::vector<Time> &ends = open_ends[which];
                while (!ends.empty() && ends.back() <= region.begin)
                    ends.pop_back();
                if (ends.empty() || region.end <= ends.back() || which + 1 == tracks_per_thread)
                    break;
            }
            open_ends[which].push_back(region.end);
            slice(id, which, names_[region.function], "region", {region.begin, region.end},
                  region.argument ? fmt::format(R"("argument":{})", region.argument) : "");
        }
    }

    bool is_shown(CallRef call) const
    {
        return call && function_of(trace_, place_of(trace_, call)).role != Role::unrecorded &&
               touches(call.thread, {enter_of(trace_, call), leave_of(trace_, call)});
    }

    void write_operation(ThreadId id, OperationId index)
    {
        const RankId rank_id = trace_.threads[id].rank;
        const Rank &rank = trace_.ranks[rank_id];
        const Operation &operation = rank.operations[index];
        const CallRef start = start_of(rank, operation), end = end_of(rank, operation);
        if (!is_shown(start))
            return;
        const Time begin = enter_of(trace_, start);
        if (operation.has(operation_request) && end) {
            // A local id puts the request among its rank's tracks.
            const std::string common = fmt::format(
                R"({},"id2":{{"local":"{:#x}"}},"cat":"request","name":{})", track(id, calls_track),
                ++last_id_, names_[trace_.places[place_of(trace_, start)].function]);
            event(fmt::format(R"("ph":"b",{},"ts":{},"args":{{"bytes":{},"peer":{}}})", common,
                              microseconds(begin), operation.bytes,
                              operation.peer == no_rank ? "null" : std::to_string(operation.peer)));
            event(
                fmt::format(R"("ph":"e",{},"ts":{})", common, microseconds(leave_of(trace_, end))));
        }

        const OperationRef partner = partner_of(operation);
        if (operation.kind != OperationKind::send || !partner)
            return;
        const CallRef received = end_of(trace_.ranks[partner.rank], operation_of(trace_, partner));
        if (!is_shown(received))
            return;
        // Separate flow events would bind to whichever slice began last, so a message gets two
        // slices of its own, of no length, inside the calls.
        const std::uint64_t flow = ++last_id_;
        const auto message_end = [&](ThreadId thread, Time time, const char *name,
                                     const char *direction, RankId peer) {
            event(fmt::format(
                R"("ph":"X",{},"ts":{},"dur":0,"name":"{}","cat":"message",)"
                R"("bind_id":"{:#x}","{}":true,"args":{{"bytes":{},"tag":{},"peer":{}}})",
                track(thread, calls_track), microseconds(time), name, flow, direction,
                operation.bytes, operation.tag, peer));
        };
        message_end(id, begin, "send", "flow_out", partner.rank);
        message_end(received.thread,
                    std::max(enter_of(trace_, received), leave_of(trace_, received) - 1), "receive",
                    "flow_in", rank_id);
    }

    const Trace &trace_;
    Output &output_;
    std::vector<std::string> names_; // as JSON, by function
    std::vector<std::string> sites_; // as JSON, by place
    std::vector<Windows> windows_;
    RankId named_rank_ = no_rank;
    std::uint32_t named_tracks_ = 0; // of the current thread, a bit each
    std::uint64_t last_id_ = 0;
    bool first_ = true;
};

} // namespace

void write_perfetto(const Trace &trace, const Selection &selection, Output &output,
                    const Progress &progress)
{
    output.write(R"({"displayTimeUnit":"ns","traceEvents":[)");
    Writer writer(trace, selection, output);
    for (ThreadId id = 0; id < trace.threads.size(); id++) {
        progress("Exporting", id / static_cast<double>(trace.threads.size()));
        writer.write_thread(id);
    }
    output.write("\n]}\n");
}

} // namespace tlog::cli
