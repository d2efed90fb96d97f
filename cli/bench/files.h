// The JSON file and the chart of a benchmark.
#pragma once

#include "cli/command.h"

namespace tlog::cli::bench
{

class Files
{
public:
    // Throws now if a file cannot be written, so that no measurement is lost. A default name never
    // replaces an earlier file.
    Files(const Arguments &arguments, const std::string &stem);

    bool prints_json() const { return prints_json_; }
    void write(const std::string &json, const std::string &svg) const;

private:
    bool prints_json_;
    std::optional<std::string> json_;
    std::optional<std::string> svg_;
};

} // namespace tlog::cli::bench
