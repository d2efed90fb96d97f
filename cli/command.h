// What a subcommand tells main about itself. Only main.cpp knows the parser, which is slow to
// compile.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace tlog::cli
{

enum ExitStatus { has_result = 0, no_result = 1, wrong_call = 2, above_limit = 3 };

// Ends the command with `wrong_call`; any other exception ends it with `no_result`.
struct UsageError : std::runtime_error {
    using std::runtime_error::runtime_error;
};

struct Option {
    std::string name;  // such as "--dir"
    std::string value; // such as "FOLDER"; empty for a flag
    std::string help;
    std::string short_name = {};
};

struct Arguments {
    std::map<std::string, std::string> options; // those that were given, by name
    std::string operand;
    std::vector<std::string> operands; // in place of that, if the command's ends in "..."
    std::map<std::string, std::vector<std::string>> lists; // of options whose value does
    char **program = nullptr; // for a command that launches one; ends with a null pointer

    bool has(const std::string &name) const { return options.count(name) != 0; }

    std::optional<std::string> get(const std::string &name) const
    {
        const auto found = options.find(name);
        return found == options.end() ? std::nullopt : std::optional(found->second);
    }
};

struct Command {
    std::string name;
    std::string summary;
    std::string operand;
    std::string operand_help;
    std::vector<Option> options;
    std::string examples;
    std::function<int(const Arguments &)> action;
    // The operand and all that follows it are a program's command line.
    bool launches_program = false;
    bool needs_operand = true;
    std::vector<Command> subcommands = {}; // in place of an operand, options and an action
};

Command run_command();
Command report_command();
Command replay_command();
Command compare_command();
Command scaling_command();
Command recover_command();
Command dump_command();
Command export_command();
Command bench_command();

} // namespace tlog::cli
