#include "analysis/read/run_info.h"

#include "analysis/wording/wording.h"
#include "libtrace/format/command_line.h"
#include "libtrace/format/description.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <set>

namespace tlog
{
namespace
{

// Says nothing of the number of ranks or of which cores they had, so that runs of different sizes
// under one policy agree.
std::string binding_of(const Trace &trace)
{
    std::set<std::uint32_t> sizes;
    bool has_unbound = false;
    for (const Rank &rank : trace.ranks) {
        if (!rank.cores || !rank.host_cores)
            continue;
        if (*rank.cores < *rank.host_cores)
            sizes.insert(*rank.cores);
        else
            has_unbound = true;
    }
    if (sizes.empty())
        return has_unbound ? "not bound" : "";
    return fmt::format(
        "{}{} for each {}", sizes.size() > 1 ? fmt::format("{} to ", *sizes.begin()) : "",
        wording::counted(*sizes.rbegin(), "core"), has_unbound ? "of some ranks" : "rank");
}

std::string line_of(const std::vector<std::string> &words)
{
    std::string joined;
    for (const std::string &word : words)
        joined += word + '\0';
    char line[TLOG_COMMAND_LINE_SIZE];
    tlog_command_line(line, joined.data(), joined.size(), false);
    return line;
}

} // namespace

void add_description(RunInfo &run, const std::string &name, std::string value)
{
    if (name == TLOG_ABOUT_COMMAND && !run.commands.empty()) {
        run.commands.back().line = std::move(value);
    } else if (name == TLOG_ABOUT_LABEL && run.label.empty()) {
        run.label = std::move(value);
    } else if (name == TLOG_ABOUT_PROCESSOR) {
        run.processor = std::move(value);
    } else if (name == TLOG_ABOUT_DIRECTORY) {
        // The settings follow it, so from here on a variable that is not listed was not set.
        run.directory = std::move(value);
        run.settings.emplace();
    } else if (name.starts_with(TLOG_ABOUT_SETTING) && run.settings) {
        run.settings->emplace(name.substr(std::strlen(TLOG_ABOUT_SETTING)), std::move(value));
    }
}

// A launcher gives each command consecutive ranks, so a binary search finds where it ends, and few
// files are opened.
void add_commands(RunInfo &run, std::uint32_t ranks,
                  const std::function<std::vector<std::string>(std::uint32_t)> &words_of)
{
    constexpr std::size_t most_commands = 16;
    for (std::uint32_t first = 0; first < ranks && run.commands.size() < most_commands;) {
        const std::vector<std::string> words = words_of(first);
        if (words.empty())
            return;
        if (first == 0 && run.program.empty())
            run.program = words[0].substr(words[0].rfind('/') + 1);
        std::uint32_t last = first, end = ranks;
        for (std::uint32_t rank = ranks - 1; last + 1 < end; rank = last + (end - last) / 2) {
            const std::vector<std::string> other = words_of(rank);
            (other == words || other.empty() ? last : end) = rank;
        }
        run.commands.push_back({line_of(words), first, end - first});
        first = end;
    }
}

void describe_ranks(Trace &trace)
{
    RunInfo &run = trace.run;
    run.ranks = static_cast<std::uint32_t>(trace.ranks.size());
    run.binding = binding_of(trace);
    std::set<std::string_view> seen;
    for (const Rank &rank : trace.ranks) {
        run.threads = std::max(run.threads, rank.working_threads);
        if (!rank.host.empty() && rank.host != "unknown host" && seen.insert(rank.host).second)
            run.hosts.push_back(rank.host);
    }
}

} // namespace tlog
