#include "analysis/choose_cache.h"

#include "analysis/base/spill.h"
#include "analysis/wording/input.h"

#include <fmt/core.h>

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

namespace tlog
{
namespace
{

namespace fs = std::filesystem;

constexpr std::uint64_t default_limit = std::uint64_t{4} << 30;

std::optional<std::string> variable(const char *name)
{
    const char *value = std::getenv(name);
    return value && *value ? std::optional<std::string>(value) : std::nullopt;
}

std::string in_lower_case(std::string_view text)
{
    std::string lower(text);
    for (char &letter : lower)
        letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    return lower;
}

bool is_switched_on()
{
    const std::string given = variable("TLOG_CACHE").value_or("on");
    const auto is_among = [word = in_lower_case(given)](std::vector<std::string> words) {
        return std::ranges::count(words, word) > 0;
    };
    if (is_among({"0", "off", "no", "false"}))
        return false;
    if (is_among({"1", "on", "yes", "true"}))
        return true;
    throw std::invalid_argument(fmt::format("TLOG_CACHE takes on or off, not '{}'", given));
}

std::optional<std::uint64_t> chosen_limit()
{
    const auto given = variable("TLOG_CACHE_SIZE");
    if (!given)
        return std::nullopt;
    if (const auto amount = wording::read_amount(*given)) {
        const std::string unit = in_lower_case(amount->unit);
        double bytes = amount->number;
        for (const std::string prefix : {"", "k", "m", "g", "t"}) {
            if ((unit == prefix || unit == prefix + "b" || unit == prefix + "ib") && bytes >= 0 &&
                bytes < 1e19)
                return static_cast<std::uint64_t>(bytes);
            bytes *= 1024;
        }
    }
    throw std::invalid_argument(
        fmt::format("TLOG_CACHE_SIZE takes a size such as 500M or 20G, not '{}'", *given));
}

std::string default_folder()
{
    if (const auto base = variable("XDG_CACHE_HOME"); base && base->starts_with('/'))
        return *base + "/tlog";
    const auto home = variable("HOME");
    return home ? *home + "/.cache/tlog" : "";
}

// As an absolute path, since the processes of an analysis may start in different folders.
std::string usable_folder(std::string named)
{
    if (const auto home = variable("HOME"); home && (named == "~" || named.starts_with("~/")))
        named.replace(0, 1, *home);
    std::error_code error;
    fs::create_directories(named, error);
    if (!error && access(named.c_str(), W_OK | X_OK) != 0)
        error.assign(errno, std::generic_category());
    if (error)
        throw std::invalid_argument(
            fmt::format("cannot use '{}' for the cache: {}", named, error.message()));
    return fs::absolute(named);
}

} // namespace

void choose_cache(std::optional<std::string> folder, bool is_off,
                  std::function<void(const std::string &)> note)
{
    const bool is_named_here = folder.has_value();
    CacheSettings settings{default_folder(), chosen_limit(), std::move(note)};
    if (!folder)
        folder = variable("TLOG_CACHE_DIR");
    if (folder) {
        settings.folder = usable_folder(*folder);
        set_spill_folder(settings.folder);
    } else {
        settings.limit = settings.limit.value_or(default_limit);
    }
    if (is_off || (!is_switched_on() && !is_named_here))
        settings.folder.clear();
    use_cache(std::move(settings));
}

} // namespace tlog
