#include "analysis/load.h"
#include "cli/cache.h"
#include "cli/program_words.h"
#include "cli/terminal.h"
#include "config.h"
#include "libtrace/format/command_line.h"

#include <CLI/CLI.hpp>

#include <csignal>

namespace tlog::cli
{
namespace
{

std::string with_home(const std::string &path)
{
    std::string expanded(tlog_expand_tilde(nullptr, 0, path.c_str()), '\0');
    tlog_expand_tilde(expanded.data(), expanded.size() + 1, path.c_str());
    return expanded;
}

// The parser takes the next word for an option's value, even if that is another option.
std::string refuse_option(const CLI::App &parser, const std::string &word)
{
    const bool is_option =
        word.starts_with("--") || (word.starts_with('-') && parser.get_option_no_throw(word));
    return is_option ? "a path must follow, not the option " + word : "";
}

void declare(CLI::App &app, const Command &command, Arguments &arguments)
{
    CLI::App *parser = app.add_subcommand(command.name, command.summary);
    parser->footer("Examples:\n" + command.examples + "\nMore in: man tlog-" +
                   (app.get_parent() ? app.get_name() : command.name));
    for (const Command &subcommand : command.subcommands)
        declare(*parser, subcommand, arguments);
    if (command.operand.ends_with("..."))
        parser
            ->add_option(command.operand.substr(0, command.operand.size() - 3), arguments.operands,
                         command.operand_help)
            ->type_name("")
            ->required();
    else if (!command.operand.empty())
        parser->add_option(command.operand, arguments.operand, command.operand_help)
            ->type_name("")
            ->required(command.needs_operand);
    for (const Option &option : command.options) {
        const std::string names =
            option.short_name.empty() ? option.name : option.short_name + "," + option.name;
        const bool is_path =
            option.value == "FILE" || option.value == "FOLDER" || option.value == "TRACE";
        const auto store = [&arguments, is_path, name = option.name](const std::string &value) {
            arguments.options[name] = is_path ? with_home(value) : value;
        };
        if (option.value.empty())
            parser->add_flag_callback(
                names, [store] { store(""); }, option.help);
        else if (option.value.ends_with("..."))
            parser->add_option(names, arguments.lists[option.name], option.help)
                ->type_name(option.value.substr(0, option.value.size() - 3));
        else
            parser->add_option_function<std::string>(names, store, option.help)
                ->type_name(option.value)
                ->take_last();
        if (is_path || option.value.ends_with("..."))
            parser->get_option(option.name)->check([parser](const std::string &word) {
                return refuse_option(*parser, word);
            });
    }
}

// A mistyped option's value is taken for the trace, so the parser would blame the trace.
std::string complaint(const CLI::App &app, const CLI::ParseError &error)
{
    for (const std::string &word : app.remaining(true))
        if (word.starts_with('-') && word != "--")
            return "there is no option " + word.substr(0, word.find('='));
    return error.what();
}

int dispatch(int argc, char **argv, std::string &help_command)
{
    const std::vector<Command> commands = {run_command(),
                                           with_cache(report_command()),
                                           with_cache(replay_command()),
                                           with_cache(compare_command()),
                                           with_cache(scaling_command()),
                                           recover_command(),
                                           with_cache(dump_command()),
                                           with_cache(export_command()),
                                           cache_command(),
                                           bench_command()};
    CLI::App app("tlog traces MPI programs, and says who waits, for whom, and what to change.",
                 "tlog");
    app.set_version_flag("--version", "tlog " PACKAGE_VERSION);
    app.get_formatter()->column_width(28);
    app.require_subcommand(1);
    Arguments arguments;
    for (const Command &command : commands)
        declare(app, command, arguments);
    app.footer("To begin:\n"
               "  mpiexec -n 4 tlog run --dir my-trace ./app\n"
               "  tlog report my-trace\n"
               "  tlogview my-trace");

    if (argc < 2) {
        std::cerr << app.help();
        return wrong_call;
    }
    const auto chosen = std::find_if(commands.begin(), commands.end(), [&](const Command &command) {
        return command.name == argv[1];
    });
    std::vector<std::string> words(argv + 1, argv + argc);
    if (chosen != commands.end()) {
        help_command += " " + chosen->name;
        if (chosen->launches_program) {
            words = split_off_program(*chosen, argv, arguments.program);
        } else {
            // A size limit on files should give an error message, like a full disk.
            std::signal(SIGXFSZ, SIG_IGN);
        }
    } else if (argv[1][0] != '-') {
        throw UsageError("there is no command '" + std::string(argv[1]) + "'");
    }

    try {
        std::reverse(words.begin(), words.end());
        app.parse(words);
    } catch (const CLI::Success &request) {
        return app.exit(request);
    } catch (const CLI::ParseError &error) {
        throw UsageError(complaint(app, error));
    }
    if (chosen == commands.end())
        throw UsageError("the command must come first");
    for (const Command &subcommand : chosen->subcommands)
        if (app.get_subcommand(chosen->name)->got_subcommand(subcommand.name)) {
            help_command += " " + subcommand.name;
            return subcommand.action(arguments);
        }
    if (!chosen->action)
        throw UsageError(chosen->name + " needs one of its commands, such as " +
                         chosen->subcommands.front().name);
    return chosen->action(arguments);
}

} // namespace
} // namespace tlog::cli

int main(int argc, char **argv)
{
    using namespace tlog::cli;
    std::string help_command = "tlog";
    try {
        return dispatch(argc, argv, help_command);
    } catch (const UsageError &error) {
        tell(std::string(error.what()) + "; see '" + help_command + " --help'");
        return wrong_call;
    } catch (const std::bad_alloc &) {
        tell(tlog::no_memory_message());
    } catch (const std::exception &error) {
        tell(error.what());
    }
    return no_result;
}
