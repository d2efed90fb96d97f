#include "analysis/read/snapshot.h"

#include "analysis/base/cache.h"
#include "analysis/base/processes.h"
#include "analysis/base/spill.h"
#include "analysis/base/store.h"
#include "analysis/base/temporary_folder.h"
#include "analysis/model/cached.h"
#include "libtrace/convert/convert.h"

#include <fmt/core.h>

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <filesystem>

namespace tlog
{
namespace
{

std::string key_of(const std::string &folder)
{
    return cache_key("the raw logs in " + std::filesystem::weakly_canonical(folder).string());
}

class Conversion
{
public:
    Conversion(const std::string &folder, const Progress &progress)
        : folder_(folder), progress_(progress)
    {
    }

    // With an entry, goes on from what `output` holds.
    bool write(const std::string &output, const CacheEntry *entry)
    {
        entry_ = entry;
        const tlog_snapshot_options options{entry != nullptr, has_room, report, this};
        const bool written =
            tlog_convert_snapshot(folder_.c_str(), output.c_str(), &options, &result_);
        if (interruption_)
            std::rethrow_exception(interruption_);
        return written;
    }

    TraceError error(const std::string &output) const
    {
        std::error_code unknown;
        if (std::filesystem::space(output, unknown).available < needed_)
            return TraceError(no_room_message(spill_folder(), needed_, ENOSPC));
        return TraceError(fmt::format("cannot read the raw logs in {}: {}", folder_,
                                      static_cast<const char *>(result_.message)));
    }

private:
    // Exceptions must not pass through the converter's C frames.
    bool ask(auto question)
    {
        try {
            return question();
        } catch (...) {
            interruption_ = std::current_exception();
            return false;
        }
    }

    static bool has_room(void *data, std::uint64_t bytes)
    {
        Conversion &self = *static_cast<Conversion *>(data);
        self.needed_ = bytes;
        return self.ask([&] { return !self.entry_ || self.entry_->make_room(bytes); });
    }

    static bool report(void *data, double fraction)
    {
        Conversion &self = *static_cast<Conversion *>(data);
        return self.ask([&] {
            if (self.progress_ && !self.progress_("Converting", fraction))
                throw Cancelled();
            return true;
        });
    }

    const std::string &folder_;
    const Progress &progress_;
    const CacheEntry *entry_ = nullptr;
    std::uint64_t needed_ = 0;
    tlog_convert_result result_{};
    std::exception_ptr interruption_;
};

// A run's entry in the cache, for one reader at a time: the next one rewrites the files' ends.
class OwnEntry
{
public:
    explicit OwnEntry(const std::string &key) : entry_(CacheEntry::open(key))
    {
        if (!entry_ && (entry_ = CacheEntry::make()) && !entry_->publish(key))
            entry_.reset();
        if (entry_)
            lock_ = open((entry_->path() + "/in-use").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
        if (lock_ < 0 || flock(lock_, LOCK_EX | LOCK_NB) != 0)
            entry_.reset();
    }
    OwnEntry(const OwnEntry &) = delete;
    OwnEntry &operator=(const OwnEntry &) = delete;
    ~OwnEntry() { close(lock_); }

    CacheEntry *get() const { return entry_.get(); }

private:
    std::shared_ptr<CacheEntry> entry_;
    int lock_ = -1;
};

class Snapshot final : public Source
{
public:
    // One process converts for all, or each would see a running job at another instant.
    Snapshot(const std::string &folder, Trace &trace, const Progress &progress)
    {
        const std::string output = trace.processes->broadcast(
            trace.processes->index() == 0 ? convert(folder, progress) : "");
        require_shared_folder(output);
        archive_ = open_otf2(output + "/traces.otf2", trace);
    }

    void read(RankId begin, RankId end, RecordSink &sink) const override
    {
        archive_->read(begin, end, sink);
    }

    std::uint64_t declared_events() const override { return archive_->declared_events(); }

private:
    std::string convert(const std::string &folder, const Progress &progress)
    {
        Conversion conversion(folder, progress);
        if (CacheEntry *entry = kept_.emplace(key_of(folder)).get()) {
            if (conversion.write(entry->path(), entry))
                return entry->path();
            entry->discard();
        }
        kept_.reset();
        const std::string &output = temporary_.emplace(spill_folder()).path();
        if (!conversion.write(output, nullptr))
            throw conversion.error(output);
        return output;
    }

    std::optional<OwnEntry> kept_;
    std::optional<TemporaryFolder> temporary_;
    std::unique_ptr<Source> archive_;
};

} // namespace

std::unique_ptr<Source> open_snapshot(const std::string &folder, Trace &trace,
                                      const Progress &progress)
{
    return std::make_unique<Snapshot>(folder, trace, progress);
}

void forget_snapshot(const std::string &folder)
{
    if (!CacheEntry::open(key_of(folder)))
        return;
    if (const OwnEntry own(key_of(folder)); own.get())
        own.get()->discard();
}

} // namespace tlog
