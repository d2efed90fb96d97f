// Reads the classic trace.log: 16-byte big-endian records in blocks of 1,024 bytes.
#include "analysis/base/file.h"
#include "analysis/read/source.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

namespace tlog
{
namespace
{

constexpr std::size_t record_size = 16;
constexpr std::size_t block_size = 1024;
constexpr std::uint8_t start_event = 1;
constexpr std::uint8_t end_event = 2;
constexpr std::uint8_t first_interval = 10; // event 1 begins
constexpr std::uint8_t last_interval = 27;  // event 9 ends
constexpr std::uint8_t instant_base = 30;
constexpr double longest_run_s = 1e8;

struct ClassicEvent {
    Time time;
    std::int32_t argument;
    std::uint8_t number;
};

std::uint64_t big_endian(const std::uint8_t *bytes, std::size_t count)
{
    std::uint64_t value = 0;
    for (std::size_t index = 0; index < count; ++index)
        value = value << 8 | bytes[index];
    return value;
}

class ClassicSource final : public Source
{
public:
    ClassicSource(const std::string &path, Trace &trace) : trace_(trace)
    {
        const File file(path);
        if (!file.error().empty())
            throw TraceError(fmt::format("cannot open {}: {}", path, file.error()));
        if (file.size() == 0)
            throw TraceError(fmt::format("{} is empty", path));
        constexpr std::uint64_t step = 64 * block_size;
        // The format has no magic number, so other files are recognised by implausible records.
        const auto is_plausible = [&] { return impossible_ <= count_ / 8; };
        for (std::uint64_t offset = 0; offset < file.size(); offset += step) {
            parse(file.read(offset, step));
            if (!has_start_ && !is_plausible())
                break;
        }
        if (count_ == 0 || (!has_start_ && !is_plausible()) || starts_as_text(file))
            throw TraceError(fmt::format("{} is not a trace: it is neither an OTF2 anchor file "
                                         "(.otf2) nor a classic trace.log",
                                         path));
        trace.format = Format::classic;
        drop_stray_ranks();
        define_names(trace);
        define_ranks(trace);
        report_damage(path, file.size(), trace);
    }

    void read(RankId begin, RankId end, RecordSink &sink) const override
    {
        for (RankId rank = begin; rank < end; ++rank) {
            const Rank &owner = trace_.ranks[rank];
            for (ThreadId id = owner.first_thread; id < owner.first_thread + owner.thread_count;
                 ++id) {
                sink.begin_thread(id, by_thread_[id].size());
                for (const ClassicEvent &event : by_thread_[id])
                    sink.take(record_of(event));
                sink.end_thread({by_thread_[id].size(), "", false});
            }
        }
    }

    std::uint64_t declared_events() const override { return count_; }

private:
    static bool starts_as_text(const File &file)
    {
        return std::ranges::count(file.read(0, block_size), 0) == 0;
    }

    void parse(const std::vector<std::uint8_t> &bytes)
    {
        for (std::size_t at = 0; at + record_size <= bytes.size(); at += record_size) {
            const std::uint8_t *record = &bytes[at];
            if (record[2] == 0)
                continue;
            const auto time = std::bit_cast<double>(big_endian(record + 8, 8));
            const bool is_tiny = time != 0 && std::abs(time) < 1e-20;
            if (!(std::abs(time) < longest_run_s) || is_tiny) {
                ++impossible_;
                continue;
            }
            has_start_ |= count_ + impossible_ == 0 && record[2] == start_event;
            ++count_;
            found_[{static_cast<RankId>(big_endian(record, 2)), record[3]}].push_back(
                {std::llround(time * 1e9), static_cast<std::int32_t>(big_endian(record + 4, 4)),
                 record[2]});
        }
    }

    // One corrupt rank number must not create thousands of empty ranks.
    void drop_stray_ranks()
    {
        while (has_start_ && found_.size() > 1 && found_.rbegin()->second.size() < 2) {
            const auto last = std::prev(found_.end());
            if (last->first.first < std::ssize(found_) ||
                last->first.first == std::prev(last)->first.first)
                return;
            found_.erase(last);
            --count_;
            ++impossible_;
        }
    }

    static void define_names(Trace &trace)
    {
        for (int number = 1; number <= 9; ++number)
            trace.functions.push_back({fmt::format("event {}", number)});
        for (int number = 0; number <= UINT8_MAX; ++number)
            trace.texts.push_back(number > instant_base && number <= instant_base + 9
                                      ? fmt::format("event {}", number - instant_base)
                                      : fmt::format("event #{}", number));
    }

    void define_ranks(Trace &trace)
    {
        trace.ranks.resize(found_.rbegin()->first.first + 1);
        for (RankId rank = 0; rank < std::ssize(trace.ranks); ++rank)
            found_.try_emplace({rank, 0});
        for (auto &[key, events] : found_) {
            Rank &rank = trace.ranks[key.first];
            if (rank.thread_count == 0)
                rank.first_thread = static_cast<ThreadId>(trace.threads.size());
            Thread &thread = trace.threads.emplace_back();
            thread.rank = key.first;
            thread.number = rank.thread_count++;
            thread.name = fmt::format("thread {}", key.second);
            by_thread_.push_back(std::move(events));
        }
    }

    void report_damage(const std::string &path, std::uint64_t size, Trace &trace) const
    {
        std::vector<bool> ended(trace.ranks.size());
        for (std::size_t id = 0; id < by_thread_.size(); ++id)
            if (std::ranges::count(by_thread_[id], end_event, &ClassicEvent::number) > 0)
                ended[trace.threads[id].rank] = true;
        const auto open_ranks = std::count(ended.begin(), ended.end(), false);
        if (size % block_size != 0 || (has_start_ && open_ranks > 0)) {
            ++trace.counters[Counter::truncated_files];
            trace.warnings.push_back(
                fmt::format("{} is truncated; {} of {} ranks have no end mark.", path, open_ranks,
                            ended.size()));
            trace.complete = false;
        }
        const bool unsorted = !std::ranges::all_of(by_thread_, [](const auto &events) {
            return std::ranges::is_sorted(events, {}, &ClassicEvent::time);
        });
        if (impossible_ > 0 || unsorted) {
            trace.counters[Counter::unknown_records] += impossible_;
            trace.warnings.push_back(fmt::format(
                "{} is corrupt: it has impossible records, or times that run backwards.", path));
            trace.complete = false;
        }
    }

    static Record record_of(const ClassicEvent &event)
    {
        Record record;
        record.time = event.time;
        record.argument = event.argument;
        if (event.number == start_event || event.number == end_event) {
            record.other = event.number == start_event ? "start" : "end";
        } else if (event.number >= first_interval && event.number <= last_interval) {
            record.kind = event.number % 2 == 0 ? RecordKind::enter : RecordKind::leave;
            record.function = (event.number - first_interval) / 2;
        } else {
            record.kind = RecordKind::mark;
            record.text = event.number;
        }
        return record;
    }

    const Trace &trace_;
    std::map<std::pair<RankId, std::uint8_t>, Scratch<ClassicEvent>> found_;
    std::vector<Scratch<ClassicEvent>> by_thread_;
    std::uint64_t count_ = 0;
    std::uint64_t impossible_ = 0;
    bool has_start_ = false;
};

} // namespace

std::unique_ptr<Source> open_classic(const std::string &path, Trace &trace)
{
    return std::make_unique<ClassicSource>(path, trace);
}

} // namespace tlog
