// A regular file, open for reading.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace tlog
{

class File
{
public:
    explicit File(const std::string &path);
    File(const File &) = delete;
    File &operator=(const File &) = delete;
    ~File();

    const std::string &error() const { return error_; } // why it is not open; else empty
    std::uint64_t size() const { return size_; }
    // Fewer bytes at the end of the file, or on an error.
    std::vector<std::uint8_t> read(std::uint64_t offset, std::uint64_t count) const;
    std::size_t read_into(std::span<std::uint8_t> room, std::uint64_t offset) const; // likewise
    // Lets the kernel use the memory that holds its pages for something else.
    void evict() const;

private:
    int descriptor_;
    std::uint64_t size_ = 0;
    std::string error_;
    std::vector<std::uint8_t> content_; // of a small file, whose readers come back several times
};

} // namespace tlog
