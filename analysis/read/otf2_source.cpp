// Reads an OTF2 archive, one location at a time.
#include "analysis/read/otf2_direct.h"
#include "analysis/read/otf2_files.h"

#include <fmt/core.h>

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

// The library trusts the count of properties, and would take minutes to free a corrupt one.
void check_anchor(const std::string &anchor)
{
    constexpr std::size_t names_offset = 46; // of the machine's name, the creator and a description
    constexpr std::size_t largest = 1 << 20;
    const File file(anchor);
    if (!file.error().empty())
        throw TraceError(fmt::format("cannot open {}: {}", anchor, file.error()));
    const std::vector<std::uint8_t> bytes = file.read(0, largest);
    bool sound = bytes.size() > names_offset && std::memcmp(&bytes[2], "OTF2", 5) == 0;
    if (sound && bytes[7] >= 2) {
        auto at = bytes.begin() + names_offset;
        for (int name = 0; name < 3 && at != bytes.end(); ++name)
            at = std::min(std::find(at, bytes.end(), 0), bytes.end() - 1) + 1;
        std::uint32_t properties = none;
        if (bytes.end() - at >= 4)
            std::memcpy(&properties, &*at, 4);
        if (bytes[1] == 0x23)
            properties = __builtin_bswap32(properties);
        sound = properties <= std::count(at, bytes.end(), 0) / 2;
    }
    if (!sound)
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
    const std::string format = property(reader, "TLOG::FORMAT");
    if (!format.empty() && format != "1")
        throw TraceError(fmt::format("{} has format {}, which needs a newer tlog", anchor, format));
    trace.format = format.empty() ? Format::other_otf2 : Format::tlog;
    trace.program = property(reader, "TLOG::PROGRAM");
    trace.mpi_library = property(reader, "TLOG::MPI");

    const std::string state = property(reader, "TLOG::STATE");
    if (state == "killed")
        trace.state = RunState::killed;
    else if (state == "running")
        trace.state = RunState::running;
    else if (!state.empty() && state != "finished")
        trace.state = RunState::partial;
    trace.complete = trace.state == RunState::finished;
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
        // Where a writer makes local definitions, its events mean nothing without them.
        needs_local_definitions_ =
            trace.format == Format::tlog || trace.creator.starts_with("Score-P") ||
            std::ranges::any_of(tables_.locations, [&](OTF2_LocationRef location) {
                return File(path_of(location, "def")).size() > empty_file_size;
            });
    }

    void read(RankId begin, RankId end, RecordSink &sink) const override
    {
        // The library searches a list of its locations, so a reader gets only a few.
        constexpr ThreadId batch = 128;
        const Rank &last = trace_.ranks[end - 1];
        const ThreadId end_thread = last.first_thread + last.thread_count;
        for (ThreadId first = trace_.ranks[begin].first_thread; first < end_thread; first += batch)
            read_threads(first, std::min<ThreadId>(first + batch, end_thread), sink);
    }

    std::uint64_t declared_events() const override { return tables_.declared_events; }

