// Writes OTF2 traces that follow docs/formats.md, for benchmarks and tests. It shares no code with
// the tracer or the reader. Times are nanoseconds, and peers are relative to the communicator.
#pragma once

#include <otf2/otf2.h>

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace tlog::bench
{

class TraceWriter;

// Records get the time of the last enter(), leave() or at():
//
//     thread.enter("MPI_Recv", 100, line).at(250).receive(peer, tag, bytes).leave(250);
class ThreadWriter
{
public:
    ThreadWriter(TraceWriter &trace, OTF2_EvtWriter *events);
    ThreadWriter(const ThreadWriter &) = delete;
    ThreadWriter &operator=(const ThreadWriter &) = delete;
    ~ThreadWriter();

    // The name tells the paradigm: "MPI_...", "tlog ...", "!$omp barrier", else a user region.
    // "cuda NAME" is the kernel NAME.
    ThreadWriter &enter(std::string_view name, std::int64_t time, std::uint32_t line = 0);
    ThreadWriter &leave(std::int64_t time);
    ThreadWriter &at(std::int64_t time);
    ThreadWriter &on(OTF2_CommRef comm); // holds until the next leave(); else MPI_COMM_WORLD

    ThreadWriter &send(int peer, int tag, std::uint64_t bytes);
    ThreadWriter &receive(int peer, int tag, std::uint64_t bytes);
    ThreadWriter &start_send(std::uint64_t request, int peer, int tag, std::uint64_t bytes);
    ThreadWriter &end_send(std::uint64_t request);
    ThreadWriter &start_receive(std::uint64_t request);
    ThreadWriter &end_receive(std::uint64_t request, int peer, int tag, std::uint64_t bytes);
    ThreadWriter &test(std::uint64_t request);
    ThreadWriter &cancel(std::uint64_t request);
    ThreadWriter &begin_collective();
    ThreadWriter &end_collective(OTF2_CollectiveOp operation, int root = -1,
                                 std::uint64_t bytes = 8);
    ThreadWriter &start_collective(std::uint64_t request);
    ThreadWriter &complete_collective(std::uint64_t request, OTF2_CollectiveOp operation,
                                      int root = -1, std::uint64_t bytes = 8);
    ThreadWriter &mark(std::string_view name);
    // A path, such as "solve:12/kernel", has the functions below main, with or without lines.
    // A sample weighs 4 ms.
    ThreadWriter &sample(std::string_view path);
    // Outside MPI, within the last `window`. One of zeros begins the measurement.
    ThreadWriter &without_core(std::int64_t window, std::int64_t preempted, std::int64_t blocked);
    ThreadWriter &skipped(std::string_view parameter, std::int64_t count);

    // Attributes of the next record.
    ThreadWriter &with_envelope(int peer, int tag);
    ThreadWriter &with_call_path(std::string_view path);
    ThreadWriter &with_polls(std::uint64_t count, std::int64_t inside);
    ThreadWriter &with_number(std::string_view name, OTF2_Type type, std::int64_t value);
    ThreadWriter &with_text(std::string_view name, std::string_view text);

    // For any other record: thread.write(OTF2_EvtWriter_RmaPut, window, peer, bytes, id).
    template <class Write, class... Arguments>
    ThreadWriter &write(Write function, Arguments... arguments)
    {
        check(function(events_, attributes_, now_, arguments...));
        return *this;
    }

    std::uint64_t events() const;

private:
    friend class TraceWriter;
    static void check(OTF2_ErrorCode code);

    TraceWriter &trace_;
    OTF2_EvtWriter *events_;
    OTF2_AttributeList *attributes_;
    OTF2_TimeStamp now_ = 0;
    OTF2_CommRef comm_ = 0;
    std::vector<OTF2_RegionRef> stack_;
};

class TraceWriter
{
public:
    // `state` is TLOG::STATE; an empty one gives the trace of another tool.
    TraceWriter(const std::string &folder, int ranks, const std::string &state = "finished");

    ThreadWriter &thread(int rank, int number = 0);
    void close_thread(int rank, int number = 0); // frees its buffer and its file
    // With `first_group`, an intercommunicator. Window N lies on communicator N.
    OTF2_CommRef add_communicator(const std::vector<int> &members, std::size_t first_group = 0);
    void set_property(int rank, const std::string &name, std::uint64_t value);
    // For mapping tables and clock offsets, until the rank's first thread is closed.
    OTF2_DefWriter *local_definitions(int rank)
    {
        return OTF2_Archive_GetDefWriter(archive_.get(), rank);
    }
    void set_creator(const char *creator) { OTF2_Archive_SetCreator(archive_.get(), creator); }
    std::uint64_t finish(); // returns the number of events

private:
    friend class ThreadWriter;
    using Names = std::map<std::string, std::uint32_t, std::less<>>;
    struct Property {
        int rank;
        std::string name;
        std::uint64_t value;
    };

    static std::uint32_t intern(Names &names, std::string_view name);
    OTF2_CallingContextRef context_of(std::string_view path);
    void define_ranks(OTF2_GlobalDefWriter *writer);
    void define_names(OTF2_GlobalDefWriter *writer);
    void define_samples(OTF2_GlobalDefWriter *writer);
    void define_core_metric(OTF2_GlobalDefWriter *writer);
    void define_communicators(OTF2_GlobalDefWriter *writer);

    std::unique_ptr<OTF2_Archive, OTF2_ErrorCode (*)(OTF2_Archive *)> archive_;
    int ranks_;
    bool is_foreign_;
    std::map<OTF2_LocationRef, ThreadWriter> open_;
    std::map<OTF2_LocationRef, std::uint64_t> closed_;
    OTF2_TimeStamp last_time_ = 0;
    std::uint32_t last_line_ = 0;
    Names strings_;
    Names regions_;
    Names sampled_;    // by path, and main as the empty one
    Names call_paths_; // likewise
    bool has_core_readings_ = false;
    Names parameters_;
    Names attributes_;
    std::map<std::uint32_t, OTF2_Type> attribute_types_;
    std::vector<std::pair<std::vector<std::uint64_t>, std::size_t>> communicators_;
    std::vector<Property> properties_;
};

} // namespace tlog::bench
