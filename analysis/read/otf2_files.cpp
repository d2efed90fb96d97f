#include "analysis/read/otf2_files.h"

#include "analysis/read/otf2_layout.h"

#include <algorithm>

namespace tlog
{
namespace
{

using namespace otf2_layout;

// These events have no length, only one integer, whose first byte is its size or 0xff.
bool is_bare(std::uint8_t type)
{
    constexpr std::uint8_t bare[] = {12, 13, 16, 17, 20, 21, 24, 28, 29, 30};
    return std::ranges::find(bare, type) != std::end(bare);
}

std::uint64_t number_at(const std::vector<std::uint8_t> &chunk, std::size_t offset)
{
    std::uint64_t value = 0;
    for (std::size_t byte = 0; byte < 8; ++byte)
        value = value << 8 | chunk[offset + (chunk[1] == big_endian_mark ? byte : 7 - byte)];
    return value;
}

FileExtent walk_chunk(const std::vector<std::uint8_t> &chunk, bool of_events)
{
    FileExtent extent{number_at(chunk, 2) - 1, false};
    for (std::size_t at = header_size; at + 1 < chunk.size();) {
        const std::uint8_t type = chunk[at];
        if (type <= end_of_file) {
            extent.whole = type == end_of_file && chunk.size() - at <= 2;
            break;
        }
        if (of_events && type == timestamp) {
            at += 9;
            continue;
        }
        std::uint64_t length = chunk[at + 1];
        at += 2;
        if (length == all_ones && of_events && is_bare(type)) {
            length = 0;
        } else if (length == all_ones) {
            if (chunk.size() - at < 8)
                break;
            length = number_at(chunk, at);
            at += 8;
        }
        if (length > chunk.size() - at)
            break;
        at += length;
        extent.events += type != attribute_list ? 1 : 0;
    }
    return extent;
}

FileExtent measure(const File &file, std::uint64_t chunk_size, bool of_events)
{
    const std::uint64_t chunks = (file.size() + chunk_size - 1) / chunk_size;
    for (std::uint64_t index = chunks; index-- > 0;) {
        const std::vector<std::uint8_t> chunk = file.read(index * chunk_size, chunk_size);
        if (chunk.size() < header_size || chunk[0] != chunk_header)
            continue;
        FileExtent extent = walk_chunk(chunk, of_events);
        extent.whole &= index + 1 == chunks;
        extent.events = std::min(extent.events, file.size() / 2);
        return extent;
    }
    return {};
}

} // namespace

FileExtent measure_event_file(const File &file, std::uint64_t chunk_size)
{
    return measure(file, chunk_size, true);
}

bool is_whole_definition_file(const File &file, std::uint64_t chunk_size)
{
    return measure(file, chunk_size, false).whole;
}

} // namespace tlog
