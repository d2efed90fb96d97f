#include "analysis/overlap/overlap.h"

#include <algorithm>

namespace tlog
{

namespace
{

constexpr double least_evidence = 0.15; // noise alone stays below this hidden fraction
constexpr double next_to_nothing = 0.05;
constexpr Time shortest_reference = 2'000;

} // namespace

void OverlapSums::add(const Exchange &exchange)
{
    ++count;
    ++by_source[static_cast<std::size_t>(exchange.source)];
    bytes += exchange.bytes;
    window += exchange.window;
    inside += exchange.inside;
    exposed += exchange.exposed;
    reference += exchange.reference;
    hidden += exchange.hidden;
    hidden_max += exchange.hidden_max;
    if (exchange.back_to_back) {
        ++back_to_back;
        back_to_back_exposed += exchange.exposed;
    }
    if (!exchange.has_window) {
        ++without_window;
    } else if (!exchange.has_reference()) {
        ++without_reference;
    } else {
        rated_window += exchange.window;
        rated_exposed += exchange.exposed;
        rated_reference += exchange.reference;
        rated_hidden_max += exchange.hidden_max;
    }
}

OverlapSums &OverlapSums::operator+=(const OverlapSums &other)
{
    using Sums = OverlapSums;
    for (const auto field : {&Sums::count, &Sums::without_window, &Sums::back_to_back,
                             &Sums::without_reference, &Sums::bytes})
        this->*field += other.*field;
    for (const auto field :
         {&Sums::window, &Sums::inside, &Sums::exposed, &Sums::reference, &Sums::hidden,
          &Sums::hidden_max, &Sums::back_to_back_exposed, &Sums::rated_window, &Sums::rated_exposed,
          &Sums::rated_reference, &Sums::rated_hidden_max})
        this->*field += other.*field;
    for (std::size_t i = 0; i < reference_source_count; ++i)
        by_source[i] += other.by_source[i];
    return *this;
}

ReferenceSource OverlapSums::source() const
{
    const auto *most = std::max_element(by_source.begin(), by_source.end() - 1);
    return *most == 0 ? ReferenceSource::none
                      : static_cast<ReferenceSource>(most - by_source.begin());
}

std::optional<double> OverlapSums::reference_s() const
{
    if (source() == ReferenceSource::none)
        return std::nullopt;
    return seconds(reference);
}

std::optional<double> OverlapSums::hidden_s() const
{
    if (source() == ReferenceSource::none || (without_reference > 0 && rated() == 0))
        return std::nullopt;
    return seconds(hidden);
}

std::optional<double> OverlapSums::hidden_fraction() const
{
    if (rated_reference == 0)
        return std::nullopt;
    return static_cast<double>(hidden) / static_cast<double>(rated_reference);
}

std::optional<double> OverlapSums::hidden_max_fraction() const
{
    if (rated_reference == 0)
        return std::nullopt;
    return static_cast<double>(rated_hidden_max) / static_cast<double>(rated_reference);
}

OverlapVerdict verdict_of(const OverlapSums &sums)
{
    // A late peer takes the window from many exchanges; the others still show what is hidden.
    if (2 * sums.back_to_back > sums.count || 10 * sums.without_window >= 9 * sums.count)
        return OverlapVerdict::no_window;
    if (sums.without_reference > sums.rated())
        return OverlapVerdict::no_reference;
    if (sums.rated_reference < shortest_reference * static_cast<Time>(sums.rated()))
        return OverlapVerdict::too_short;
    // Even if all of such a window were used, it could give no evidence.
    if (seconds(sums.rated_window) < least_evidence * seconds(sums.rated_reference))
        return OverlapVerdict::no_window;
    if (sums.hidden_fraction() >= least_evidence)
        return OverlapVerdict::hides;
    return sums.hidden_max_fraction() < next_to_nothing ? OverlapVerdict::hides_nothing
                                                        : OverlapVerdict::no_evidence;
}

const char *name_of(OverlapVerdict verdict)
{
    constexpr std::array names{"no_window",     "no_reference", "too_short",
                               "hides_nothing", "no_evidence",  "hides"};
    return names[static_cast<std::size_t>(verdict)];
}

const char *meaning_of(OverlapVerdict verdict)
{
    constexpr std::array meanings{"little or no window", "no reference", "too short to tell",
                                  "hides nothing",       "no evidence",  "overlaps"};
    return meanings[static_cast<std::size_t>(verdict)];
}

} // namespace tlog