private:
    static constexpr std::uint64_t empty_file_size = 20;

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
    }

    void read_global_definitions(OTF2_Reader *reader, Trace &trace)
    {
        const std::string path = stem_ + ".def";
        const File file(path);
        if (!file.error().empty())
            throw TraceError(fmt::format("cannot open {}: {}", path, file.error()));
        RawDefinitions raw;
        std::uint64_t count = 0;
        if (!is_whole_definition_file(file, definition_chunk_) ||
            read_definitions(reader, file.size(), raw, count) != OTF2_SUCCESS ||
            count >= file.size())
            throw TraceError(fmt::format(
                "{} is truncated or corrupt, and no event can be read without it", path));
        tables_ = resolve_definitions(raw, path, trace);
    }

    void read_threads(ThreadId begin, ThreadId end, RecordSink &sink) const
    {
        const Reader reader = open_reader(anchor_);
        for (ThreadId thread = begin; thread < end; ++thread)
            if (tables_.locations[thread] != OTF2_UNDEFINED_LOCATION)
                OTF2_Reader_SelectLocation(reader.get(), tables_.locations[thread]);
        OTF2_Reader_OpenDefFiles(reader.get());
        OTF2_Reader_OpenEvtFiles(reader.get());
        for (ThreadId thread = begin; thread < end; ++thread)
            sink.end_thread(read_thread(reader.get(), thread, sink));
    }

    // Returns what is wrong with them, or nothing.
    std::string read_local_definitions(OTF2_Reader *reader, OTF2_LocationRef location,
                                       LocalDefinitions &local) const
    {
        const std::string path = path_of(location, "def");
        const File file(path);
        if (!file.error().empty())
            return needs_local_definitions_ ? fmt::format("Cannot open {}: {}", path, file.error())
                                            : "";
        bool sound = is_whole_definition_file(file, definition_chunk_);
        if (sound && file.size() > empty_file_size) {
            OTF2_DefReader *definitions = OTF2_Reader_GetDefReader(reader, location);
            std::uint64_t count = 0;
            sound = definitions &&
                    collect_local_definitions(reader, definitions, local) == OTF2_SUCCESS &&
                    OTF2_Reader_ReadLocalDefinitions(reader, definitions, file.size(), &count) ==
                        OTF2_SUCCESS &&
                    count < file.size();
            if (definitions)
                OTF2_Reader_CloseDefReader(reader, definitions);
        }
        return sound ? "" : fmt::format("{} is truncated or corrupt", path);
    }

    // Goes on after the `done` events that have been passed on already, and adds to them.
    static OTF2_ErrorCode read_rest(OTF2_Reader *reader, OTF2_LocationRef location,
                                    std::uint64_t all, EventDecoder &decoder, std::uint64_t &done)
    {
        OTF2_EvtReader *events = OTF2_Reader_GetEvtReader(reader, location);
        if (!events)
            return OTF2_ERROR_INVALID_DATA;
        std::uint64_t count = 0;
        OTF2_ErrorCode status = OTF2_Reader_ReadLocalEvents(reader, events, done, &count);
        if (status == OTF2_SUCCESS && count == done) {
            const std::unique_ptr<OTF2_EvtReaderCallbacks, void (*)(OTF2_EvtReaderCallbacks *)>
                callbacks(OTF2_EvtReaderCallbacks_New(), OTF2_EvtReaderCallbacks_Delete);
            set_event_callbacks(callbacks.get());
            OTF2_Reader_RegisterEvtCallbacks(reader, events, callbacks.get(), &decoder);
            count = 0;
            status = OTF2_Reader_ReadLocalEvents(reader, events, all - done, &count);
            done += count;
        }
        OTF2_Reader_CloseEvtReader(reader, events);
        return status;
    }

    ReadOutcome read_thread(OTF2_Reader *reader, ThreadId thread, RecordSink &sink) const
    {
        const OTF2_LocationRef location = tables_.locations[thread];
        const RankId rank = trace_.threads[thread].rank;
        const std::string path = path_of(location, "evt");
        const File file(path);
        const FileExtent extent = measure_event_file(file, event_chunk_);
        sink.begin_thread(thread, extent.events);
        if (tables_.events[thread] == 0 && file.size() == 0)
            return {};
        const auto lost = [&](const std::string &why) {
            return ReadOutcome{0, fmt::format("{}; rank {} lacks its events.", why, rank), true};
        };
        if (!file.error().empty())
            return lost(fmt::format("Cannot open {}: {}", path, file.error()));
        LocalDefinitions local;
        if (const std::string why = read_local_definitions(reader, location, local); !why.empty())
            return lost(why);
        if (extent.events == 0 && extent.whole)
            return {};
        EventDecoder decoder{tables_, trace_, rank, sink};
        ReadOutcome outcome;
        outcome.events = read_directly(file, event_chunk_, extent.events, local, decoder);
        OTF2_ErrorCode status = OTF2_SUCCESS;
        if (outcome.events < extent.events && !decoder.failure)
            status = read_rest(reader, location, extent.events, decoder, outcome.events);
        if (decoder.failure)
            std::rethrow_exception(decoder.failure);
        if (outcome.events == 0)
            return lost(fmt::format("{} is truncated or corrupt", path));

        const bool miscounted = trace_.format == Format::tlog && extent.whole &&
                                outcome.events != tables_.events[thread];
        const bool corrupt = status != OTF2_SUCCESS || outcome.events < extent.events || miscounted;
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
    bool needs_local_definitions_ = false;
};

} // namespace

std::unique_ptr<Source> open_otf2(const std::string &anchor, Trace &trace)
{
    return std::make_unique<Otf2Source>(anchor, trace);
}

} // namespace tlog
