#include "cli/inputs.h"

#include "analysis/read/trace_files.h"

#include <filesystem>

namespace tlog::cli
{

void protect_trace(const std::string &trace, const std::optional<std::string> &output)
{
    if (output && *output != "-" && is_file_of_trace(*output, trace))
        throw UsageError("will not overwrite " + *output + ", which is a file of the trace " +
                         trace);
}

void protect_inputs(const Arguments &arguments)
{
    const auto network = arguments.get("--network");
    for (const char *option : {"--output", "--svg"}) {
        const auto output = arguments.get(option);
        protect_trace(arguments.operand, output);
        for (const std::string &trace : arguments.operands)
            protect_trace(trace, output);
        for (const auto &[name, traces] : arguments.lists)
            for (const std::string &trace : traces)
                protect_trace(trace, output);
        std::error_code error;
        if (output && network && std::filesystem::equivalent(*output, *network, error))
            throw UsageError("will not overwrite " + *output + ", which --network reads");
    }
}

} // namespace tlog::cli
