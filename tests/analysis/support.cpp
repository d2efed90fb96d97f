#include "tests/analysis/support.h"

#include "analysis/base/cache.h"
#include "analysis/measure/critical_path.h"
#include "analysis/measure/messages.h"
#include "analysis/model/shards.h"

#include <cmath>
#include <filesystem>
#include <fstream>

namespace tlog::test
{

Folder::Folder() : path(std::filesystem::temp_directory_path() / "tlog tést XXXXXX")
{
    REQUIRE(mkdtemp(path.data()));
}

Folder::~Folder()
{
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
}

void Scene::send(int rank, int peer, Interval call, std::uint32_t line, int tag)
{
    thread(rank).enter("MPI_Send", call.begin, line).send(peer, tag, 8).leave(call.end);
}

void Scene::receive(int rank, int peer, Interval call, std::uint32_t line, int tag)
{
    thread(rank)
        .enter("MPI_Recv", call.begin, line)
        .at(call.end)
        .receive(peer, tag, 8)
        .leave(call.end);
}

void Scene::barrier(int rank, Interval call, std::uint32_t line)
{
    thread(rank)
        .enter("MPI_Barrier", call.begin, line)
        .begin_collective()
        .at(call.end)
        .end_collective(OTF2_COLLECTIVE_OP_BARRIER, -1, 0)
        .leave(call.end);
}

Trace Scene::load()
{
    const std::uint64_t events = finish();
    Trace trace = load_trace(path);
    if (!cache_settings().folder.empty()) {
        trace = load_trace(path);
        CHECK(!trace.shards->cached.empty());
    } else {
        check_on_several_processes(path);
    }
    CHECK(trace.events == events);
    check_invariants(trace);
    return trace;
}

void check_invariants(const Trace &trace, const Selection &selection)
{
    const auto near = [](double value) { return doctest::Approx(value).epsilon(1e-9).scale(1e-3); };
    const Summary summary = summarize(trace, selection);
    double waits = 0;
    for (const RankSummary &rank : summary.ranks) {
        waits += rank.time[State::waiting];
        const Interval active = trace.ranks[rank.rank].active;
        const Time length = std::min(active.end, selection.range.end) -
                            std::max(active.begin, selection.range.begin);
        if (selection.region == none && trace.complete)
            CHECK(rank.time.total() == near(seconds(std::max<Time>(length, 0))));
    }
    const Causes causes = find_causes(trace, selection);
    double caused = 0;
    for (const double share : causes.caused_wait_s)
        caused += share;
    CHECK(caused == near(waits));

    const CriticalPath path = find_critical_path(trace, selection, 0);
    bool is_joined = true;
    for (std::size_t index = 1; index < path.steps.size(); ++index)
        is_joined &= path.steps[index].begin == path.steps[index - 1].end;
    CHECK(is_joined);

    const Messages messages = measure_messages(trace, selection);
    std::uint64_t in_matrix = 0;
    for (const MatrixCell &cell : messages.matrix)
        in_matrix += cell.traffic.messages;
    CHECK(in_matrix == messages.total.messages);
}

Time ns(double time_s)
{
    return std::llround(time_s * 1e9);
}

Time time_in(const Trace &trace, RankId rank, State state, const Selection &selection)
{
    return ns(
        summarize(trace, {selection.range, {rank}, selection.region}).ranks.at(0).time[state]);
}

Time waiting(const Trace &trace, RankId rank, WaitKind kind)
{
    return ns(summarize(trace).ranks.at(rank).wait_by_kind.at(static_cast<std::size_t>(kind)));
}

ProfileRow row_of(const Trace &trace, const std::string &function, const Selection &selection)
{
    for (const ProfileRow &row : summarize(trace, selection).functions)
        if (trace.functions[row.function].name == function)
            return row;
    return {};
}

bool warns(const Trace &trace, const std::string &words)
{
    for (const std::string &warning : trace.warnings)
        if (warning.find(words) != std::string::npos)
            return true;
    return false;
}

std::string error_of(const std::string &path)
{
    try {
        load_trace(path);
        return "";
    } catch (const TraceError &error) {
        return error.what();
    }
}

std::string read_file(const std::string &path)
{
    std::string bytes(std::filesystem::file_size(path), 0);
    std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes));
    return bytes;
}

void write_file(const std::string &path, const std::string &bytes)
{
    std::ofstream(path, std::ios::binary) << bytes;
}

} // namespace tlog::test
