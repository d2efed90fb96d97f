#include "analysis/replay/write.h"

#include "analysis/model/lookup.h"
#include "analysis/replay/write_events.h"
#include "libtrace/convert/attributes.h"

#include <filesystem>
#include <map>
#include <numeric>
#include <unistd.h>

namespace tlog
{
namespace
{

namespace fs = std::filesystem;

constexpr std::uint64_t event_chunk = 256 << 10;

OTF2_LocationRef location_of(const Thread &thread)
{
    return pair_key(thread.number, thread.rank);
}

// Writes each string just before the first definition that needs it.
class Definitions
{
public:
    Definitions(const Trace &trace, OTF2_GlobalDefWriter *writer) : trace_(trace), writer_(writer)
    {
        for (const std::string &text : trace.texts)
            check_writing(OTF2_GlobalDefWriter_WriteString(writer_, count_++, text.c_str()));
    }

    OTF2_StringRef string(const std::string &text)
    {
        const auto [entry, is_new] = strings_.try_emplace(text, count_);
        if (is_new)
            check_writing(OTF2_GlobalDefWriter_WriteString(writer_, count_++, text.c_str()));
        return entry->second;
    }

    void write(const std::vector<std::uint64_t> &event_counts)
    {
        write_ranks();
        for (ThreadId id = 0; id < trace_.threads.size(); ++id) {
            const Thread &thread = trace_.threads[id];
            OTF2_GlobalDefWriter_WriteLocation(writer_, location_of(thread), string(thread.name),
                                               OTF2_LOCATION_TYPE_CPU_THREAD, event_counts[id],
                                               thread.rank);
        }
        write_names();
        write_frames();
        write_communicators();
    }

private:
    void write_property(RankId rank, const std::string &name, std::uint64_t value)
    {
        OTF2_GlobalDefWriter_WriteLocationGroupProperty(writer_, rank, string(name),
                                                        OTF2_TYPE_UINT64, {.uint64 = value});
    }

    void write_ranks()
    {
        OTF2_GlobalDefWriter_WriteSystemTreeNode(writer_, 0, string("simulated"), string("node"),
                                                 OTF2_UNDEFINED_SYSTEM_TREE_NODE);
        for (RankId rank = 0; rank < std::ssize(trace_.ranks); ++rank) {
            OTF2_GlobalDefWriter_WriteLocationGroup(
                writer_, rank, string("MPI Rank " + std::to_string(rank)),
                OTF2_LOCATION_GROUP_TYPE_PROCESS, 0, OTF2_UNDEFINED_LOCATION_GROUP);
            write_property(rank, "tlog:clock_error", 0);
            if (trace_.sites_by_path)
                write_property(rank, "tlog:call_path_set", 1);
        }
    }

    void write_region(OTF2_RegionRef id, const std::string &name, OTF2_Paradigm paradigm,
                      OTF2_RegionRole role = OTF2_REGION_ROLE_FUNCTION)
    {
        const OTF2_StringRef text = string(name), blank = string("");
        OTF2_GlobalDefWriter_WriteRegion(writer_, id, text, text, blank, role, paradigm,
                                         OTF2_REGION_FLAG_NONE, blank, 0, 0);
    }

    void write_names()
    {
        OTF2_RegionRef region = 0;
        for (const Function &function : trace_.functions)
            write_region(region++, function.name,
                         function.is_call() ? OTF2_PARADIGM_MPI : OTF2_PARADIGM_USER);
        // In the order of AddedRegion.
        write_region(region++, "MPI_Waitall", OTF2_PARADIGM_MPI);
        write_region(region++, "tlog flush", OTF2_PARADIGM_MEASUREMENT_SYSTEM);
        write_region(region, "!$omp barrier", OTF2_PARADIGM_OPENMP, OTF2_REGION_ROLE_BARRIER);
        for (SiteId id = 0; id < trace_.sites.size(); ++id) {
            const Site &site = trace_.sites[id];
            OTF2_GlobalDefWriter_WriteSourceCodeLocation(
                writer_, id, string(site.line == 0 ? site.label : site.path), site.line);
        }
        for (OTF2_AttributeRef id = 0; id < ATTRIBUTE_COUNT; ++id) {
            const OTF2_StringRef name = string(attributes[id].name);
            OTF2_GlobalDefWriter_WriteAttribute(
                writer_, id, name, string(attributes[id].description), attributes[id].type);
        }
        OTF2_GlobalDefWriter_WriteParameter(writer_, PARAMETER_MARK, string("tlog:mark"),
                                            OTF2_PARAMETER_TYPE_STRING);
        const OTF2_StringRef io = string("MPI-IO");
        OTF2_GlobalDefWriter_WriteIoParadigm(writer_, 0, io, io, OTF2_IO_PARADIGM_CLASS_PARALLEL,
                                             OTF2_IO_PARADIGM_FLAG_NONE, 0, nullptr, nullptr,
                                             nullptr);
        OTF2_GlobalDefWriter_WriteIoHandle(writer_, 0, io, OTF2_UNDEFINED_IO_FILE, 0,
                                           OTF2_IO_HANDLE_FLAG_NONE, OTF2_UNDEFINED_COMM,
                                           OTF2_UNDEFINED_IO_HANDLE);
    }

