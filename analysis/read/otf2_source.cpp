// Reads an OTF2 archive, one location at a time.
#include "analysis/model/shards.h"
#include "analysis/read/otf2_direct.h"
#include "analysis/read/otf2_files.h"
#include "analysis/read/run_info.h"
#include "analysis/read/totals.h"
#include "libtrace/convert/attributes.h"
#include "libtrace/convert/otf2_layout.h"

#include <fmt/core.h>

#include <unistd.h>

#include <algorithm>
#include <cstring>

namespace tlog
{
namespace
{

using Reader = std::unique_ptr<OTF2_Reader, OTF2_ErrorCode (*)(OTF2_Reader *)>;

// The library would print its errors; the callers word their own.
void silence_library()
{
    [[maybe_unused]] static const auto previous =
        OTF2_Error_RegisterCallback([](void *, const char *, std::uint64_t, const char *,
                                       OTF2_ErrorCode code, const char *, va_list) { return code; },
                                    nullptr);
}

Reader open_reader(const std::string &anchor)
{
    Reader reader(OTF2_Reader_Open(anchor.c_str()), OTF2_Reader_Close);
    if (!reader || OTF2_Reader_SetSerialCollectiveCallbacks(reader.get()) != OTF2_SUCCESS)
        throw TraceError(fmt::format("{} is damaged, or is not an OTF2 anchor file", anchor));
    return reader;
}

void check_anchor(const std::string &anchor)
{
    const File file(anchor);
    if (!file.error().empty())
        throw TraceError(fmt::format("cannot open {}: {}", anchor, file.error()));
    if (!is_sound_anchor(file))
        throw TraceError(fmt::format("{} is damaged, or is not an OTF2 anchor file", anchor));
}

std::string adopt(char *text)
{
    const std::unique_ptr<char, void (*)(void *)> owner(text, std::free);
    return text ? text : "";
}

std::string property(OTF2_Reader *reader, const char *name)
{
    char *value = nullptr;
    return OTF2_Reader_GetProperty(reader, name, &value) == OTF2_SUCCESS ? adopt(value) : "";
}

void read_properties(OTF2_Reader *reader, const std::string &anchor, Trace &trace)
{
    char *creator = nullptr;
    OTF2_Reader_GetCreator(reader, &creator);
    trace.creator = adopt(creator);
    const std::string format = property(reader, ARCHIVE_PROPERTY_FORMAT);
    if (!format.empty() && format != "1" && format != ARCHIVE_FORMAT)
        throw TraceError(fmt::format("{} has format {}, which needs a newer tlog", anchor, format));
    trace.format = format.empty() ? Format::other_otf2 : Format::tlog;
    trace.run.program = property(reader, ARCHIVE_PROPERTY_PROGRAM);
    trace.run.mpi_library = property(reader, ARCHIVE_PROPERTY_MPI);

    const std::string state = property(reader, ARCHIVE_PROPERTY_STATE);
    if (state == "killed")
        trace.state = RunState::killed;
    else if (state == "running")
        trace.state = RunState::running;
    else if (!state.empty() && state != "finished")
        trace.state = RunState::partial;
    trace.complete = trace.state == RunState::finished;
}

std::uint64_t memory_bytes()
{
    static const std::uint64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    return bytes;
}

class Otf2Source final : public Source
{
public:
    Otf2Source(const std::string &anchor, Trace &trace)
        : anchor_(anchor), stem_(anchor.substr(0, anchor.size() - std::strlen(".otf2"))),
          trace_(trace)
    {
        silence_library();
        check_anchor(anchor);
        const Reader reader = open_reader(anchor);
        read_properties(reader.get(), anchor, trace);
        check_storage(reader.get());
        read_global_definitions(reader.get(), trace);
        read_totals(stem_, tables_, trace);
        // Where a writer makes local definitions, its events mean nothing without them.
        needs_local_definitions_ =
            trace.format == Format::tlog || trace.creator.starts_with("Score-P") ||
            std::ranges::any_of(tables_.locations, [&](OTF2_LocationRef location) {
                return File(path_of(location, "def")).size() > empty_file_size;
            });
        if (trace.format != Format::tlog)
            add_commands(trace.run, static_cast<std::uint32_t>(trace.ranks.size()),
                         [this](std::uint32_t rank) { return program_of(rank); });
    }

