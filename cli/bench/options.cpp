#include "cli/bench/options.h"

#include "cli/quantity.h"

#include <fmt/core.h>

#include <algorithm>

namespace tlog::cli::bench
{

std::vector<Option> with_bench_options(std::vector<Option> options)
{
    options.insert(
        options.end(),
        {{"--repetitions", "COUNT", "Timings of each figure, at least 5 [20]"},
         {"--nodes", "COUNT", "Nodes to run on [1]"},
         {"--launcher", "COMMAND", "In place of mpiexec; may hold {ranks}, {nodes}, {per_node}"},
         {"--oversubscribe", "", "Run even with more threads than cores, and say so"},
         {"--json", "", "Print JSON, and write only the files that are named"},
         {"--output", "FILE", "Where the JSON goes [tlog-BENCHMARK.json]", "-o"},
         {"--svg", "FILE", "Where the chart goes [beside the JSON]"}});
    return options;
}

std::int64_t parse_count(const std::string &option, const std::string &text, std::int64_t least,
                         std::int64_t most)
{
    const std::string wanted = fmt::format("a whole number from {} to {}", least, most);
    return static_cast<std::int64_t>(
        parse_quantity(option, text,
                       {wanted.c_str(), static_cast<double>(least), static_cast<double>(most),
                        size_units(), true}));
}

std::int64_t count_option(const Arguments &arguments, const std::string &option,
                          std::int64_t fallback, std::int64_t least, std::int64_t most)
{
    const auto text = arguments.get(option);
    return text ? parse_count(option, *text, least, most) : fallback;
}

std::vector<std::string> list_option(const Arguments &arguments, const std::string &option,
                                     const std::string &fallback)
{
    std::vector<std::string> words;
    std::string word;
    for (const unsigned char letter : arguments.get(option).value_or(fallback) + ",") {
        if (letter != ',')
            word += static_cast<char>(std::tolower(letter));
        else if (std::find(words.begin(), words.end(), word) == words.end())
            words.push_back(word);
        if (letter == ',' || word == " ")
            word.clear();
    }
    return words;
}

void require_one_of(const std::string &option, const std::string &word,
                    const std::vector<std::string> &choices)
{
    if (std::find(choices.begin(), choices.end(), word) != choices.end())
        return;
    std::string list;
    for (const std::string &choice : choices)
        list += (list.empty() ? "" : ", ") + choice;
    throw UsageError(fmt::format("{} does not take '{}', only {}", option, word, list));
}

int repetitions_option(const Arguments &arguments)
{
    return static_cast<int>(count_option(arguments, "--repetitions", 20, 5, 10'000));
}

} // namespace tlog::cli::bench

namespace tlog::cli
{

Command bench_command()
{
    Command command;
    command.name = "bench";
    command.summary = "Measure this machine: will overlapping pay, and what does a message cost?";
    command.examples = "  tlog bench overlap --from my-trace\n"
                       "  tlog bench network --nodes 2";
    command.subcommands = {bench::overlap_command(), bench::network_command()};
    return command;
}

} // namespace tlog::cli
