#include "cli/naming.h"

namespace tlog::cli
{
namespace
{

std::vector<std::string> patterns_of(const Arguments &arguments, const std::string &option)
{
    const auto list = arguments.get(option);
    std::vector<std::string> patterns = split_patterns(list.value_or(""));
    if (list && patterns.empty())
        throw UsageError(option + " takes parts of names, such as libsolver or halo.c,comm.c");
    return patterns;
}

} // namespace

std::vector<Option> with_naming_options(std::vector<Option> options)
{
    options.insert(
        options.end(),
        {{"--own", "NAMES", "These libraries, files or functions are your own code too"},
         {"--not-own", "NAMES", "These are not, so show their callers: comm.c,libhalo"}});
    return options;
}

Naming parse_naming(const Arguments &arguments)
{
    return {{patterns_of(arguments, "--own"), patterns_of(arguments, "--not-own")},
            arguments.has("--all")};
}

} // namespace tlog::cli
