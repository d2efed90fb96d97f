// Random programs whose waits are planted, and so known without any matching.
#include "analysis/base/cache.h"
#include "tests/analysis/support.h"

#include <algorithm>
#include <numeric>

namespace tlog::test
{
namespace
{

class RandomProgram
{
public:
    explicit RandomProgram(int seed)
        : random_(seed), size_(2 + random_.below(seed % 8 == 0 ? 30 : 6)),
          scene_(size_, seed % 3 == 0 ? "" : "finished"), ranks_(size_)
    {
        comms_.emplace_back(size_);
        std::iota(comms_[0].begin(), comms_[0].end(), 0);
        for (int extra = 0; extra < 3; ++extra) {
            std::vector<int> members = comms_[0];
            for (int index = 1; index < size_; ++index)
                std::swap(members[index], members[random_.below(index + 1)]);
            members.resize(2 + random_.below(size_ - 1));
            scene_.add_communicator(members);
            comms_.push_back(members);
        }
        for (int rank = 0; rank < size_; ++rank)
            scene_.init(rank);
        for (int episode = 0; episode < 120; ++episode) {
            comm_ = random_.below(comms_.size());
            const int kind = random_.below(4);
            if (kind == 0)
                message();
            else if (kind == 1)
                exchange();
            else
                collective(kind == 2);
        }
        for (int rank = 0; rank < size_; ++rank)
            scene_.finalize(rank, compute(rank));
    }

    void check()
    {
        const Trace trace = scene_.load();
        CHECK(trace.warnings.empty());
        CHECK(trace.matched_messages == messages_);
        const Summary summary = summarize(trace);
        for (int rank = 0; rank < size_; ++rank) {
            const RankSummary &found = summary.ranks[rank];
            std::array<Time, wait_kind_count> waits{};
            std::ranges::transform(found.wait_by_kind, waits.begin(), ns);
            CHECK(waits == ranks_[rank].waits);
            CHECK(ns(found.time[State::waiting]) ==
                  std::accumulate(waits.begin(), waits.end(), Time{0}));
            CHECK(ns(found.time[State::computing]) == ranks_[rank].computing);
        }
        const Time cut = random_.below(trace.span.end);
        const Selection before{{distant_past, cut}, {0, 1}};
        const Selection after{{cut, forever}, {0, 1}};
        check_invariants(trace, before);
        check_invariants(trace, after);
        CHECK(time_in(trace, 1, State::waiting, before) +
                  time_in(trace, 1, State::waiting, after) ==
              time_in(trace, 1, State::waiting));
    }

private:
    struct RankState {
        Time now = 0;
        Time computing = 0;
        std::array<Time, wait_kind_count> waits{};
        std::uint64_t requests = 0;
    };
    struct Arrival {
        Time time = -1;
        WaitKind kind = WaitKind::all_members;
    };

