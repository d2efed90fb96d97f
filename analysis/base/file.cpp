#include "analysis/base/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

namespace tlog
{

constexpr std::uint64_t largest_kept = 32 << 10;

// O_NONBLOCK: opening a named pipe would wait for a writer.
File::File(const std::string &path)
    : descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK))
{
    struct stat status = {};
    if (descriptor_ < 0 || fstat(descriptor_, &status) != 0)
        error_ = std::generic_category().message(errno);
    else if (!S_ISREG(status.st_mode))
        error_ = "Not a regular file";
    else
        size_ = static_cast<std::uint64_t>(status.st_size);
    if (size_ <= largest_kept)
        content_ = read(0, size_);
}

File::~File()
{
    if (descriptor_ >= 0)
        close(descriptor_);
}

std::vector<std::uint8_t> File::read(std::uint64_t offset, std::uint64_t count) const
{
    std::vector<std::uint8_t> bytes(std::min(count, size_ - std::min(offset, size_)));
    bytes.resize(read_into(bytes, offset));
    return bytes;
}

std::size_t File::read_into(std::span<std::uint8_t> room, std::uint64_t offset) const
{
    const std::size_t most = std::min<std::uint64_t>(room.size(), size_ - std::min(offset, size_));
    if (most > 0 && content_.size() == size_) {
        std::copy_n(content_.data() + offset, most, room.data());
        return most;
    }
    std::size_t done = 0;
    while (done < most) {
        const ssize_t got =
            pread(descriptor_, room.data() + done, most - done, static_cast<off_t>(offset + done));
        if (got > 0)
            done += static_cast<std::size_t>(got);
        else if (got == 0 || errno != EINTR)
            break;
    }
    return done;
}

void File::evict() const
{
    posix_fadvise(descriptor_, 0, 0, POSIX_FADV_DONTNEED);
}

} // namespace tlog