    void describe(FrameId frame, const char *name, OTF2_Type type, OTF2_AttributeValue value)
    {
        OTF2_GlobalDefWriter_WriteCallingContextProperty(writer_, frame, string(name), type, value);
    }

    void write_frames()
    {
        constexpr auto added_regions = static_cast<std::size_t>(AddedRegion::idle) + 1;
        const auto first = static_cast<OTF2_RegionRef>(trace_.functions.size() + added_regions);
        OTF2_RegionRef region = first;
        for (const Routine &routine : trace_.routines) {
            const OTF2_StringRef name = string(routine.name);
            OTF2_GlobalDefWriter_WriteRegion(writer_, region++, name, name,
                                             string(routine.module_path), OTF2_REGION_ROLE_FUNCTION,
                                             OTF2_PARADIGM_SAMPLING, OTF2_REGION_FLAG_NONE,
                                             string(routine.source_path), 0, 0);
        }
        for (FrameId id = 0; id < trace_.frames.size(); ++id) {
            const Frame &frame = trace_.frames[id];
            OTF2_GlobalDefWriter_WriteCallingContext(writer_, id, first + frame.routine, frame.site,
                                                     frame.caller);
            if (frame.inlined)
                describe(id, "tlog:inlined", OTF2_TYPE_UINT8, {.uint8 = 1});
            if (frame.cut_short)
                describe(id, "tlog:cut_short", OTF2_TYPE_UINT8, {.uint8 = 1});
            if (const NoLine reason = trace_.routines[frame.routine].no_line;
                reason != NoLine::unknown)
                describe(id, "tlog:no_line", OTF2_TYPE_STRING,
                         {.stringRef = string(name_of(reason))});
        }
        for (const Place &place : trace_.places)
            if (place.frame != none && place.call_path != none)
                describe(place.frame, "tlog:call_path", OTF2_TYPE_STRING,
                         {.stringRef = place.call_path});
    }

    void write_communicators()
    {
        const auto write_group = [&](OTF2_GroupRef id, OTF2_GroupType type,
                                     const std::vector<std::uint64_t> &members) {
            check_writing(OTF2_GlobalDefWriter_WriteGroup(
                writer_, id, string(""), type, OTF2_PARADIGM_MPI, OTF2_GROUP_FLAG_NONE,
                static_cast<std::uint32_t>(members.size()), members.data()));
        };
        std::vector<std::uint64_t> world(trace_.ranks.size());
        std::iota(world.begin(), world.end(), 0);
        write_group(0, OTF2_GROUP_TYPE_COMM_LOCATIONS, world);
        for (CommId id = 0; id < trace_.communicators.size(); ++id) {
            const Communicator &comm = trace_.communicators[id];
            write_group(id + 1,
                        comm.is_self ? OTF2_GROUP_TYPE_COMM_SELF : OTF2_GROUP_TYPE_COMM_GROUP,
                        {comm.members.begin(), comm.members.end()});
            OTF2_GlobalDefWriter_WriteComm(writer_, id, string(comm.name), id + 1,
                                           OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE);
            OTF2_GlobalDefWriter_WriteRmaWin(writer_, id, string(""), id, OTF2_RMA_WIN_FLAG_NONE);
            if (comm.first_group != 0)
                write_property(comm.members.front(), "tlog:first_group:" + std::to_string(id),
                               comm.first_group);
        }
    }

