#include "analysis/read/snapshot.h"

#include "analysis/base/cache.h"
#include "analysis/base/parallel.h"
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

// The converter's callbacks have no context. A process analyses with others on one thread only.
// What these two throw ends the job. It may pass through the converter, which then holds no lock.
thread_local Processes *converting = nullptr;

void send_to(int process, const void *data, std::size_t size)
{
    converting->send(process, Processes::Kind::addressed, {static_cast<const char *>(data), size});
}

void *receive_from(int process, std::size_t *size)
{
    const std::string message = converting->receive(process, Processes::Kind::addressed);
    void *const copy = std::malloc(*size = message.size());
    return copy ? std::memcpy(copy, message.data(), *size) : nullptr;
}

class Conversion
{
public:
    Conversion(const std::string &folder, Processes &processes, const Progress &progress)
        : folder_(folder), processes_(processes), progress_(progress)
    {
    }

    // Collective. If it is kept, it goes on from what `output` holds; process 0 has that entry.
    bool write(const std::string &output, bool is_kept, const CacheEntry *entry)
    {
        require_shared_folder(output);
        entry_ = entry;
        converting = &processes_;
        tlog_ranks all{};
        all.rank = static_cast<int>(processes_.index());
        all.size = static_cast<int>(processes_.count());
        all.send = send_to;
        all.receive = receive_from;
        const tlog_snapshot_options options{
            is_kept, has_room, report, this, &all, static_cast<unsigned>(worker_count())};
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
            return TraceError(no_room_message(spill_folder(), 0, 0, ENOSPC));
        return TraceError(fmt::format("cannot read the raw logs in {}: {}", folder_,
                                      static_cast<const char *>(result_.message)));
    }

private:
    // These run on any of the converter's threads and under its lock, so no exception may leave
    // them.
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
        expect_snapshot(bytes);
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
    Processes &processes_;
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
    Snapshot(const std::string &folder, Trace &trace, const Progress &progress)
    {
        convert(folder, *trace.processes, progress);
        // So far that was an estimate, which would make a message's free room too large.
        Processes &processes = *trace.processes;
        expect_snapshot(sum_over(processes, processes.index() == 0 ? bytes_on_disk(output_) : 0));
        archive_ = open_otf2(output_ + "/traces.otf2", trace);
    }

    void read(RankId begin, RankId end, RecordSink &sink) const override
    {
        archive_->read(begin, end, sink);
    }

    std::uint64_t declared_events() const override { return archive_->declared_events(); }
    std::string snapshot() const override { return output_; }

private:
    void convert(const std::string &folder, Processes &processes, const Progress &progress)
    {
        const bool is_first = processes.index() == 0;
        Conversion conversion(folder, processes, progress);
        CacheEntry *entry = is_first ? kept_.emplace(key_of(folder)).get() : nullptr;
        output_ = processes.broadcast(entry ? entry->path() : "");
        if (!output_.empty() && conversion.write(output_, true, entry))
            return;
        if (entry)
            entry->discard();
        kept_.reset();
        output_ = processes.broadcast(is_first ? temporary_.emplace(spill_folder()).path() : "");
        if (!conversion.write(output_, false, nullptr))
            throw conversion.error(output_);
    }

    std::string output_;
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
