// The folder in which results are kept between runs. Each entry is a folder that is filled under a
// temporary name and then renamed, so a kill leaves no half entry. A shared lock on a file in it
// keeps other processes from removing it, and that file's age tells which entry to drop first.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

namespace tlog
{

struct CacheSettings {
    std::string folder;                 // empty: there is no cache
    std::optional<std::uint64_t> limit; // in bytes
    // Is told why a trace is not kept.
    std::function<void(const std::string &)> note;
};

// For the whole process, before its first analysis. Without it there is no cache.
void use_cache(CacheSettings settings);
const CacheSettings &cache_settings();

class CacheEntry
{
public:
    // These give null if there is no cache, or no such entry. A key is made of letters and digits.
    static std::shared_ptr<CacheEntry> open(const std::string &key);
    // An entry without a key yet, which is removed unless it gets one.
    static std::shared_ptr<CacheEntry> make();

    CacheEntry(const CacheEntry &) = delete;
    CacheEntry &operator=(const CacheEntry &) = delete;
    ~CacheEntry();

    const std::string &path() const { return path_; }
    // Drops the entries that were used least recently, until this one may hold that many bytes.
    bool make_room(std::uint64_t bytes) const;
    // Changes path(). False if another process was first.
    bool publish(const std::string &key);
    // Takes the key away. The files stay until their last user is done.
    void discard();

private:
    CacheEntry(std::string path, int lock) : path_(std::move(path)), lock_(lock) {}

    std::string path_;
    int lock_;
};

struct CacheUsage {
    std::size_t entries = 0;
    std::uint64_t bytes = 0;
};

CacheUsage cache_usage();
// Removes all entries that are not in use, and nothing else in the folder.
void clear_cache();

std::uint64_t bytes_on_disk(const std::string &folder);

} // namespace tlog
