// Writes a small trace call by call, and reads its exchanges back. Times are microseconds.
#pragma once

#include "analysis/load.h"
#include "analysis/overlap/overlap.h"
#include "bench/trace_writer.h"
#include "libtrace/format/references.h"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>

constexpr tlog::Time us = 1000;
constexpr std::uint64_t large = 1 << 20;

struct Request {
    std::uint64_t id;
    enum { send, receive, allreduce } kind;
    int peer;
    int tag;
    std::uint64_t bytes;
};

class Script
{
public:
    explicit Script(int ranks, const std::string &state = "finished")
        : folder(temporary_folder()), writer(folder + "/trace", ranks, state), ranks_(ranks)
    {
        for (int rank = 0; rank < ranks; ++rank)
            call(rank, "MPI_Init", 0, 1);
    }
    Script(const Script &) = delete;
    Script &operator=(const Script &) = delete;
    ~Script() { std::filesystem::remove_all(folder); }

    void call(int rank, const char *name, int enter, int leave)
    {
        writer.thread(rank).enter(name, enter * us).leave(leave * us);
    }

    // A start takes one microsecond.
    Request irecv(int rank, int at, int peer, int tag = 0, std::uint64_t bytes = large)
    {
        writer.thread(rank).enter("MPI_Irecv", at * us).start_receive(++id_).leave((at + 1) * us);
        return {id_, Request::receive, peer, tag, bytes};
    }

    Request isend(int rank, int at, int peer, int tag = 0, std::uint64_t bytes = large)
    {
        auto &thread = writer.thread(rank).enter("MPI_Isend", at * us);
        thread.start_send(++id_, peer, tag, bytes).leave((at + 1) * us);
        return {id_, Request::send, peer, tag, bytes};
    }

    Request iallreduce(int rank, int at)
    {
        auto &thread = writer.thread(rank).enter("MPI_Iallreduce", at * us);
        thread.start_collective(++id_).leave((at + 1) * us);
        return {id_, Request::allreduce, -1, 0, large};
    }

    void send(int rank, int enter, int leave, int peer, int tag = 0)
    {
        writer.thread(rank).enter("MPI_Send", enter * us).send(peer, tag, large).leave(leave * us);
    }

    void wait(int rank, int enter, int leave, const std::vector<Request> &requests, int line = 1)
    {
        auto &thread = writer.thread(rank).enter("MPI_Waitall", enter * us, line).at(leave * us);
        for (const Request &request : requests) {
            if (request.kind == Request::send)
                thread.end_send(request.id);
            else if (request.kind == Request::receive)
                thread.end_receive(request.id, request.peer, request.tag, request.bytes);
            else
                thread.complete_collective(request.id, OTF2_COLLECTIVE_OP_ALLREDUCE, -1, large);
        }
        thread.leave(leave * us);
    }

    void failed_tests(int rank, int enter, int leave, const Request &request, int count, int inside)
    {
        auto &thread = writer.thread(rank).enter("MPI_Testall", enter * us).test(request.id);
        thread.with_polls(count, inside * us).leave(leave * us);
    }

    // Both of two ranks post a receive at `at`, then a send, and wait from `enter` to `leave`.
    void swap(int at, int enter, int leave, int line = 1)
    {
        for (int rank = 0; rank < 2; ++rank) {
            const Request in = irecv(rank, at, 1 - rank);
            wait(rank, enter, leave, {in, isend(rank, at + 1, 1 - rank)}, line);
        }
    }

    // The reference runs of the trace. Entries must come by rank.
    void measured(std::uint32_t rank, std::uint64_t signature, int microseconds)
    {
        entries.push_back({signature, static_cast<std::uint64_t>(microseconds * us), rank,
                           TLOG_AT_ANY_SITE, 0, 0, TLOG_REFERENCE_MEASURED});
    }

    const tlog::Trace &load()
    {
        for (int rank = 0; rank < ranks_; ++rank)
            call(rank, "MPI_Finalize", 100'000, 100'001);
        writer.finish();
        if (!entries.empty())
            write_references();
        return trace = tlog::load_trace(folder + "/trace");
    }

    std::vector<tlog::Exchange> exchanges(int rank)
    {
        if (trace.ranks.empty())
            load();
        std::vector<tlog::Exchange> all;
        for_each_exchange(trace, rank, [&](const tlog::Exchange &one) { all.push_back(one); });
        return all;
    }

    std::string folder;
    tlog::bench::TraceWriter writer;
    std::vector<tlog_reference_entry> entries;
    tlog::Trace trace;

private:
    static std::string temporary_folder()
    {
        std::string path = std::filesystem::temp_directory_path() / "tlog-overlap-XXXXXX";
        return mkdtemp(path.data());
    }

    void write_references()
    {
        std::ifstream in(folder + "/trace/traces.otf2");
        const std::string anchor(std::istreambuf_iterator<char>(in), {});
        tlog_references_header header{{'T', 'L', 'O', 'G', 'R', 'E', 'F', 'S'},
                                      TLOG_REFERENCES_VERSION,
                                      static_cast<std::uint32_t>(ranks_),
                                      entries.size(),
                                      tlog_mix_bytes(0, anchor.data(), anchor.size()),
                                      0,
                                      0};
        header.checksum = tlog_references_checksum(&header, entries.data());
        std::ofstream out(folder + "/trace/" TLOG_REFERENCES_FILE);
        out.write(reinterpret_cast<const char *>(&header), sizeof header);
        out.write(reinterpret_cast<const char *>(entries.data()),
                  entries.size() * sizeof entries[0]);
    }

    int ranks_;
    std::uint64_t id_ = 0;
};

// Of a send to a peer and a receive from it.
inline std::uint64_t swap_with(int peer)
{
    return tlog_message_term(true, peer, large) + tlog_message_term(false, peer, large);
}