    void read(RankId begin, RankId end, RecordSink &sink) const override
    {
        const Rank &last = trace_.ranks[end - 1];
        const ThreadId end_thread = last.first_thread + last.thread_count;
        for (ThreadId thread = trace_.ranks[begin].first_thread; thread < end_thread; ++thread)
            sink.end_thread(read_thread(thread, sink));
    }

    std::uint64_t declared_events() const override { return tables_.declared_events; }

private:
    // A header and the end, and perhaps a stray newline.
    static constexpr std::uint64_t empty_file_size = CHUNK_HEADER_SIZE + 4;

    std::string path_of(OTF2_LocationRef location, const char *extension) const
    {
        return fmt::format("{}/{}.{}", stem_, location, extension);
    }

    void check_storage(OTF2_Reader *reader)
    {
        OTF2_FileSubstrate substrate = OTF2_SUBSTRATE_UNDEFINED;
        OTF2_Reader_GetFileSubstrate(reader, &substrate);
        if (substrate != OTF2_SUBSTRATE_POSIX)
            throw TraceError(fmt::format(
                "{} is not stored in plain files; SIONlib containers are not supported", anchor_));
        OTF2_Reader_GetChunkSize(reader, &event_chunk_, &definition_chunk_);
        if (std::min(event_chunk_, definition_chunk_) < OTF2_CHUNK_SIZE_MIN ||
            std::max(event_chunk_, definition_chunk_) > OTF2_CHUNK_SIZE_MAX)
            throw TraceError(fmt::format("{} is damaged: its chunk size is impossible", anchor_));
        std::uint8_t major = 0, minor = 0, patch = 0;
        OTF2_Reader_GetVersion(reader, &major, &minor, &patch);
        is_layout_known_ = is_known_otf2(major, minor);
        is_direct_ = is_layout_known_ && !is_library_wanted();
    }

    bool seems_cut(const File &definitions) const
    {
        return is_layout_known_ && !is_whole_definition_file(definitions, definition_chunk_);
    }

    void read_global_definitions(OTF2_Reader *reader, Trace &trace)
    {
        const std::string path = stem_ + ".def";
        const File file(path);
        if (!file.error().empty())
            throw TraceError(fmt::format("cannot open {}: {}", path, file.error()));
        RawDefinitions raw;
        std::uint64_t count = 0;
        if (seems_cut(file) || read_definitions(reader, file.size(), raw, count) != OTF2_SUCCESS ||
            count >= file.size())
            throw TraceError(fmt::format(
                "{} is truncated or corrupt, and no event can be read without it", path));
        tables_ = resolve_definitions(raw, path, trace);
    }

    // A reader for one location, since the library searches a list of them. It has read the
    // location's definitions, and is null if they are damaged.
    Reader open_location(OTF2_LocationRef location, std::uint64_t definitions_size) const
    {
        Reader reader = open_reader(anchor_);
        OTF2_Reader_SelectLocation(reader.get(), location);
        OTF2_Reader_OpenDefFiles(reader.get());
        OTF2_Reader_OpenEvtFiles(reader.get());
        if (definitions_size <= empty_file_size)
            return reader;
        OTF2_DefReader *definitions = OTF2_Reader_GetDefReader(reader.get(), location);
        std::uint64_t count = 0;
        if (!definitions ||
            OTF2_Reader_ReadLocalDefinitions(reader.get(), definitions, definitions_size, &count) !=
                OTF2_SUCCESS ||
            count >= definitions_size)
            reader.reset();
        return reader;
    }

    // Of a file in an unknown layout, only the library can tell how much it holds.
    FileExtent extent_of(ThreadId thread, const File &file) const
    {
        if (is_layout_known_)
            return measure_event_file(file, event_chunk_);
        return {std::min(tables_.events[thread], file.size() / 2), true};
    }

