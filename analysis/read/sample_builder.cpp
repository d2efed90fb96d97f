#include "analysis/read/sample_builder.h"

#include <algorithm>

namespace tlog
{
namespace
{

constexpr Time unknown_weight = -1;

// The record has the window in which time was lost; the model has a reading of zeros at its start.
void take_reading(const Record &record, Column<CoreReading> &readings)
{
    const Time previous = readings.empty() ? distant_past : readings.back().time;
    CoreReading reading = *record.reading;
    reading.time = std::max(record.time, previous);
    if (const Time since = record.time - record.duration; since > previous && since < reading.time)
        readings.push_back({since, 0, 0});
    readings.push_back(reading);
}

// Samples that come after a count of cycles or the like stand for about equal times.
Time usual_gap(const Column<Sample> &samples)
{
    Scratch<Time> gaps;
    for (std::size_t index = 1; index < samples.size(); ++index)
        gaps.push_back(samples[index].time - samples[index - 1].time);
    if (gaps.empty())
        return 0;
    const auto middle = gaps.begin() + std::ssize(gaps) / 2;
    std::ranges::nth_element(gaps, middle);
    return *middle;
}

} // namespace

void take_sample_record(const Record &record, Thread &thread)
{
    if (record.kind == RecordKind::core_reading)
        return take_reading(record, thread.core_readings);
    const Time previous = thread.samples.empty() ? distant_past : thread.samples.back().time;
    thread.samples.push_back({std::max(record.time, previous),
                              record.flags & record_weighed ? record.duration : unknown_weight,
                              record.frame});
}

void finish_samples(Thread &thread)
{
    if (std::ranges::count(thread.samples, unknown_weight, &Sample::weight) > 0) {
        const Time gap = usual_gap(thread.samples);
        for (Sample &sample : thread.samples)
            sample.weight = sample.weight == unknown_weight ? gap : sample.weight;
    }
    thread.samples.shrink_to_fit();
    thread.core_readings.shrink_to_fit();
}

} // namespace tlog
