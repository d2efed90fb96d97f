#include "cli/bench/files.h"

#include "cli/inputs.h"
#include "cli/output.h"
#include "cli/terminal.h"

#include <fmt/core.h>

#include <sys/stat.h>
#include <unistd.h>

namespace tlog::cli::bench
{
namespace
{

bool exists(const std::string &path)
{
    return access(path.c_str(), F_OK) == 0;
}

void save(const std::optional<std::string> &path, const std::string &text)
{
    Output output(path);
    output.write(text);
    output.finish();
}

} // namespace

Files::Files(const Arguments &arguments, const std::string &stem)
    : prints_json_(arguments.has("--json")), json_(arguments.get("--output")),
      svg_(arguments.get("--svg"))
{
    if (json_ == "-") {
        prints_json_ = true;
        json_.reset();
    }
    if (svg_ == "-" || svg_ == "" || json_ == "")
        throw UsageError("--output and --svg take the name of a file");
    if (!prints_json_ && !json_) {
        std::string name = stem;
        for (int number = 2; exists(name + ".json") || exists(name + ".svg"); number++)
            name = fmt::format("{}-{}", stem, number);
        json_ = name + ".json";
    }
    if (!prints_json_ && !svg_ && !json_->starts_with("/dev/"))
        svg_ = json_->substr(0, json_->ends_with(".json") ? json_->rfind('.') : json_->size()) +
               ".svg";
    if (json_ && json_ == svg_)
        throw UsageError("--output and --svg name the same file");
    for (const std::optional<std::string> &path : {json_, svg_}) {
        if (const auto trace = arguments.get("--from"))
            protect_trace(*trace, path);
        // Opening a link would empty the file behind it.
        struct stat status = {};
        if (path && (lstat(path->c_str(), &status) != 0 || S_ISREG(status.st_mode) ||
                     S_ISDIR(status.st_mode)))
            const Output trial(path);
    }
}

void Files::write(const std::string &json, const std::string &svg) const
{
    if (prints_json_)
        save(std::nullopt, json);
    if (json_)
        save(json_, json);
    if (svg_)
        save(svg_, svg);
    if (json_ && svg_)
        tell(fmt::format("wrote {} and {}", *json_, *svg_));
    else if (json_ || svg_)
        tell("wrote " + json_.value_or(svg_.value_or("")));
}

} // namespace tlog::cli::bench
