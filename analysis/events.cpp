#include "analysis/events.h"

#include "analysis/model/lookup.h"
#include "analysis/names/demangle.h"
#include "analysis/read/source.h"

#include <fmt/core.h>

#include <algorithm>

namespace tlog
{
namespace
{

struct Stop : std::exception {
};

class ListingSink final : public RecordSink
{
public:
    ListingSink(const Trace &trace, const EventFilter &filter,
                const std::function<bool(const Event &)> &visit, std::vector<std::string> &warnings)
        : trace_(trace), filter_(filter), visit_(visit), warnings_(warnings)
    {
    }

    void begin_thread(ThreadId thread, std::uint64_t /*expected_events*/) override
    {
        event_.rank = trace_.threads[thread].rank;
        event_.thread = trace_.threads[thread].number;
        depth_ = 0;
        open_matches_ = 0;
    }

    void take(const Record &record) override
    {
        const bool matches =
            record.function != none && trace_.functions[record.function].name == filter_.region;
        if (record.kind == RecordKind::leave && depth_ > 0)
            --depth_;
        if (record.kind == RecordKind::enter && matches)
            ++open_matches_;
        if ((filter_.region.empty() || open_matches_ > 0) && record.time >= filter_.range.begin &&
            record.time < filter_.range.end) {
            describe(record);
            if (!visit_(event_))
                throw Stop();
        }
        if (record.kind == RecordKind::enter)
            ++depth_;
        if (record.kind == RecordKind::leave && matches && open_matches_ > 0)
            --open_matches_;
    }

    void end_thread(const ReadOutcome &outcome) override
    {
        if (!outcome.damage.empty())
            warnings_.push_back(outcome.damage);
    }

private:
    void text(std::string_view name, std::string value)
    {
        event_.fields.push_back({name, std::move(value), false});
    }

    template <class Number>
    void number(std::string_view name, Number value, bool is_present = true)
    {
        if (is_present)
            event_.fields.push_back({name, std::to_string(value), true});
    }

    void describe_sample(const Record &record)
    {
        if (const CoreReading *reading = record.reading) {
            number("length_ns", record.duration);
            number("preempted_ns", reading->preempted);
            number("blocked_ns", reading->blocked);
            number("preempted_in_mpi_ns", reading->preempted_in_mpi, reading->preempted_in_mpi > 0);
            number("blocked_in_mpi_ns", reading->blocked_in_mpi, reading->blocked_in_mpi > 0);
            return;
        }
        const Frame frame = record.frame == none ? Frame{} : trace_.frames[record.frame];
        if (frame.routine != none)
            event_.name = trace_.routines[frame.routine].name;
        if (frame.site != none)
            text("site", trace_.sites[frame.site].label);
        number("weight_ns", record.duration, (record.flags & record_weighed) != 0);
    }

    void describe(const Record &record)
    {
        const RecordKindRow &layout = row_of(record.kind);
        event_.time = record.time;
        event_.depth = depth_;
        event_.kind = layout.name;
        event_.name = record.kind == RecordKind::other ? record.other : "";
        event_.fields.clear();
        if (layout.family == RecordFamily::sample)
            return describe_sample(record);
        if (record.function != none)
            event_.name = trace_.functions[record.function].name;
        if (record.site != none)
            text("site", trace_.sites[record.site].label);
        const bool is_collective = record.collective != CollectiveKind::unknown;
        if (is_collective)
            text("operation", name_of(record.collective));
        if (record.comm != none) {
            const std::string &name = trace_.communicators[record.comm].name;
            text("comm", name.empty() ? fmt::format("#{}", record.comm) : name);
        }
        number(is_collective ? "root" : "peer", record.peer, record.peer != no_rank);
        number("tag", record.tag, record.tag != any_tag);
        number("bytes", record.bytes, (layout.fields & field_bytes) != 0);
        number("sent", record.bytes, (layout.fields & field_both_sizes) != 0);
        number("received", record.received, (layout.fields & field_both_sizes) != 0);
        number("request", record.request, (layout.fields & field_request) != 0);
        number("channel", record.channel, record.channel != 0 && record.channel < window_channel);
        number("argument", record.argument, record.argument != 0);
        number(record.kind == RecordKind::leave ? "polls" : "count", record.count,
               record.count != 0);
        number(record.kind == RecordKind::leave ? "inside_ns" : "length_ns", record.duration,
               record.duration != 0);
        number("failed", 1, (record.flags & record_failed) != 0);
        number("released", 1, (record.flags & record_released) != 0);
        number("resumed", 1, (record.flags & record_resumed) != 0);
        number("unfinished", 1, (record.flags & record_unfinished) != 0);
        if (record.text != none && record.kind == RecordKind::mark)
            event_.name = trace_.texts[record.text];
        else if (record.text != none)
            text(layout.text, trace_.texts[record.text]);
    }

    const Trace &trace_;
    const EventFilter &filter_;
    const std::function<bool(const Event &)> &visit_;
    std::vector<std::string> &warnings_;
    Event event_;
    std::uint32_t depth_ = 0;
    std::uint32_t open_matches_ = 0;
};

} // namespace

std::vector<std::string> list_events(const std::string &path, const EventFilter &wanted,
                                     const std::function<bool(const Event &)> &visit)
{
    Trace trace;
    const std::unique_ptr<Source> source = open_source(path, trace, {});
    const auto ranks = static_cast<RankId>(trace.ranks.size());
    EventFilter filter = wanted;
    if (trace.format == Format::other_otf2)
        filter.region = demangle(filter.region);
    if (!filter.region.empty() &&
        std::ranges::count(trace.functions, filter.region, &Function::name) == 0)
        throw TraceError(fmt::format("{} has no region or call named '{}'", path, filter.region));
    std::vector<std::string> warnings = trace.warnings;
    ListingSink sink(trace, filter, visit, warnings);
    try {
        if (filter.ranks.empty())
            source->read(0, ranks, sink);
        for (const RankId rank : filter.ranks)
            if (rank >= 0 && rank < ranks)
                source->read(rank, rank + 1, sink);
    } catch (const Stop &) {
        return warnings;
    }
    return warnings;
}

} // namespace tlog
