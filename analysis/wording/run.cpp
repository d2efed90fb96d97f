#include "analysis/wording/run.h"

#include "analysis/wording/wording.h"

#include <fmt/core.h>

#include <algorithm>
#include <ctime>
#include <set>

namespace tlog::wording
{
namespace
{

bool starts_character(char byte)
{
    return (static_cast<unsigned char>(byte) & 0xc0) != 0x80;
}

// Cuts out the middle, as the end of a command often names its input.
std::string elided(const std::string &text)
{
    constexpr std::size_t most = 60, head = 30;
    std::vector<std::size_t> starts;
    for (std::size_t at = 0; at < text.size(); ++at)
        if (starts_character(text[at]))
            starts.push_back(at);
    if (starts.size() <= most)
        return text;
    return text.substr(0, starts[head]) + "…" +
           text.substr(starts[starts.size() - (most - head - 1)]);
}

// "/usr/bin/lmp -in ../in.melt" gives "lmp -in in.melt". Quoted words stay whole.
std::string without_folders(std::string_view line)
{
    std::string result;
    std::size_t word = 0; // where the present one starts in `result`
    bool is_quoted = false;
    for (std::size_t at = 0; at < line.size(); ++at) {
        const char character = line[at];
        const bool has_more = at + 1 < line.size() && line[at + 1] != ' ';
        // The first word is a path in any case. Elsewhere "1/3" may be a number.
        const bool is_path =
            word == 0 || word == result.size() || result[word] < '0' || result[word] > '9';
        if (character == '/' && !is_quoted && has_more && is_path) {
            result.resize(word);
            continue;
        }
        result += character;
        if (character == '\\' && !is_quoted && has_more)
            result += line[++at];
        else if (character == '\'')
            is_quoted = !is_quoted;
        else if (!is_quoted && (character == ' ' || character == '='))
            word = result.size();
    }
    return result;
}

std::string host_list(const std::vector<std::string> &hosts)
{
    constexpr std::size_t most = 4;
    std::string text;
    for (std::size_t index = 0; index < std::min(hosts.size(), most); ++index)
        text += (index > 0 ? ", " : "") + hosts[index];
    return hosts.size() > most ? fmt::format("{} and {} more", text, number(hosts.size() - most))
                               : text;
}

// Also those that are unknown, with no value. So all runs give the same list.
std::vector<RunFact> fixed_facts(const RunInfo &run)
{
    const auto count = [](std::uint32_t value) { return value > 0 ? number(value) : ""; };
    return {{"label", "Label", run.label},
            {"program", "Program", run.program},
            {"command", "Command", command_line(run)},
            {"directory", "Directory", run.directory},
            {"started", "Started", start_time(run)},
            {"ranks", "Ranks", count(run.ranks)},
            {"threads", "Threads per rank", count(run.threads)},
            {"hosts", "Hosts", host_list(run.hosts)},
            {"processor", "Processor", run.processor},
            {"binding", "Binding", run.binding},
            {"mpi_library", "MPI", run.mpi_library}};
}

bool differs(const RunDifference &row)
{
    std::set<std::string> known;
    for (const std::optional<std::string> &value : row.values)
        if (value)
            known.insert(*value);
    return known.size() > 1;
}

} // namespace

std::string command_line(const RunInfo &run)
{
    if (run.commands.empty())
        return "";
    const RunCommand &last = run.commands.back();
    const bool has_more = last.first_rank + last.ranks < run.ranks;
    if (run.commands.size() == 1 && !has_more)
        return last.line;
    std::string text;
    for (const RunCommand &command : run.commands)
        text += fmt::format("{}-n {} {}", text.empty() ? "" : " : ", command.ranks, command.line);
    return has_more ? text + " : …" : text;
}

std::string start_time(const RunInfo &run)
{
    const std::time_t moment = run.started.value_or(0);
    std::tm parts{};
    char text[64];
    if (!run.started || !gmtime_r(&moment, &parts))
        return "";
    return {text, std::strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", &parts)};
}

std::string short_name(const RunInfo &run, std::string_view path)
{
    if (!run.label.empty())
        return elided(run.label);
    std::string name;
    for (const RunCommand &command : run.commands)
        if (!command.line.empty())
            name += (name.empty() ? "" : " : ") + without_folders(command.line);
    return elided(!name.empty() ? name : !run.program.empty() ? run.program : std::string(path));
}

std::string short_name(const Trace &trace)
{
    return short_name(trace.run, trace.path);
}

std::vector<RunFact> run_facts(const RunInfo &run)
{
    std::vector<RunFact> facts = fixed_facts(run);
    std::erase_if(facts, [&](const RunFact &fact) {
        return fact.value.empty() || (fact.key == "program" && !run.commands.empty());
    });
    if (run.settings)
        for (const auto &[name, value] : *run.settings)
            facts.push_back({name, name, value, true});
    return facts;
}

std::vector<RunDifference> run_differences(std::span<const RunInfo *const> runs)
{
    std::vector<RunDifference> rows;
    std::set<std::string> variables;
    for (const RunInfo *run : runs) {
        const std::vector<RunFact> facts = fixed_facts(*run);
        rows.resize(facts.size());
        for (std::size_t index = 0; index < facts.size(); ++index) {
            const RunFact &fact = facts[index];
            rows[index].key = fact.key;
            rows[index].title = fact.title;
            rows[index].values.push_back(fact.value.empty() ? std::nullopt
                                                            : std::optional(fact.value));
        }
        if (run->settings)
            for (const auto &setting : *run->settings)
                variables.insert(setting.first);
    }
    for (const std::string &name : variables) {
        RunDifference row{name, name, {}};
        for (const RunInfo *run : runs) {
            std::optional<std::string> value;
            if (run->settings)
                value = run->settings->contains(name) ? run->settings->at(name) : "not set";
            row.values.push_back(std::move(value));
        }
        rows.push_back(std::move(row));
    }
    std::erase_if(rows,
                  [](const RunDifference &row) { return row.key == "started" || !differs(row); });
    return rows;
}

} // namespace tlog::wording
