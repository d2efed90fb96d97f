#include "cli/terminal.h"

#include "cli/escape.h"

#include <algorithm>
#include <cstdio>
#include <string>
#include <unistd.h>

namespace tlog::cli
{

using namespace std::chrono_literals;

void tell(std::string_view message)
{
    std::fprintf(stderr, "tlog: %s\n", printable(message).c_str());
}

void warn(const std::vector<std::string> &warnings)
{
    for (const std::string &warning : warnings)
        tell("warning: " + warning);
}

ProgressLine::ProgressLine()
    : next_update_(std::chrono::steady_clock::now() + 300ms), enabled_(isatty(STDERR_FILENO))
{
}

ProgressLine::~ProgressLine()
{
    if (visible_)
        std::fputs("\r\033[K", stderr);
}

void ProgressLine::show(std::string_view stage, double fraction)
{
    if (!enabled_)
        return;
    const std::lock_guard lock(mutex_);
    const auto now = std::chrono::steady_clock::now();
    if (now < next_update_)
        return;
    next_update_ = now + 100ms;
    visible_ = true;
    const int percent = static_cast<int>(100 * std::clamp(fraction, 0.0, 1.0));
    std::fprintf(stderr, "\r[%-25s] %3d %%  %s\033[K", std::string(percent / 4, '#').c_str(),
                 percent, printable(stage).c_str());
}

Progress ProgressLine::between(double begin, double end)
{
    return [=, this](const char *stage, double fraction) {
        show(stage, begin + fraction * (end - begin));
        return true;
    };
}

} // namespace tlog::cli
