#include "analysis/base/cache.h"

#include "analysis/base/digest.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <vector>

namespace tlog
{
namespace
{

namespace fs = std::filesystem;

constexpr std::string_view entry_prefix = "tlog-entry-";
constexpr std::string_view unnamed_prefix = "tlog-entry-new-";
// Limited, since making an entry scans all others, and a home folder may have a quota of files.
constexpr std::size_t most_entries = 500;

CacheSettings &settings()
{
    static CacheSettings chosen;
    return chosen;
}

std::string path_of(std::string_view prefix, std::string_view name)
{
    return (settings().folder + "/").append(prefix).append(name);
}

// It is part of an unnamed entry's name, since some file systems lock only within one host.
std::string host_tag()
{
    std::string name(256, '\0');
    gethostname(name.data(), name.size() - 1);
    return digest_of(name).hex();
}

bool is_unnamed(const fs::path &entry)
{
    return entry.filename().string().starts_with(unnamed_prefix);
}

// A named folder may hold the user's own files, under any other name.
bool is_entry(const fs::path &entry)
{
    constexpr std::size_t digits = 32;
    const std::string name = entry.filename();
    const std::size_t first = is_unnamed(entry) ? unnamed_prefix.size() : entry_prefix.size();
    const std::size_t suffix = is_unnamed(entry) ? sizeof "-XXXXXX" - 1 : 0;
    return name.starts_with(entry_prefix) && name.size() == first + digits + suffix &&
           name.find_first_not_of("0123456789abcdef", first) >= first + digits;
}

// A descriptor that holds the lock, or -1. A file system without locks is taken to grant them.
int lock_entry(const std::string &entry, int kind)
{
    const int lock =
        open((entry + "/lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (lock < 0)
        return -1;
    struct stat status = {};
    // A link count of 0 means that the entry was removed before we had the lock.
    if ((flock(lock, kind | LOCK_NB) == 0 || errno != EWOULDBLOCK) && fstat(lock, &status) == 0 &&
        status.st_nlink > 0 && status.st_uid == geteuid())
        return lock;
    close(lock);
    return -1;
}

// The lock file is removed last, or another process could lock a new one and use a half-removed
// entry.
bool remove_unless_used(const fs::path &entry)
{
    const int lock = lock_entry(entry, LOCK_EX);
    if (lock < 0)
        return false;
    std::error_code error;
    for (fs::directory_iterator file(entry, error); !error && file != fs::directory_iterator();
         file.increment(error))
        if (std::error_code ignored; file->path().filename() != "lock")
            fs::remove_all(file->path(), ignored);
    fs::remove(entry / "lock", error);
    close(lock);
    return fs::remove(entry, error);
}

// Where a lock cannot tell whether an unnamed entry's process is alive, only its age does.
bool may_be_in_work(const fs::path &entry)
{
    if (!is_unnamed(entry))
        return false;
    std::error_code error;
    if (fs::last_write_time(entry, error) <
        fs::file_time_type::clock::now() - std::chrono::hours(48))
        return false;
    if (entry.filename().string().find(host_tag()) == std::string::npos)
        return true;
    const int lock = open((entry / "lock").c_str(), O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    if (lock < 0)
        return false;
    const bool is_refused = flock(lock, LOCK_EX | LOCK_NB) != 0;
    close(lock);
    return is_refused;
}

bool remove_foreign(const fs::path &entry)
{
    return !may_be_in_work(entry) && remove_unless_used(entry);
}

std::vector<fs::path> list_entries()
{
    std::vector<fs::path> entries;
    std::error_code error;
    for (fs::directory_iterator entry(settings().folder, error);
         !error && entry != fs::directory_iterator(); entry.increment(error))
        if (std::error_code ignored;
            is_entry(entry->path()) && !entry->is_symlink(ignored) && entry->is_directory(ignored))
            entries.push_back(entry->path());
    return entries;
}

} // namespace

std::uint64_t bytes_on_disk(const std::string &folder)
{
    std::uint64_t bytes = 0;
    std::error_code error;
    for (fs::recursive_directory_iterator file(folder, error);
         !error && file != fs::recursive_directory_iterator(); file.increment(error))
        if (struct stat status = {}; lstat(file->path().c_str(), &status) == 0)
            bytes += std::min<std::uint64_t>(status.st_size, status.st_blocks * 512); // less holes
    return bytes;
}

void use_cache(CacheSettings chosen)
{
    settings() = std::move(chosen);
    // Removes what killed processes have left.
    for (const fs::path &entry : list_entries())
        if (is_unnamed(entry))
            remove_foreign(entry);
}

const CacheSettings &cache_settings()
{
    return settings();
}

std::shared_ptr<CacheEntry> CacheEntry::open(const std::string &key)
{
    std::string path = path_of(entry_prefix, key);
    const int lock = settings().folder.empty() ? -1 : lock_entry(path, LOCK_SH);
    if (lock < 0)
        return nullptr;
    futimens(lock, nullptr);
    return std::shared_ptr<CacheEntry>(new CacheEntry(std::move(path), lock));
}

std::shared_ptr<CacheEntry> CacheEntry::make()
{
    if (settings().folder.empty())
        return nullptr;
    std::error_code error;
    fs::create_directories(settings().folder, error);
    if (error) {
        errno = error.value();
        return nullptr;
    }
    // Until it is locked, another process may take the new folder for a killed one's.
    for (int attempt = 0; attempt < 3; ++attempt) {
        std::string path = path_of(unnamed_prefix, host_tag() + "-XXXXXX");
        if (!mkdtemp(path.data()))
            break;
        if (const int lock = lock_entry(path, LOCK_SH); lock >= 0) {
            // Backup programs skip a folder with this file.
            std::ofstream(path + "/CACHEDIR.TAG") << "Signature: 8a477f597d28d172789f06886806bc55";
            return std::shared_ptr<CacheEntry>(new CacheEntry(std::move(path), lock));
        }
        rmdir(path.c_str());
    }
    return nullptr;
}

CacheEntry::~CacheEntry()
{
    close(lock_);
    if (is_unnamed(path_))
        remove_unless_used(path_);
}

bool CacheEntry::make_room(std::uint64_t bytes) const
{
    const std::uint64_t limit = settings().limit.value_or(UINT64_MAX);
    if (bytes > limit)
        return false;
    struct Other {
        fs::file_time_type used;
        std::uint64_t bytes;
        fs::path path;
    };
    std::vector<Other> others;
    std::uint64_t total = bytes;
    std::error_code error;
    for (const fs::path &entry : list_entries()) {
        if (entry != fs::path(path_)) {
            others.push_back(
                {fs::last_write_time(entry / "lock", error), bytes_on_disk(entry), entry});
            total += others.back().bytes;
        }
    }
    // A cache must not be what fills a disk.
    const auto fits_disk = [&](std::uint64_t freed) {
        return bytes <= (fs::space(path_, error).available + bytes_on_disk(path_) + freed) / 4 * 3;
    };
    // Nothing is dropped for an entry that is refused after all.
    if (!fits_disk(total > limit ? total - limit : 0))
        return false;
    std::ranges::sort(others, {}, &Other::used);
    std::size_t count = others.size() + 1;
    for (const Other &other : others) {
        if ((total > limit || count > most_entries) && remove_foreign(other.path)) {
            total -= other.bytes;
            --count;
        }
    }
    return total <= limit && fits_disk(0);
}

bool CacheEntry::publish(const std::string &key)
{
    std::string named = path_of(entry_prefix, key);
    if (rename(path_.c_str(), named.c_str()) != 0)
        return false;
    path_ = std::move(named);
    return true;
}

void CacheEntry::discard()
{
    std::string unnamed = path_of(unnamed_prefix, host_tag() + "-XXXXXX");
    if (!mkdtemp(unnamed.data()))
        return;
    if (rename(path_.c_str(), unnamed.c_str()) == 0)
        path_ = std::move(unnamed);
    else
        rmdir(unnamed.c_str());
}

CacheUsage cache_usage()
{
    CacheUsage usage;
    for (const fs::path &entry : list_entries()) {
        ++usage.entries;
        usage.bytes += bytes_on_disk(entry);
    }
    return usage;
}

void clear_cache()
{
    for (const fs::path &entry : list_entries())
        remove_foreign(entry);
}

} // namespace tlog
