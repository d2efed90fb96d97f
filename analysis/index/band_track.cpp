#include "analysis/index/band_track.h"

#include "analysis/model/lookup.h"

namespace tlog::index
{

Band::Pieces Band::pieces(Time length) const
{
    const auto nanos = [](float value) { return static_cast<Time>(value); };
    const Time rest = std::max<Time>(length - own_length(), 0);
    const Time other_mpi = std::clamp<Time>(nanos(inside) - nanos(exposed), 0, rest);
    const Time at_most = std::max(nanos(hidden_max), nanos(hidden));
    return {{{own_calls_part, nanos(exposed) - nanos(exposed_at_end)},
             {not_under_way_part, rest - other_mpi},
             {hidden_part, nanos(hidden)},
             {unknown_part, at_most - nanos(hidden)},
             {unused_part, nanos(window) - at_most},
             {other_mpi_part, other_mpi},
             {own_calls_part, nanos(exposed_at_end)}}};
}

BandTrack::BandTrack(const Trace &trace, ThreadId thread) : thread_(trace.threads[thread])
{
    const Calls &calls = thread_.calls;
    const auto length = [](Time time) { return static_cast<float>(time); };
    bands_.reserve(thread_.completions.size());
    for_each_exchange(trace, thread, [&](const Exchange &e) {
        const Time last_call =
            calls.leave[e.call] - calls.enter[e.call] - waiting_in(thread_, e.call);
        bands_.push_back({e.start, calls.leave[e.call], length(e.window), length(e.inside),
                          length(e.exposed), length(std::clamp<Time>(last_call, 0, e.exposed)),
                          length(e.reference), length(e.hidden), length(e.hidden_max), 0, e.call,
                          e.source, e.has_window});
    });
    bands_.shrink_to_fit();
    Time free_until = forever;
    for (std::size_t item = bands_.size(); item-- > 0;) {
        Band &band = bands_[item];
        band.parts_end = std::min(band.parts_end, free_until);
        const Time free_from = std::max(band.start, item > 0 ? bands_[item - 1].parts_end : 0);
        band.slack = length(std::max<Time>(band.parts_begin() - free_from, 0));
        free_until = band.parts_begin();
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
        Time now = band.parts_begin();
        for (const auto &[part, length] : band.pieces(band.parts_end - now)) {
            if (length > 0)
                coverage.add(part, now, now + length);
            now += length;
        }
    }
    cursor.item = std::max(cursor.item + 1, item) - 1;
}

} // namespace tlog::index
