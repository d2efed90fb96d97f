#include "analysis/overlap/reference_file.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <sys/stat.h>

namespace tlog
{

namespace
{

constexpr off_t largest_file = off_t{1} << 30;

// Returns why it failed, or null.
const char *read_whole(const std::string &path, std::string &content)
{
    struct stat status = {};
    if (stat(path.c_str(), &status) != 0)
        return std::strerror(errno);
    if (!S_ISREG(status.st_mode) || status.st_size > largest_file)
        return "it is not a file of reference runs";
    std::FILE *file = std::fopen(path.c_str(), "rbe");
    if (file == nullptr)
        return std::strerror(errno);
    content.resize(status.st_size);
    content.resize(std::fread(content.data(), 1, content.size(), file));
    std::fclose(file);
    return nullptr;
}

bool belongs_to(const Trace &trace, const tlog_references_header &header)
{
    std::string anchor;
    const bool named = trace.path.ends_with(".otf2") && read_whole(trace.path, anchor) == nullptr;
    if (!named && read_whole(trace.folder + "/traces.otf2", anchor) != nullptr)
        return false;
    return header.ranks == trace.ranks.size() &&
           header.anchor == tlog_mix_bytes(0, anchor.data(), anchor.size());
}

const char *parse(const Trace &trace, const std::string &content, ReferenceFile &file)
{
    constexpr const char *damaged = "it is damaged";
    tlog_references_header header = {};
    if (content.size() < sizeof header)
        return damaged;
    std::memcpy(&header, content.data(), sizeof header);
    if (std::memcmp(header.magic, TLOG_REFERENCES_MAGIC, sizeof header.magic) != 0)
        return "it is not a file of reference runs";
    if (header.version < 1 || header.version > TLOG_REFERENCES_VERSION)
        return "another version of tlog wrote it";
    const std::size_t bytes = content.size() - sizeof header;
    if (bytes % sizeof(tlog_reference_entry) != 0 ||
        bytes / sizeof(tlog_reference_entry) != header.entries)
        return damaged;
    file.version = header.version;
    file.entries.resize(header.entries);
    if (bytes > 0)
        std::memcpy(file.entries.data(), content.data() + sizeof header, bytes);
    const auto is_sound = [&](const tlog_reference_entry &entry) {
        return entry.rank < header.ranks && entry.outcome < TLOG_REFERENCE_OUTCOMES &&
               entry.nanoseconds < std::uint64_t{1} << 40;
    };
    const auto by_rank = [](const auto &a, const auto &b) { return a.rank < b.rank; };
    if (header.checksum != tlog_references_checksum(&header, file.entries.data()) ||
        !std::all_of(file.entries.begin(), file.entries.end(), is_sound) ||
        !std::is_sorted(file.entries.begin(), file.entries.end(), by_rank))
        return damaged;
    return belongs_to(trace, header) ? nullptr : "it belongs to another trace";
}

} // namespace

void load_reference_file(Trace &trace)
{
    const std::string path = trace.folder + "/" TLOG_REFERENCES_FILE;
    struct stat status = {};
    if (trace.format != Format::tlog || lstat(path.c_str(), &status) != 0)
        return;
    std::string content;
    auto file = std::make_shared<ReferenceFile>();
    const char *fault = read_whole(path, content);
    if (fault == nullptr)
        fault = parse(trace, content, *file);
    if (fault == nullptr)
        trace.references = std::move(file);
    else
        trace.warnings.push_back(
            std::string("The reference runs in " TLOG_REFERENCES_FILE " are not used: ") + fault +
            ".");
}

} // namespace tlog
