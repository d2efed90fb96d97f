#include "cli/report/by_site.h"

#include "analysis/names/own_code.h"

#include <algorithm>
#include <map>

namespace tlog::cli
{
namespace
{

PlaceId site_row(const Trace &trace, PlaceId place)
{
    return place == none ? place : trace.places[place].first_at_site;
}

// The rows come and go with the largest `size` first.
template <class Row, class KeyOf, class Add, class Size>
std::vector<AtSite<Row>> merge(const Trace &trace, const std::vector<Row> &rows,
                               PlaceId Row::*place, KeyOf key_of, Add add, Size size)
{
    std::vector<AtSite<Row>> merged;
    std::map<decltype(key_of(rows[0])), std::size_t> known;
    for (const Row &row : rows) {
        const std::string_view own_site = own_site_label(trace, row.*place);
        const auto [entry, is_new] = known.try_emplace(key_of(row), merged.size());
        if (is_new) {
            merged.push_back({row, std::string(own_site)});
            continue;
        }
        AtSite<Row> &sum = merged[entry->second];
        add(sum, row);
        if (sum.own_site != own_site)
            sum.own_site.clear();
    }
    std::ranges::stable_sort(merged, std::greater(), size);
    return merged;
}

} // namespace

std::vector<AtSite<ProfileRow>> by_site(const Trace &trace, const std::vector<ProfileRow> &rows)
{
    return merge(
        trace, rows, &ProfileRow::place,
        [&](const ProfileRow &row) { return site_row(trace, row.place); },
        [](ProfileRow &sum, const ProfileRow &row) {
            sum.calls += row.calls;
            sum.failed_polls += row.failed_polls;
            sum.bytes += row.bytes;
            sum.time_s += row.time_s;
            sum.wait_s += row.wait_s;
            sum.longest_s = std::max(sum.longest_s, row.longest_s);
        },
        &ProfileRow::time_s);
}

std::vector<AtSite<OverlapRow>> by_site(const Trace &trace, const std::vector<OverlapRow> &rows)
{
    return merge(
        trace, rows, &OverlapRow::place,
        [&](const OverlapRow &row) {
            return std::pair(site_row(trace, row.place), row.collective);
        },
        [](OverlapRow &sum, const OverlapRow &row) { sum.sums += row.sums; },
        [](const OverlapRow &row) { return row.sums.inside; });
}

std::vector<AtSite<Cause>> by_site(const Trace &trace, const std::vector<Cause> &rows)
{
    return merge(
        trace, rows, &Cause::before,
        [&](const Cause &row) {
            return std::tuple(row.rank, row.kind, site_row(trace, row.after),
                              site_row(trace, row.before));
        },
        [](Cause &sum, const Cause &row) {
            sum.cost_s += row.cost_s;
            sum.no_progress_s += row.no_progress_s;
            sum.waits += row.waits;
        },
        &Cause::cost_s);
}

} // namespace tlog::cli
