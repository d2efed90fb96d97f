// Tells whether a trace is one that was analysed before. All but add() is collective.
//
// The cache notes which names and sizes of files it has seen. A trace with other ones must be new,
// so its files are hashed as they are read, and not in a pass of their own.
#pragma once

#include "analysis/base/digest.h"
#include "analysis/base/file.h"
#include "analysis/base/progress.h"
#include "analysis/model/trace.h"
#include "analysis/read/file_listing.h"

#include <mutex>

namespace tlog
{

class TraceDigest
{
public:
    // `trace` lends its processes and its cache. The path is one that open_source() takes.
    TraceDigest(const std::string &path, const Trace &trace);

    bool may_be_known() const { return may_be_known_; }
    // For a file that is being read anyway. Any thread may call it.
    void add(const std::string &path, const File &file);
    // Follows from the names and the content of its files, wherever they lie. It is empty where
    // there is no cache, for raw logs without an archive, and if a file has changed meanwhile.
    std::string key(const Progress &progress);
    // Once the cache holds the trace under that key.
    void note_in_cache() const;

private:
    // Files that had this key, and were old enough for their status to tell of any change.
    struct Note {
        std::string status;
        std::string key;
    };

    const Note *own_note() const;

    const Trace &trace_;
    FileListing listing_;
    std::string status_;
    std::string sizes_key_;
    bool may_be_known_ = false;
    bool has_sound_notes_ = false;
    std::vector<Note> notes_; // of the latest traces with these sizes
    std::string key_;

    std::mutex mutex_;
    std::vector<std::uint64_t> added_; // indices in the listing
    Digest added_digest_;
};

// The key of raw logs, from the archive that they have just been converted into. So it covers what
// the program's files say of their addresses too. Empty where there is no cache.
std::string snapshot_key(const std::string &snapshot, const Trace &trace, const Progress &progress);

} // namespace tlog
