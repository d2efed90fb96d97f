// Tells whether a trace is one that was analysed before. This is collective.
#pragma once

#include "analysis/base/progress.h"
#include "analysis/model/trace.h"

namespace tlog
{

class TraceDigest
{
public:
    // `trace` lends its processes. The path is one that open_source() takes.
    TraceDigest(const std::string &path, const Trace &trace, const Progress &progress);

    // Follows from the names and the content of its files, wherever they lie. It is empty for raw
    // logs without an archive, and where there is no cache.
    const std::string &key() const { return key_; }
    bool is_unchanged() const;

private:
    std::string path_;
    Processes &processes_;
    std::string status_; // of the files
    std::string key_;
};

// The key of raw logs, from the archive that they have just been converted into. So it covers what
// the program's files say of their addresses too. Empty where there is no cache.
std::string snapshot_key(const std::string &snapshot, const Trace &trace, const Progress &progress);

} // namespace tlog
