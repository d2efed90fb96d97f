// Keeps values in the cache, with their columns. All of this is collective. Columns that come from
// the cache cannot be changed, and must not outlive the trace.
#pragma once

#include "analysis/base/serial.h"
#include "analysis/model/shards.h"

#include <functional>

namespace tlog
{

// For what this version of the analysis makes of these bytes.
std::string cache_key(const std::string &description);

using Take = std::function<bool(std::string_view, Store *)>;

// Calls `take` unless the entry is missing or damaged; `take` may refuse it too, as outdated.
bool recall_bytes(const Trace &trace, const std::string &key, const Take &take);
// Returns the bytes for which there was no room; else 0. Other failures cost only the entry. In a
// process that is alone, `take` gets the new entry as from recall_bytes().
std::uint64_t remember_bytes(const Trace &trace, const std::string &key,
                             const std::function<std::string(Store *)> &pack_into,
                             const Take &take = {});
// Tells the user of what that has returned, once for each trace.
void note_lack_of_room(const Trace &trace, std::uint64_t bytes);

template <class T>
bool recall(const Trace &trace, const std::string &key, T &value)
{
    return recall_bytes(trace, key, [&](std::string_view bytes, Store *store) {
        value = unpack<T>(bytes, store);
        return true;
    });
}

template <class T>
std::uint64_t remember(const Trace &trace, const std::string &key, const T &value)
{
    return remember_bytes(trace, key, [&](Store *store) { return pack(value, store); });
}

// What make() returns, which must follow from the trace and `description` alone.
template <class Make>
auto cached(const Trace &trace, const std::string &description, Make make)
{
    if (trace.shards->key.empty())
        return make();
    const std::string key = cache_key(trace.shards->key + description);
    decltype(make()) value;
    if (!recall(trace, key, value)) {
        value = make();
        note_lack_of_room(trace, remember(trace, key, value));
    }
    return value;
}

} // namespace tlog
