// An entry holds a store's segments, and a manifest: a digest of the rest, the key, the segments'
// sizes and digests, and the packed value.
#include "analysis/model/cached.h"

#include "analysis/base/cache.h"
#include "analysis/base/file.h"
#include "analysis/base/progress.h"
#include "analysis/base/store.h"

#include <fmt/core.h>

#include <fstream>
#include <system_error>

namespace tlog
{

extern const char *const sources_digest; // see fragment.am

namespace
{

struct Header {
    std::string key;
    std::vector<Store::Segment> segments;
};

// What follows its digest; empty if it is damaged.
std::string read_manifest(const CacheEntry &entry)
{
    const File file(entry.path() + "/manifest");
    const std::vector<std::uint8_t> bytes = file.read(0, file.size());
    const std::string_view all(reinterpret_cast<const char *>(bytes.data()), bytes.size());
    if (all.size() < sizeof(Digest) || unpack<Digest>(all) != digest_of(all.substr(sizeof(Digest))))
        return {};
    return std::string(all.substr(sizeof(Digest)));
}

bool write_manifest(const CacheEntry &entry, const std::string &content)
{
    std::ofstream file(entry.path() + "/manifest", std::ios::binary);
    file << pack(digest_of(content)) << content;
    file.close();
    return file.good();
}

void keep_mapped(Shards &shards, std::shared_ptr<Store> store)
{
    const std::lock_guard lock(shards.mutex);
    shards.cached.push_back(std::move(store));
}

// A small trace opens at once anyway, and many clusters have a read-only home on their nodes.
void note_unusable_folder(const Trace &trace, int error)
{
    constexpr std::uint64_t notable_events = 1'000'000;
    const CacheSettings &cache = cache_settings();
    const std::lock_guard lock(trace.shards->mutex);
    if (!std::exchange(trace.shards->lacks_room, true) && trace.events >= notable_events &&
        cache.note)
        cache.note(
            fmt::format("cannot use {} for the cache: {}; to open {} at once next time, name "
                        "another folder by --cache-dir",
                        cache.folder, std::generic_category().message(error), trace.path));
}

// Only process 0 has the entry, and gets the packed `value`. Returns the bytes for which there is
// no room.
std::uint64_t finish_entry(Store &store, CacheEntry *entry, Processes &processes,
                           const std::string &key,
                           const std::function<std::string(Store *)> &pack_into, std::string &value)
{
    store.forget_uses();
    std::uint64_t lacking = 0;
    if (processes.index() == 0) {
        value = store.take_in(pack_into);
        const std::uint64_t bytes = store.bytes_in_use() + value.size();
        lacking = entry && entry->make_room(bytes) ? 0 : bytes;
    }
    lacking = unpack<std::uint64_t>(processes.broadcast(pack(lacking)));
    if (lacking > 0) {
        store.forget_uses();
        return lacking;
    }
    store.commit(processes);
    const std::string header = pack(Header{key, store.seal(processes)});
    if (entry && write_manifest(*entry, header + value) && entry->publish(key))
        store.moved_to(entry->path());
    return 0;
}

} // namespace

std::string cache_key(const std::string &description)
{
    return digest_of(sources_digest + (__VERSION__ + description)).hex();
}

bool recall_bytes(const Trace &trace, const std::string &key, const Take &take)
{
    Processes &processes = *trace.processes;
    const auto entry = processes.index() == 0 ? CacheEntry::open(key) : nullptr;
    const std::string manifest = processes.broadcast(entry ? read_manifest(*entry) : "");
    if (!manifest.empty()) {
        Archive<true> reader{manifest};
        Header header;
        reader(header);
        const std::string folder = processes.broadcast(entry ? entry->path() : "");
        auto store =
            header.key == key ? Store::open(folder, entry, header.segments, processes) : nullptr;
        if (store && take(reader.buffer, store.get())) {
            keep_mapped(*trace.shards, std::move(store));
            return true;
        }
    }
    if (entry)
        entry->discard();
    return false;
}

std::uint64_t remember_bytes(const Trace &trace, const std::string &key,
                             const std::function<std::string(Store *)> &pack_into, const Take &take)
{
    Processes &processes = *trace.processes;
    std::string value;
    if (processes.is_alone()) {
        const auto entry = CacheEntry::make();
        if (!entry) {
            note_unusable_folder(trace, errno);
            return 0;
        }
        std::uint64_t bytes = 0;
        const auto pack_and_count = [&](Store *store) {
            std::string packed = pack_into(store);
            bytes = store->bytes_in_use() + packed.size();
            return packed;
        };
        try {
            auto store = std::make_shared<Store>(entry->path(), entry, processes);
            const std::uint64_t lacking =
                finish_entry(*store, entry.get(), processes, key, pack_and_count, value);
            if (lacking == 0 && take && take(value, store.get()))
                keep_mapped(*trace.shards, std::move(store));
            return lacking;
        } catch (const TraceError &) { // a quota, for instance
            return bytes;
        } catch (const std::bad_alloc &) {
            return 0;
        }
    }
    // Most columns are in the shared store already, so it becomes the cache entry. A new shared
    // store is made when one is next needed.
    Shards &shards = *trace.shards;
    Store &store = shared_store(trace);
    if (processes.index() == 0 && !shards.entry && !CacheEntry::make())
        note_unusable_folder(trace, errno);
    const std::uint64_t lacking =
        finish_entry(store, shards.entry.get(), processes, key, pack_into, value);
    keep_mapped(shards, std::exchange(shards.shared, nullptr));
    shards.entry.reset();
    shards.expected_bytes = 0;
    return lacking;
}

void note_lack_of_room(const Trace &trace, std::uint64_t bytes)
{
    const CacheSettings &cache = cache_settings();
    const std::lock_guard lock(trace.shards->mutex);
    if (bytes == 0 || trace.processes->index() > 0 || !cache.note ||
        std::exchange(trace.shards->lacks_room, true))
        return;
    // What is kept of this trace already is in use, so it cannot make room.
    for (const auto &store : trace.shards->cached)
        bytes += store->bytes_in_use();
    cache.note(
        fmt::format("the analysis of {} takes {}, for which {} has no room; to open it at "
                    "once next time, name a folder with more room by --cache-dir{}",
                    trace.path, megabytes(bytes), cache.folder,
                    bytes > cache.limit.value_or(bytes) ? ", or raise TLOG_CACHE_SIZE" : ""));
}

} // namespace tlog
