// Reads a network file. Users edit these, so whatever is unclear is an error that names its place.
#include "analysis/base/file.h"
#include "analysis/network/model.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <cmath>
#include <set>

namespace tlog
{
namespace
{

using Json = nlohmann::json;

constexpr std::uint64_t largest_file = 16 << 20;
constexpr int deepest_nesting = 16;

struct Limits {
    double least;
    double most;
    const char *meaning;
};
constexpr Limits byte_count = {0, 1e15, "a whole number of bytes"};
constexpr Limits latency = {0, 100, "a number of seconds from 0 to 100"};
constexpr Limits bandwidth = {1e3, 1e18, "a number of bytes a second from 1e3 to 1e18"};

[[noreturn]] void refuse(const std::string &place, const Json &value, const char *expected)
{
    const std::string found = value.dump(-1, ' ', true, Json::error_handler_t::replace);
    throw NetworkFileError(fmt::format("{} is {:.40}, but must be {}", place, found, expected));
}

const Json &required(const Json &object, const std::string &place, const char *name)
{
    if (!object.contains(name))
        throw NetworkFileError(fmt::format("{} has no \"{}\"", place, name));
    return object[name];
}

const Json *known(const Json &object, const char *name)
{
    return object.contains(name) && !object[name].is_null() ? &object[name] : nullptr;
}

double number(const Json &value, const std::string &place, const Limits &limits)
{
    if (!value.is_number() || value.get<double>() < limits.least ||
        value.get<double>() > limits.most)
        refuse(place, value, limits.meaning);
    return value.get<double>();
}

std::uint64_t bytes(const Json &value, const std::string &place)
{
    const double count = number(value, place, byte_count);
    if (count != std::floor(count))
        refuse(place, value, byte_count.meaning);
    return static_cast<std::uint64_t>(count);
}

SizeRanges ranges_of(const Json &pattern, const std::string &name)
{
    const Json &list = required(pattern, name, "ranges");
    if (!list.is_array() || list.empty())
        refuse(name + ".ranges", list, "a list of one or more ranges");
    SizeRanges ranges;
    for (const Json &entry : list) {
        const std::string place = fmt::format("{}.ranges[{}]", name, ranges.size());
        const auto field = [&](const char *key, const Limits &limits) {
            return number(required(entry, place, key), place + "." + key, limits);
        };
        const Json &from = required(entry, place, "from_bytes");
        const SizeRange range = {bytes(from, place + ".from_bytes"), field("latency_s", latency),
                                 field("bandwidth_bytes_per_s", bandwidth)};
        if (ranges.empty() ? range.from_bytes != 0 : range.from_bytes <= ranges.back().from_bytes)
            refuse(place + ".from_bytes", from,
                   ranges.empty() ? "0 in the first range" : "above that of the range before");
        ranges.push_back(range);
    }
    return ranges;
}

Json parse(const std::vector<std::uint8_t> &text)
{
    if (text.empty())
        throw NetworkFileError("it is empty");
    if (text.size() > 1 && (text[0] >= 0xfe || text[0] == 0 || text[1] == 0))
        throw NetworkFileError("it is UTF-16 or binary; save it as UTF-8");
    // The parser would silently keep the last of two equal names.
    std::vector<std::set<std::string>> names;
    const auto check = [&](int depth, Json::parse_event_t event, Json &parsed) {
        if (depth > deepest_nesting)
            throw NetworkFileError("it is nested too deeply");
        if (event == Json::parse_event_t::object_start)
            names.emplace_back();
        else if (event == Json::parse_event_t::object_end)
            names.pop_back();
        else if (event == Json::parse_event_t::key && !names.back().insert(parsed).second)
            throw NetworkFileError(fmt::format("{} stands twice in one object", parsed.dump()));
        return true;
    };
    try {
        return Json::parse(text, check, true, /* ignore_comments = */ true);
    } catch (const Json::exception &error) {
        const std::string_view reason = error.what();
        throw NetworkFileError(
            fmt::format("it is not JSON: {:.200}", reason.substr(reason.find(' ') + 1)));
    }
}

NetworkModel model_of(const Json &root)
{
    const Json *format = known(root, "format");
    if (!format || *format != "tlog-network")
        throw NetworkFileError("it lacks \"format\": \"tlog-network\", which 'tlog bench network' "
                               "writes");
    if (const Json &version = required(root, "it", "version"); version != 1)
        refuse("version", version, "1 for this tlog");

    NetworkModel model;
    model.ping_pong = ranges_of(required(root, "it", "ping_pong"), "ping_pong");
    if (const Json *limit = known(root, "eager_limit_bytes"))
        model.eager_limit = bytes(*limit, "eager_limit_bytes");
    if (const Json *same = known(root, "same_host")) {
        if (!same->is_boolean())
            refuse("same_host", *same, "true, false or null");
        model.same_host = same->get<bool>();
    }
    if (const Json *library = known(root, "mpi_library")) {
        if (!library->is_string())
            refuse("mpi_library", *library, "text");
        model.mpi_library = library->get<std::string>();
    }
    return model;
}

} // namespace

NetworkModel load_network(const std::string &path)
{
    try {
        const File file(path);
        if (!file.error().empty())
            throw NetworkFileError(file.error());
        if (file.size() > largest_file)
            throw NetworkFileError("it is far too large to be one");
        return model_of(parse(file.read(0, file.size())));
    } catch (const NetworkFileError &error) {
        throw NetworkFileError(
            fmt::format("cannot use the network file {}: {}", path, error.what()));
    }
}

} // namespace tlog
