// A folder that does not outlast this process, however the process ends.
#pragma once

#include <sys/types.h>

#include <string>

namespace tlog
{

class TemporaryFolder
{
public:
    // In `parent`, or else in TMPDIR. Throws TraceError.
    explicit TemporaryFolder(std::string parent = "");
    TemporaryFolder(const TemporaryFolder &) = delete;
    TemporaryFolder &operator=(const TemporaryFolder &) = delete;
    ~TemporaryFolder();

    const std::string &path() const { return path_; }

private:
    void start_watcher();

    std::string path_;
    int lock_ = -1;
    int pipe_ = -1; // the watcher removes the folder when this closes
    pid_t watcher_ = 0;
};

} // namespace tlog
