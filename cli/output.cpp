#include "cli/output.h"

#include <cerrno>
#include <cstring>
#include <stdexcept>
#include <sys/stat.h>
#include <unistd.h>
#include <utility>

namespace tlog::cli
{

Output::Output(const std::optional<std::string> &path)
{
    if (!path || *path == "-")
        return;
    name_ = *path;
    // A device, pipe or link must not be replaced.
    struct stat status = {};
    if (lstat(name_.c_str(), &status) != 0 || S_ISREG(status.st_mode))
        unfinished_ = name_ + ".part" + std::to_string(getpid());
    file_ = unfinished_.empty() ? std::fopen(name_.c_str(), "w")
                                : std::fopen(unfinished_.c_str(), "wx");
    if (!file_)
        fail();
}

Output::~Output()
{
    if (file_ && file_ != stdout)
        std::fclose(file_);
    if (!unfinished_.empty())
        unlink(unfinished_.c_str());
}

void Output::write(std::string_view text)
{
    if (fwrite_unlocked(text.data(), 1, text.size(), file_) != text.size())
        fail();
}

void Output::finish()
{
    if (std::fflush(file_) != 0)
        fail();
    if (file_ != stdout && std::fclose(std::exchange(file_, nullptr)) != 0)
        fail();
    if (!unfinished_.empty() && std::rename(unfinished_.c_str(), name_.c_str()) != 0)
        fail();
    unfinished_.clear();
}

bool Output::is_terminal() const
{
    return isatty(fileno(file_));
}

void Output::fail() const
{
    throw std::runtime_error("cannot write " + name_ + ": " + std::strerror(errno));
}

} // namespace tlog::cli