    std::vector<std::string> program_of(RankId rank) const
    {
        const ThreadId thread = trace_.ranks[rank].first_thread;
        const OTF2_LocationRef location = tables_.locations[thread];
        const File file(path_of(location, "evt")), definitions(path_of(location, "def"));
        const bool is_unusable =
            definitions.error().empty() ? seems_cut(definitions) : needs_local_definitions_;
        if (is_unusable || !file.error().empty() || extent_of(thread, file).events == 0)
            return {};
        const Reader reader = open_location(location, definitions.size());
        return reader ? read_program(reader.get(), location, tables_, trace_)
                      : std::vector<std::string>();
    }

    ReadOutcome read_thread(ThreadId thread, RecordSink &sink) const
    {
        const OTF2_LocationRef location = tables_.locations[thread];
        const RankId rank = trace_.threads[thread].rank;
        const std::string path = path_of(location, "evt");
        const File file(path);
        const FileExtent extent = extent_of(thread, file);
        sink.begin_thread(thread, extent.events);
        if (tables_.events[thread] == 0 && file.size() == 0)
            return {};
        const auto lost = [&](const std::string &why) {
            return ReadOutcome{0, fmt::format("{}; rank {} lacks its events.", why, rank), true};
        };
        if (!file.error().empty())
            return lost(fmt::format("Cannot open {}: {}", path, file.error()));
        const std::string definitions_path = path_of(location, "def");
        const File definitions(definitions_path);
        const bool has_definitions = definitions.error().empty();
        if (!has_definitions && needs_local_definitions_)
            return lost(fmt::format("Cannot open {}: {}", definitions_path, definitions.error()));
        if (has_definitions && seems_cut(definitions))
            return lost(definitions_path + " is truncated or corrupt");

        EventDecoder decoder{tables_, trace_, rank, sink};
        if (LocalDefinitions local;
            is_direct_ &&
            (!has_definitions || read_directly(definitions, definition_chunk_, local)))
            read_directly(file, event_chunk_, extent.events, local, decoder);
        bool corrupt = false;
        if (decoder.events < extent.events || !is_layout_known_) {
            const Reader reader = open_location(location, definitions.size());
            if (!reader)
                return lost(definitions_path + " is truncated or corrupt");
            // Other writers' counts may be too low.
            const bool is_counted = is_layout_known_ || trace_.format == Format::tlog;
            corrupt = !read_by_library(reader.get(), location,
                                       is_counted ? extent.events : file.size() / 2, decoder) ||
                      (is_counted && decoder.events < extent.events);
        }
        if (on_reading) {
            on_reading(path, file);
            on_reading(definitions_path, definitions);
        }
        // Else the kernel would rather drop the columns, or the files that are still to be read.
        if (trace_.shards->expected_bytes > memory_bytes() / 2)
            file.evict();
        if (decoder.events == 0)
            return corrupt || !extent.whole ? lost(path + " is truncated or corrupt")
                                            : ReadOutcome{};

        corrupt |= trace_.format == Format::tlog && extent.whole &&
                   decoder.events != tables_.events[thread];
        ReadOutcome outcome;
        outcome.events = decoder.events;
        if (corrupt || !extent.whole)
            outcome.damage = fmt::format("{} is {} after {} events; rank {} ends early.", path,
                                         corrupt ? "corrupt" : "truncated", outcome.events, rank);
        return outcome;
    }

    std::string anchor_;
    std::string stem_;
    const Trace &trace_;
    Otf2Tables tables_;
    std::uint64_t event_chunk_ = 0;
    std::uint64_t definition_chunk_ = 0;
    bool is_layout_known_ = false; // by the version of OTF2 that wrote the archive
    bool is_direct_ = false;
    bool needs_local_definitions_ = false;
};

} // namespace

std::unique_ptr<Source> open_otf2(const std::string &anchor, Trace &trace)
{
    return std::make_unique<Otf2Source>(anchor, trace);
}

} // namespace tlog
