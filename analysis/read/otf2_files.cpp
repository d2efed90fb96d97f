#include "analysis/read/otf2_files.h"

#include "libtrace/convert/otf2_layout.h"

#include <algorithm>
#include <cstring>

namespace tlog
{
namespace
{

std::uint64_t number_at(const std::vector<std::uint8_t> &chunk, std::size_t offset)
{
    std::uint64_t value = 0;
    for (std::size_t byte = 0; byte < 8; ++byte)
        value = value << 8 | chunk[offset + (chunk[1] == MARKER_BIG_ENDIAN ? byte : 7 - byte)];
    return value;
}

FileExtent walk_chunk(const std::vector<std::uint8_t> &chunk, bool of_events)
{
    FileExtent extent{number_at(chunk, 2) - 1, false};
    for (std::size_t at = CHUNK_HEADER_SIZE; at + 1 < chunk.size();) {
        const std::uint8_t type = chunk[at];
        if (type <= MARKER_END_OF_FILE) {
            extent.whole = type == MARKER_END_OF_FILE && chunk.size() - at <= 2;
            break;
        }
        if (of_events && type == MARKER_TIMESTAMP) {
            at += 9;
            continue;
        }
        std::uint64_t length = chunk[at + 1];
        at += 2;
        if (length == MARKER_ALL_ONES && of_events && !event_has_length(type)) {
            length = 0;
        } else if (length == MARKER_ALL_ONES) {
            if (chunk.size() - at < 8)
                break;
            length = number_at(chunk, at);
            at += 8;
        }
        if (length > chunk.size() - at)
            break;
        at += length;
        extent.events += type != MARKER_ATTRIBUTES ? 1 : 0;
    }
    return extent;
}

// A transfer or an editor may have added a newline after the end, where OTF2 does not look.
std::uint64_t size_without_newlines(const File &file)
{
    const std::uint64_t start = file.size() - std::min<std::uint64_t>(file.size(), 16);
    std::vector<std::uint8_t> tail = file.read(start, 16);
    while (!tail.empty() && (tail.back() == '\n' || tail.back() == '\r'))
        tail.pop_back();
    const bool has_end = tail.size() >= 2 && tail.end()[-2] == MARKER_END_OF_FILE &&
                         tail.back() == MARKER_END_OF_BUFFER;
    return has_end ? start + tail.size() : file.size();
}

FileExtent measure(const File &file, std::uint64_t chunk_size, bool of_events)
{
    const std::uint64_t size = size_without_newlines(file);
    const std::uint64_t chunks = (size + chunk_size - 1) / chunk_size;
    for (std::uint64_t index = chunks; index-- > 0;) {
        const std::vector<std::uint8_t> chunk =
            file.read(index * chunk_size, std::min(chunk_size, size - index * chunk_size));
        if (chunk.size() < CHUNK_HEADER_SIZE || chunk[0] != MARKER_CHUNK)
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

bool is_sound_anchor(const File &file)
{
    constexpr std::size_t version_offset = 7; // of the anchor's own layout
    constexpr std::size_t names_offset = 46; // of the machine's name, the creator and a description
    constexpr std::size_t largest = 1 << 20;
    const std::vector<std::uint8_t> bytes = file.read(0, largest);
    if (bytes.size() <= names_offset || std::memcmp(&bytes[2], "OTF2", 5) != 0)
        return false;
    if (bytes[version_offset] < 2)
        return true;
    // The library trusts the count of properties, and would take minutes to free a corrupt one.
    auto at = bytes.begin() + names_offset;
    for (int name = 0; name < 3 && at != bytes.end(); ++name)
        at = std::min(std::find(at, bytes.end(), 0), bytes.end() - 1) + 1;
    std::uint32_t properties = UINT32_MAX;
    if (bytes.end() - at >= 4)
        std::memcpy(&properties, &*at, 4);
    if (bytes[1] == MARKER_BIG_ENDIAN)
        properties = __builtin_bswap32(properties);
    return properties <= std::count(at, bytes.end(), 0) / 2;
}

} // namespace tlog
