#include "bench/trace_writer.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <stdexcept>

namespace tlog::bench
{
namespace
{

constexpr std::uint64_t event_chunk = 256 << 10;
constexpr std::uint64_t definition_chunk = 256 << 10;

OTF2_LocationRef location_of(int rank, int number)
{
    return static_cast<OTF2_LocationRef>(number) << 32 | static_cast<OTF2_LocationRef>(rank);
}

constexpr std::array core_members{"tlog:window", "tlog:preempted", "tlog:blocked",
                                  "tlog:preempted_in_mpi", "tlog:blocked_in_mpi"};

std::string_view callers_in(std::string_view path)
{
    return path.substr(0, path.find('/') == std::string_view::npos ? 0 : path.rfind('/'));
}

// Of the innermost function; 0 if the path gives none.
std::uint32_t line_in(std::string_view path)
{
    const std::size_t last = path.find_last_not_of("0123456789");
    return last + 1 < path.size() && last != std::string_view::npos && path[last] == ':'
               ? std::stoul(std::string(path.substr(last + 1)))
               : 0;
}

std::string function_in(std::string_view path)
{
    if (line_in(path) != 0)
        path = path.substr(0, path.rfind(':'));
    return std::string(path.empty() ? "main" : path.substr(path.rfind('/') + 1));
}

// OTF2 wants definitions in the order of their references.
template <class Names>
std::vector<std::string> in_order(const Names &names)
{
    std::vector<std::string> list(names.size());
    for (const auto &[name, ref] : names)
        list[ref] = name;
    return list;
}

} // namespace

TraceWriter::TraceWriter(const std::string &folder, int ranks, const std::string &state)
    : archive_(OTF2_Archive_Open(folder.c_str(), "traces", OTF2_FILEMODE_WRITE, event_chunk,
                                 ranks > 20'000 ? OTF2_CHUNK_SIZE_MAX : definition_chunk,
                                 OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE),
               OTF2_Archive_Close),
      ranks_(ranks), is_foreign_(state.empty())
{
    static const OTF2_FlushCallbacks flush = {[](void *, OTF2_FileType, OTF2_LocationRef, void *,
                                                 bool) -> OTF2_FlushType { return OTF2_FLUSH; },
                                              nullptr};
    if (!archive_)
        throw std::runtime_error("cannot write " + folder);
    OTF2_Archive_SetFlushCallbacks(archive_.get(), &flush, nullptr);
    ThreadWriter::check(OTF2_Archive_SetSerialCollectiveCallbacks(archive_.get()));
    OTF2_Archive_OpenEvtFiles(archive_.get());
    OTF2_Archive_OpenDefFiles(archive_.get());
    if (!is_foreign_) {
        OTF2_Archive_SetProperty(archive_.get(), "TLOG::FORMAT", "1", false);
        OTF2_Archive_SetProperty(archive_.get(), "TLOG::STATE", state.c_str(), false);
    }
    std::vector<int> world(ranks);
    std::iota(world.begin(), world.end(), 0);
    add_communicator(world);
}

std::uint32_t TraceWriter::intern(Names &names, std::string_view name)
{
    const auto found = names.find(name);
    return (found != names.end() ? found : names.emplace(name, names.size()).first)->second;
}

OTF2_CallingContextRef TraceWriter::context_of(std::string_view path)
{
    if (!path.empty() && !sampled_.contains(path))
        context_of(callers_in(path));
    last_line_ = std::max(last_line_, line_in(path));
    return intern(sampled_, path);
}

ThreadWriter &TraceWriter::thread(int rank, int number)
{
    const OTF2_LocationRef location = location_of(rank, number);
    if (!open_.contains(location))
        open_.try_emplace(location, *this, OTF2_Archive_GetEvtWriter(archive_.get(), location));
    return open_.at(location);
}

void TraceWriter::close_thread(int rank, int number)
{
    const OTF2_LocationRef location = location_of(rank, number);
    const ThreadWriter &writer = thread(rank, number);
    closed_[location] = writer.events();
    last_time_ = std::max(last_time_, writer.now_);
    ThreadWriter::check(OTF2_Archive_CloseEvtWriter(archive_.get(), writer.events_));
    OTF2_Archive_CloseDefWriter(archive_.get(),
                                OTF2_Archive_GetDefWriter(archive_.get(), location));
    open_.erase(location);
}

OTF2_CommRef TraceWriter::add_communicator(const std::vector<int> &members, std::size_t first_group)
{
    communicators_.emplace_back(std::vector<std::uint64_t>(members.begin(), members.end()),
                                first_group);
    const auto comm = static_cast<OTF2_CommRef>(communicators_.size() - 1);
    if (first_group != 0 && !is_foreign_)
        set_property(members[0], "tlog:first_group:" + std::to_string(comm), first_group);
    return comm;
}

void TraceWriter::set_property(int rank, const std::string &name, std::uint64_t value)
{
    properties_.push_back({rank, name, value});
}

void TraceWriter::define_names(OTF2_GlobalDefWriter *writer)
{
    const auto string = [&](std::string_view text) { return intern(strings_, text); };
    for (const char *text : {"", "node", "src/app.c", "MPI_COMM_WORLD"})
        string(text);
    for (const Names *names : {&regions_, &parameters_, &attributes_})
        for (const auto &entry : *names)
            string(entry.first);
    for (const auto &entry : sampled_)
        string(function_in(entry.first));
    if (has_core_readings_)
        std::ranges::for_each(core_members, string);
    for (const Property &property : properties_)
        string(property.name);
    constexpr std::string_view kernel = "cuda ";
    const auto shown = [&](std::string_view name) {
        return string(name.substr(name.starts_with(kernel) ? kernel.size() : 0));
    };
    for (const auto &entry : regions_)
        shown(entry.first);
    for (const std::string &text : in_order(strings_))
        OTF2_GlobalDefWriter_WriteString(writer, string(text), text.c_str());

    for (const std::string &name : in_order(regions_)) {
        OTF2_Paradigm paradigm = name.starts_with("MPI_") ? OTF2_PARADIGM_MPI : OTF2_PARADIGM_USER;
        if (name.starts_with("tlog "))
            paradigm = OTF2_PARADIGM_MEASUREMENT_SYSTEM;
        if (name.starts_with(kernel))
            paradigm = OTF2_PARADIGM_CUDA;
        const OTF2_RegionRole role =
            name == "!$omp barrier" ? OTF2_REGION_ROLE_BARRIER : OTF2_REGION_ROLE_FUNCTION;
        OTF2_GlobalDefWriter_WriteRegion(writer, regions_.at(name), shown(name), shown(name),
                                         string(""), role, paradigm, OTF2_REGION_FLAG_NONE,
                                         string(""), 0, 0);
    }
    for (const std::string &name : in_order(attributes_))
        OTF2_GlobalDefWriter_WriteAttribute(writer, attributes_.at(name), string(name), string(""),
                                            attribute_types_.at(attributes_.at(name)));
    for (const std::string &name : in_order(parameters_))
        OTF2_GlobalDefWriter_WriteParameter(writer, parameters_.at(name), string(name),
                                            name == "tlog:mark" ? OTF2_PARAMETER_TYPE_STRING
                                                                : OTF2_PARAMETER_TYPE_INT64);
    for (std::uint32_t line = 1; line <= last_line_; ++line)
        OTF2_GlobalDefWriter_WriteSourceCodeLocation(writer, line - 1, string("src/app.c"), line);
}

void TraceWriter::define_samples(OTF2_GlobalDefWriter *writer)
{
    const OTF2_StringRef blank = strings_.at("");
    if (!sampled_.empty())
        OTF2_GlobalDefWriter_WriteInterruptGenerator(
            writer, 0, blank, OTF2_INTERRUPT_GENERATOR_MODE_TIME, OTF2_BASE_DECIMAL, -3, 4);
    for (const std::string &path : in_order(sampled_)) {
        const OTF2_CallingContextRef context = sampled_.at(path);
        const OTF2_RegionRef region = regions_.size() + context;
        const OTF2_StringRef name = strings_.at(function_in(path));
        OTF2_GlobalDefWriter_WriteRegion(writer, region, name, name, blank,
                                         OTF2_REGION_ROLE_FUNCTION, OTF2_PARADIGM_SAMPLING,
                                         OTF2_REGION_FLAG_NONE, strings_.at("src/app.c"), 0, 0);
        OTF2_GlobalDefWriter_WriteCallingContext(
            writer, context, region,
            line_in(path) == 0 ? OTF2_UNDEFINED_SOURCE_CODE_LOCATION : line_in(path) - 1,
            path.empty() ? OTF2_UNDEFINED_CALLING_CONTEXT : context_of(callers_in(path)));
    }
    for (const auto &[path, context] : call_paths_) {
        OTF2_AttributeValue value{};
        value.stringRef = strings_.at(path);
        OTF2_GlobalDefWriter_WriteCallingContextProperty(
            writer, context, strings_.at("tlog:call_path"), OTF2_TYPE_STRING, value);
    }
}

void TraceWriter::define_core_metric(OTF2_GlobalDefWriter *writer)
{
    if (!has_core_readings_)
        return;
    const OTF2_StringRef blank = strings_.at("");
    std::vector<OTF2_MetricMemberRef> members;
    for (const char *name : core_members)
        OTF2_GlobalDefWriter_WriteMetricMember(writer, members.emplace_back(members.size()),
                                               strings_.at(name), blank, OTF2_METRIC_TYPE_OTHER,
                                               OTF2_METRIC_ABSOLUTE_LAST, OTF2_TYPE_UINT64,
                                               OTF2_BASE_DECIMAL, -9, blank);
    OTF2_GlobalDefWriter_WriteMetricClass(writer, 0, members.size(), members.data(),
                                          OTF2_METRIC_ASYNCHRONOUS, OTF2_RECORDER_KIND_CPU);
}

void TraceWriter::define_ranks(OTF2_GlobalDefWriter *writer)
{
    const OTF2_StringRef blank = strings_.at("");
    OTF2_GlobalDefWriter_WriteSystemTreeNode(writer, 0, strings_.at("node"), blank,
                                             OTF2_UNDEFINED_SYSTEM_TREE_NODE);
    for (int rank = 0; rank < ranks_; ++rank)
        OTF2_GlobalDefWriter_WriteLocationGroup(writer, rank, blank,
                                                OTF2_LOCATION_GROUP_TYPE_PROCESS, 0,
                                                OTF2_UNDEFINED_LOCATION_GROUP);
    for (const auto &[location, events] : closed_)
        OTF2_GlobalDefWriter_WriteLocation(writer, location, blank, OTF2_LOCATION_TYPE_CPU_THREAD,
                                           events, static_cast<std::uint32_t>(location));
    for (const Property &property : properties_) {
        OTF2_AttributeValue value{};
        value.uint64 = property.value;
        OTF2_GlobalDefWriter_WriteLocationGroupProperty(
            writer, property.rank, strings_.at(property.name), OTF2_TYPE_UINT64, value);
    }
}

void TraceWriter::define_communicators(OTF2_GlobalDefWriter *writer)
{
    const OTF2_StringRef blank = strings_.at("");
    OTF2_GroupRef groups = 0;
    const auto group = [&](OTF2_GroupType type, const std::uint64_t *members, std::size_t size) {
        OTF2_GlobalDefWriter_WriteGroup(writer, groups, blank, type, OTF2_PARADIGM_MPI,
                                        OTF2_GROUP_FLAG_NONE, size, members);
        return groups++;
    };
    group(OTF2_GROUP_TYPE_COMM_LOCATIONS, communicators_[0].first.data(), ranks_);
    for (OTF2_CommRef comm = 0; comm < communicators_.size(); ++comm) {
        const auto &[members, split] = communicators_[comm];
        if (split != 0 && is_foreign_) {
            const OTF2_GroupRef first = group(OTF2_GROUP_TYPE_COMM_GROUP, members.data(), split);
            const OTF2_GroupRef second =
                group(OTF2_GROUP_TYPE_COMM_GROUP, &members[split], members.size() - split);
            OTF2_GlobalDefWriter_WriteInterComm(writer, comm, blank, first, second, 0,
                                                OTF2_COMM_FLAG_NONE);
        } else {
            OTF2_GlobalDefWriter_WriteComm(
                writer, comm, comm == 0 ? strings_.at("MPI_COMM_WORLD") : blank,
                group(OTF2_GROUP_TYPE_COMM_GROUP, members.data(), members.size()),
                OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE);
        }
        OTF2_GlobalDefWriter_WriteRmaWin(writer, comm, blank, comm, OTF2_RMA_WIN_FLAG_NONE);
    }
}

std::uint64_t TraceWriter::finish()
{
    for (int rank = 0; rank < ranks_; ++rank)
        if (!closed_.contains(rank))
            close_thread(rank);
    while (!open_.empty())
        close_thread(static_cast<int>(open_.begin()->first & UINT32_MAX),
                     static_cast<int>(open_.begin()->first >> 32));
    OTF2_Archive_CloseEvtFiles(archive_.get());
    OTF2_Archive_CloseDefFiles(archive_.get());

    OTF2_GlobalDefWriter *writer = OTF2_Archive_GetGlobalDefWriter(archive_.get());
    OTF2_GlobalDefWriter_WriteClockProperties(writer, 1'000'000'000, 0, last_time_,
                                              OTF2_UNDEFINED_TIMESTAMP);
    define_names(writer);
    define_samples(writer);
    define_core_metric(writer);
    define_ranks(writer);
    define_communicators(writer);
    ThreadWriter::check(OTF2_Archive_Close(archive_.release()));

    std::uint64_t events = 0;
    for (const auto &entry : closed_)
        events += entry.second;
    return events;
}

} // namespace tlog::bench