    const Trace &trace_;
    OTF2_GlobalDefWriter *writer_;
    std::map<std::string, OTF2_StringRef> strings_;
    OTF2_StringRef count_ = 0;
};

template <class Handle>
Handle *opened(Handle *handle)
{
    if (!handle)
        throw TraceError("OTF2 cannot make a file there");
    return handle;
}

void write_archive(const Trace &trace, const Replay &replay, const std::string &folder)
{
    static const OTF2_FlushCallbacks flush = {[](void *, OTF2_FileType, OTF2_LocationRef, void *,
                                                 bool) -> OTF2_FlushType { return OTF2_FLUSH; },
                                              nullptr};
    // The group of all ranks has to fit into one chunk.
    const std::uint64_t definition_chunk =
        std::min<std::uint64_t>(OTF2_CHUNK_SIZE_MAX, event_chunk + 16 * trace.ranks.size());
    std::unique_ptr<OTF2_Archive, decltype(&OTF2_Archive_Close)> owner(
        opened(OTF2_Archive_Open(folder.c_str(), "traces", OTF2_FILEMODE_WRITE, event_chunk,
                                 definition_chunk, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE)),
        OTF2_Archive_Close);
    OTF2_Archive *archive = owner.get();
    OTF2_Archive_SetFlushCallbacks(archive, &flush, nullptr);
    check_writing(OTF2_Archive_SetSerialCollectiveCallbacks(archive));
    check_writing(OTF2_Archive_OpenEvtFiles(archive));
    check_writing(OTF2_Archive_OpenDefFiles(archive));
    OTF2_Archive_SetCreator(archive, "tlog replay");
    OTF2_Archive_SetProperty(archive, "TLOG::FORMAT", "1", false);
    OTF2_Archive_SetProperty(archive, "TLOG::STATE",
                             stop_reason(trace, replay).empty() ? "finished" : "partial", false);
    const std::string program =
        trace.program.empty() ? "prediction" : trace.program + " (predicted)";
    OTF2_Archive_SetProperty(archive, "TLOG::PROGRAM", program.c_str(), false);

    OTF2_GlobalDefWriter *global = opened(OTF2_Archive_GetGlobalDefWriter(archive));
    Definitions definitions(trace, global);
    const InternString intern = [&](const std::string &text) { return definitions.string(text); };
    const MemberIndex members(trace);
    std::vector<std::uint64_t> counts(trace.threads.size());
    Time length = 0;
    for (ThreadId id = 0; id < trace.threads.size(); ++id) {
        const OTF2_LocationRef location = location_of(trace.threads[id]);
        OTF2_EvtWriter *events = opened(OTF2_Archive_GetEvtWriter(archive, location));
        length = std::max(length, write_events(trace, replay, members, id, intern, events));
        OTF2_EvtWriter_GetNumberOfEvents(events, &counts[id]);
        check_writing(OTF2_Archive_CloseEvtWriter(archive, events));
        check_writing(OTF2_Archive_CloseDefWriter(
            archive, opened(OTF2_Archive_GetDefWriter(archive, location))));
    }
    check_writing(OTF2_Archive_CloseEvtFiles(archive));
    check_writing(OTF2_Archive_CloseDefFiles(archive));
    OTF2_GlobalDefWriter_WriteClockProperties(global, 1'000'000'000, 0, length + 1,
                                              OTF2_UNDEFINED_TIMESTAMP);
    definitions.write(counts);
    check_writing(OTF2_Archive_Close(owner.release()));
}

} // namespace

void check_is_vacant(const std::string &folder)
{
    std::error_code error;
    if (fs::exists(folder, error) &&
        !(fs::is_directory(folder, error) && fs::is_empty(folder, error)))
        throw TraceError(folder + " exists already; name a new folder for the predicted run");
}

void write_prediction(const Trace &trace, const Replay &replay, const std::string &folder)
{
    check_is_vacant(folder);
    const fs::path whole = folder.substr(0, folder.find_last_not_of('/') + 1);
    const fs::path unfinished = whole.string() + ".part" + std::to_string(getpid());
    const auto give_up = [&](const std::string &cause) {
        std::error_code ignored;
        fs::remove_all(unfinished, ignored);
        return TraceError("cannot write " + folder + ": " + cause);
    };
    try {
        fs::create_directories(unfinished);
        write_archive(trace, replay, unfinished);
        fs::rename(unfinished, whole);
    } catch (const fs::filesystem_error &error) {
        throw give_up(error.code().message());
    } catch (const std::exception &error) {
        throw give_up(error.what());
    }
}

} // namespace tlog