    int world(int member) const { return comms_[comm_][member]; }
    int members() const { return static_cast<int>(comms_[comm_].size()); }
    Time transfer() { return 1 + random_.below(3'000); }

    Time compute(int rank)
    {
        const Time length = 1 + random_.below(100'000);
        ranks_[rank].computing += length;
        return ranks_[rank].now += length;
    }

    ThreadWriter &enter(int member, const char *name)
    {
        return scene_[world(member)]
            .enter(name, ranks_[world(member)].now, 1 + random_.below(5))
            .on(comm_);
    }

    // Plants a wait in the call that has been entered, and moves on to its end.
    ThreadWriter &block(int member, Arrival awaited)
    {
        RankState &rank = ranks_[world(member)];
        rank.waits[static_cast<std::size_t>(awaited.kind)] +=
            std::max<Time>(awaited.time - rank.now, 0);
        rank.now = std::max(rank.now, awaited.time) + transfer();
        return scene_[world(member)].at(rank.now);
    }

    void leave(int member) { scene_[world(member)].leave(ranks_[world(member)].now); }

    void message()
    {
        const int from = random_.below(members());
        const int to = (from + 1 + random_.below(members() - 1)) % members();
        const int tag = random_.below(2);
        const Time sent = compute(world(from));
        Time posted = compute(world(to));
        if (random_.below(3) == 0) {
            enter(to, "MPI_Probe");
            block(to, {sent, WaitKind::late_sender}).with_envelope(from, tag);
            leave(to);
            posted = compute(world(to));
        }
        const int mode = random_.below(3);
        enter(from, std::array{"MPI_Bsend", "MPI_Ssend", "MPI_Send"}[mode]).send(to, tag, 8);
        block(from, std::array<Arrival, 3>{{{},
                                            {posted, WaitKind::late_receiver},
                                            {posted, WaitKind::late_receiver_inferred}}}[mode]);
        leave(from);
        enter(to, "MPI_Recv");
        block(to, {sent, WaitKind::late_sender}).receive(from, tag, 8);
        leave(to);
        ++messages_;
    }

    // Each member receives from a few others, and ends all of its requests in one call.
    void exchange()
    {
        struct Message {
            int from, to, tag;
            std::uint64_t send, receive;
            Time sent;
        };
        std::vector<Message> list(1 + random_.below(2 * static_cast<std::size_t>(members())));
        for (Message &message : list) {
            const int from = random_.below(members());
            const int to = (from + 1 + random_.below(members() - 1)) % members();
            message = {from,
                       to,
                       random_.below(2),
                       ranks_[world(from)].requests++,
                       ranks_[world(to)].requests++,
                       0};
            compute(world(to));
            enter(to, "MPI_Irecv").start_receive(message.receive);
            leave(to);
            message.sent = compute(world(from));
            enter(from, "MPI_Ibsend").start_send(message.send, to, message.tag, 8);
            leave(from);
        }
        std::ranges::reverse(list);
        for (int member = 0; member < members(); ++member) {
            Arrival latest{-1, WaitKind::late_sender};
            for (const Message &message : list)
                latest.time = std::max(latest.time, message.to == member ? message.sent : -1);
            compute(world(member));
            enter(member, "MPI_Waitall");
            ThreadWriter &thread = block(member, latest);
            for (const Message &message : list) {
                if (message.to == member)
                    thread.end_receive(message.receive, message.from, message.tag, 8);
                if (message.from == member)
                    thread.end_send(message.send);
            }
            leave(member);
        }
        messages_ += list.size();
    }

    static Arrival awaited_in(OTF2_CollectiveOp operation, const std::vector<Time> &arrivals,
                              int member, int root)
    {
        const auto last_of = [&](int count) {
            return count == 0 ? -1 : *std::max_element(arrivals.begin(), arrivals.begin() + count);
        };
        const int all = static_cast<int>(arrivals.size());
        switch (operation) {
        case OTF2_COLLECTIVE_OP_BCAST:
        case OTF2_COLLECTIVE_OP_SCATTER:
        case OTF2_COLLECTIVE_OP_SCATTERV:
            return {arrivals[root], WaitKind::late_root};
        case OTF2_COLLECTIVE_OP_REDUCE:
        case OTF2_COLLECTIVE_OP_GATHER:
        case OTF2_COLLECTIVE_OP_GATHERV:
            return {member == root ? last_of(all) : -1, WaitKind::late_member};
        case OTF2_COLLECTIVE_OP_SCAN:
        case OTF2_COLLECTIVE_OP_EXSCAN:
            return {last_of(member), WaitKind::scan};
        default:
            return {last_of(all), WaitKind::all_members};
        }
    }

    void collective(bool blocking)
    {
        const auto operation =
            static_cast<OTF2_CollectiveOp>(random_.below(OTF2_COLLECTIVE_OP_CREATE_HANDLE + 1));
        const bool is_neighborly =
            operation == OTF2_COLLECTIVE_OP_ALLTOALL || operation == OTF2_COLLECTIVE_OP_ALLGATHERV;
        std::vector<Time> arrivals(members());
        for (int member = 0; member < members(); ++member)
            arrivals[member] = compute(world(member));
        const WaitKind kind = awaited_in(operation, arrivals, 0, 0).kind;
        const int root = kind == WaitKind::late_root || kind == WaitKind::late_member
                             ? random_.below(members())
                             : -1;

        for (int member = 0; member < members(); ++member) {
            Arrival awaited = awaited_in(operation, arrivals, member, root);
            const int first = random_.below(members());
            const int second = random_.below(members());
            if (is_neighborly)
                awaited = {std::max(arrivals[first], arrivals[second]), WaitKind::neighbor};
            const std::uint64_t request = ranks_[world(member)].requests++;
            if (blocking) {
                enter(member, "MPI_Collective").begin_collective();
            } else {
                enter(member, "MPI_Icollective").start_collective(request);
                leave(member);
                compute(world(member));
                enter(member, "MPI_Wait");
            }
            ThreadWriter &thread = block(member, awaited);
            if (is_neighborly)
                thread.with_text("tlog:neighbors",
                                 std::to_string(first) + "," + std::to_string(second));
            if (blocking)
                thread.end_collective(operation, root);
            else
                thread.complete_collective(request, operation, root);
            leave(member);
        }
    }

    Random random_;
    int size_;
    Scene scene_;
    std::vector<RankState> ranks_;
    std::vector<std::vector<int>> comms_;
    int comm_ = 0;
    std::uint64_t messages_ = 0;
};

} // namespace

TEST_CASE("random programs have exactly their planted waits")
{
    for (int seed = 1; seed <= 120; ++seed) {
        CAPTURE(seed);
        RandomProgram(seed).check();
    }
}

TEST_CASE("and so they have when they come from the cache")
{
    const Folder cache;
    use_cache({cache.path, {}, {}});
    for (int seed = 121; seed <= 150; ++seed) {
        CAPTURE(seed);
        CHECK_NOTHROW(RandomProgram(seed).check());
    }
    use_cache({});
}

} // namespace tlog::test
