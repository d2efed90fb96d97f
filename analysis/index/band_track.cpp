#include "analysis/index/band_track.h"

#include "analysis/model/lookup.h"

namespace tlog::index
{

BandTrack::BandTrack(const Trace &trace, ThreadId thread) : thread_(trace.threads[thread])
{
    bands_.reserve(thread_.completions.size());
    for_each_exchange(trace, thread, [this](const Exchange &e) {
        const auto length = [](Time time) { return static_cast<float>(time); };
        bands_.push_back({e.start, thread_.calls.leave[e.call], length(e.window),
                          length(waiting_in(thread_, e.call)), length(e.exposed),
                          length(e.reference), length(e.hidden), length(e.hidden_max), e.call,
                          e.source, e.has_window});
    });
    bands_.shrink_to_fit();
    Time free_until = forever;
    for (auto band = bands_.rbegin(); band != bands_.rend(); ++band) {
        if (band->parts_end > free_until) {
            const auto pushed = static_cast<float>(band->parts_end - free_until);
            band->waiting = std::max(band->waiting - pushed, 0.0F);
            band->parts_end = free_until;
        }
        free_until = band->parts_begin();
    }
}

Cursor BandTrack::seek(Time time) const
{
    const auto first = std::partition_point(bands_.begin(), bands_.end(),
                                            [time](const Band &b) { return b.parts_end <= time; });
    return {static_cast<std::size_t>(first - bands_.begin())};
}

void BandTrack::cover(Coverage &coverage, Cursor &cursor) const
{
    coverage.add(background, thread_.span.begin, thread_.span.end);
    std::size_t item = cursor.item;
    for (; item < size() && bands_[item].parts_begin() < coverage.to(); ++item) {
        const Band &band = bands_[item];
        const auto exposed = static_cast<Time>(band.exposed);
        const Time last_call = thread_.calls.leave[band.call] - thread_.calls.enter[band.call];
        const auto waiting = static_cast<Time>(band.waiting);
        const Time tail =
            band.parts_end - std::min(exposed, std::max<Time>(last_call - waiting, 0));
        const Time window_end = tail - waiting;
        const Time window = window_end - static_cast<Time>(band.window);
        const Time hidden_end = window + static_cast<Time>(band.hidden);
        const Time unknown_end = std::max(window + static_cast<Time>(band.hidden_max), hidden_end);
        coverage.add(exposed_part, band.parts_begin(), window);
        coverage.add(hidden_part, window, hidden_end);
        coverage.add(unknown_part, hidden_end, unknown_end);
        coverage.add(unused_part, unknown_end, window_end);
        coverage.add(exposed_part, tail, band.parts_end);
    }
    cursor.item = std::max(cursor.item + 1, item) - 1;
}

} // namespace tlog::index
