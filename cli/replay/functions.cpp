#include "cli/replay/functions.h"

#include "analysis/model/lookup.h"
#include "analysis/names/own_code.h"
#include "analysis/names/shorten.h"
#include "analysis/replay/scope.h"
#include "analysis/wording/wording.h"
#include "cli/command.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>

namespace tlog::cli
{
namespace
{

constexpr std::size_t most_listed = 6;
constexpr std::size_t most_typing_errors = 2;

// What a function's overloads and instances have in common.
std::string family_of(std::string_view name)
{
    return without_template_arguments(without_arguments(without_return_type(name)));
}

// Fortran knows no case, and its compilers add underscores.
std::string folded(std::string_view name)
{
    std::string text = family_of(name);
    for (char &letter : text)
        letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    text.erase(text.find_last_not_of('_') + 1);
    return text;
}

bool ends_in_name(std::string_view whole, const std::string &tail)
{
    return whole == tail || whole.ends_with("::" + tail) || whole.ends_with("." + tail);
}

std::size_t edit_distance(std::string_view a, std::string_view b)
{
    std::vector<std::size_t> row(b.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : a) {
        std::size_t diagonal = row[0]++;
        for (std::size_t j = 1; j < row.size(); ++j)
            diagonal = std::exchange(row[j], std::min({row[j] + 1, row[j - 1] + 1,
                                                       diagonal + (letter == b[j - 1] ? 0 : 1)}));
    }
    return row.back();
}

bool resembles(const std::string &name, const std::string &typed)
{
    const auto last_part = [](std::string_view text) {
        return text.substr(text.find_last_of(":.") + 1);
    };
    return !typed.empty() && (name.find(typed) != std::string::npos ||
                              edit_distance(last_part(name), last_part(typed)) <=
                                  std::min(most_typing_errors, last_part(typed).size() / 3));
}

class Finder
{
public:
    explicit Finder(const Trace &trace)
        : trace_(trace), map_(trace), summary_(summarize(trace, {}, 1)),
          profile_(profile_code(trace, map_, {}, summary_))
    {
    }

    NamedFunction find(const std::string &name) const
    {
        if (const FunctionId region = find_region(trace_, name); region != none)
            return region_of(region);
        if (map_.source() == CodeSource::nothing) {
            const std::string &why = trace_.ranks.front().why_no_samples;
            throw UsageError(fmt::format(
                "the time of '{}' is unknown: the trace has no regions, and no samples{}", name,
                why.empty() ? "" : " (" + why + ")"));
        }

        const std::vector<RoutineId> known = map_.find_routines(name);
        const std::string typed = folded(name);
        const Rows rows = rows_where([&](RoutineId id) {
            return known.empty() ? ends_in_name(folded(map_.routines()[id].name), typed)
                                 : std::ranges::find(known, id) != known.end();
        });
        if (rows.empty() && !known.empty())
            throw UsageError(fmt::format(
                "the trace shows no computing in '{}', so a change to it gains nothing", name));
        if (rows.empty())
            throw UsageError(unknown(name));
        const std::string family = family_of(routine_of(rows.front()).name);
        for (const CodeRow *row : rows)
            if (map_.is_exact() ? row != rows.front() : family_of(routine_of(row).name) != family)
                throw UsageError(fmt::format("'{}' names several functions; choose one of {}", name,
                                             list(rows)));
        return map_.is_exact() ? region_of(std::uint32_t{rows.front()->routine}) : sampled(rows);
    }

private:
    using Rows = std::vector<const CodeRow *>;

    const Routine &routine_of(const CodeRow *row) const { return map_.routines()[row->routine]; }

    // Most self time first.
    template <class Condition>
    Rows rows_where(Condition condition) const
    {
        Rows rows;
        for (const CodeRow &row : profile_.routines)
            if (row.total_s > 0 && condition(row.routine))
                rows.push_back(&row);
        return rows;
    }

    std::string list(const Rows &rows) const
    {
        std::string text;
        for (std::size_t index = 0; index < std::min(rows.size(), most_listed); ++index)
            text += fmt::format("{}'{}'", index > 0 ? ", " : "", routine_of(rows[index]).label);
        return rows.size() > most_listed
                   ? fmt::format("{} and {} more", text, rows.size() - most_listed)
                   : text;
    }

    std::string unknown(const std::string &name) const
    {
        const std::string typed = folded(name);
        const Rows alike = rows_where(
            [&](RoutineId id) { return resembles(folded(map_.routines()[id].name), typed); });
        Rows all = rows_where([](RoutineId) { return true; });
        // Such as `_start`, which only leads to the program.
        std::erase_if(all, [&](const CodeRow *row) {
            return row->self_s == 0 && is_runtime(routine_of(row));
        });
        return fmt::format("the trace has no {} '{}'{}{}; 'tlog report --csv code' lists all",
                           map_.is_exact() ? "samples, and no region" : "samples of a function",
                           name,
                           !alike.empty() ? "; similar are "
                           : !all.empty() ? "; the costliest are "
                                          : "",
                           list(alike.empty() ? all : alike));
    }

    NamedFunction region_of(FunctionId region) const
    {
        NamedFunction function;
        function.scope.region = region;
        function.name = function.label = trace_.functions[region].name;
        for (const RegionSummary &row : summary_.regions)
            if (row.function == region && row.busiest != no_rank) {
                function.mean_s = row.mean_compute_s;
                function.most_s = row.max_compute_s;
                function.busiest = row.busiest;
            }
        return function;
    }

    NamedFunction sampled(const Rows &rows) const
    {
        NamedFunction function;
        const Routine &first = routine_of(rows.front());
        function.name = rows.size() == 1 ? first.name : family_of(first.name);
        function.label = rows.size() == 1 ? first.label : family_of(first.label);
        for (const CodeRow *row : rows)
            function.scope.routines.push_back(row->routine);

        const std::vector<bool> within = map_.frames_within(function.scope.routines);
        std::vector<double> by_rank(trace_.ranks.size());
        std::uint64_t samples = 0;
        for (const PathTime &path : profile_.paths)
            if (path.frame != none && within[path.frame]) {
                by_rank[path.rank] += path.self_s / trace_.ranks[path.rank].working_threads;
                samples += path.samples;
            }
        function.samples = samples;
        function.mean_s = std::accumulate(by_rank.begin(), by_rank.end(), 0.0) /
                          static_cast<double>(by_rank.size());
        function.busiest = std::ranges::max_element(by_rank) - by_rank.begin();
        function.most_s = by_rank[function.busiest];
        return function;
    }

    const Trace &trace_;
    CodeMap map_;
    Summary summary_;
    CodeProfile profile_;
};

} // namespace

NamedFunction find_function(const Trace &trace, const std::string &name)
{
    if (name.empty())
        throw UsageError("the name of a function cannot be empty");
    return Finder(trace).find(name);
}

} // namespace tlog::cli
