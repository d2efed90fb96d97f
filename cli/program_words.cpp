#include "cli/program_words.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <sstream>
#include <unistd.h>

namespace tlog::cli
{
namespace
{

bool is_executable(const std::filesystem::path &file)
{
    std::error_code error;
    return is_regular_file(file, error) && access(file.c_str(), X_OK) == 0;
}

// A mistyped value is still a value, so that the tracer complains and the program runs.
bool is_value_of_switch(char **word)
{
    for (const char *also_a_program : {"yes", "true", "false"})
        if (std::strcmp(*word, also_a_program) == 0)
            return word[1] != nullptr;
    return word[1] && **word != '-' && !std::strchr(*word, '/') && !is_executable(*word) &&
           find_on_path(*word).empty();
}

} // namespace

std::string find_on_path(const std::string &name)
{
    const char *path = std::getenv("PATH");
    std::istringstream folders(path ? path : "");
    for (std::string folder; std::getline(folders, folder, ':');)
        if (const auto file = std::filesystem::path(folder) / name; is_executable(file))
            return file;
    return "";
}

std::vector<std::string> split_off_program(const Command &command, char **argv, char **&program)
{
    std::vector<std::string> words = {command.name};
    for (program = argv + 2; *program && **program == '-';) {
        const std::string word = words.emplace_back(*program++);
        if (word == "--")
            break;
        const auto option =
            std::find_if(command.options.begin(), command.options.end(), [&](const Option &known) {
                return word == known.name || word == known.short_name;
            });
        if (option == command.options.end() || option->value.empty() || !*program)
            continue;
        if (option->value == "on|off")
            words.emplace_back(is_value_of_switch(program) ? *program++ : "on");
        else if (std::strchr(*program, '/') && is_executable(*program))
            throw UsageError(word + " needs a value before the program " + *program);
        else
            words.emplace_back(*program++);
    }
    if (*program)
        words.emplace_back(*program);
    return words;
}

} // namespace tlog::cli
