// Messages and progress on standard error.
#pragma once

#include "analysis/base/progress.h"

#include <chrono>
#include <mutex>
#include <string>
#include <vector>

namespace tlog::cli
{

// One line, "tlog: MESSAGE", that cannot act on the terminal.
void tell(std::string_view message);
void warn(const std::vector<std::string> &warnings);

// A line that appears if work takes long and standard error is a terminal. Any thread may update
// it.
class ProgressLine
{
public:
    ProgressLine();
    ProgressLine(const ProgressLine &) = delete;
    ProgressLine &operator=(const ProgressLine &) = delete;
    ~ProgressLine();

    void show(std::string_view stage, double fraction);
    // For a job that is this part of the whole.
    Progress between(double begin, double end);

private:
    std::mutex mutex_;
    std::chrono::steady_clock::time_point next_update_;
    bool enabled_;
    bool visible_ = false;
};

} // namespace tlog::cli
