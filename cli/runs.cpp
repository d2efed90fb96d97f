#include "cli/runs.h"

#include "analysis/load.h"
#include "analysis/read/trace_files.h"
#include "analysis/wording/wording.h"
#include "cli/naming.h"
#include "cli/terminal.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

namespace tlog::cli
{

void require_distinct(const std::vector<std::string> &paths)
{
    namespace fs = std::filesystem;
    std::map<fs::path, std::string> seen;
    for (const std::string &path : paths) {
        std::error_code error; // loading will tell
        fs::path whole = fs::canonical(whole_trace_of(path), error);
        if (error)
            continue;
        if (whole.filename() == "traces.otf2")
            whole = whole.parent_path();
        if (const auto [first, is_new] = seen.try_emplace(whole, path); !is_new)
            throw UsageError(
                fmt::format("{} and {} are the same trace; a repeat needs a run of its own",
                            first->second, path));
    }
}

void for_each_trace(const std::vector<std::string> &paths, const Arguments &arguments,
                    const std::function<void(const Trace &, const Progress &)> &use)
{
    constexpr double loading_share = 0.8;
    const Naming naming = parse_naming(arguments);
    const double step = 1 / static_cast<double>(paths.size());
    ProgressLine line;
    double begin = 0;
    for (const std::string &path : paths) {
        const double loaded = begin + loading_share * step;
        use(load_trace(path, line.between(begin, loaded), naming),
            line.between(loaded, begin + step));
        begin += step;
    }
}

std::string time_cell(std::optional<double> time_s, const char *plus)
{
    if (!time_s)
        return "unknown";
    return std::abs(*time_s) < 0.5e-9
               ? "-"
               : (*time_s < 0 ? "-" : plus) + wording::duration(std::abs(*time_s));
}

void write_differences(const std::vector<wording::RunDifference> &differences,
                       const std::vector<std::string> &names, Page &page)
{
    if (differences.empty())
        return;
    page.heading("What differs");
    std::size_t width = 10;
    for (const wording::RunDifference &row : differences)
        width = std::max(width, std::min<std::size_t>(row.title.size(), 30));
    for (const wording::RunDifference &row : differences) {
        std::string label = fmt::format("  {:{}}  ", row.title, width);
        for (std::size_t first = 0, last = 0; first < names.size(); first = ++last) {
            while (last + 1 < names.size() && row.values[last + 1] == row.values[first])
                ++last;
            page.paragraph(label, fmt::format("{}{}: {}", names[first],
                                              last > first ? " to " + names[last] : "",
                                              row.values[first].value_or("unknown")));
            label.assign(label.size(), ' ');
        }
    }
}

Table difference_table(const std::vector<wording::RunDifference> &differences)
{
    return {"differences", differences.size(), [&differences](std::size_t row) -> Record {
                return {{"key", differences[row].key},
                        {"values", Value::list(differences[row].values)}};
            }};
}

} // namespace tlog::cli
