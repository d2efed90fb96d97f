// Damaged input gives what can be read and a warning, or one clear error.
#include "tests/analysis/support.h"

#include "analysis/read/file_listing.h"
#include "analysis/read/limits.h"

#include <unistd.h>

#include <bit>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <filesystem>

namespace tlog::test
{
namespace
{

// TLOG_TEST_FUZZ_ROUNDS asks for a longer search.
int fuzz_rounds(int usual)
{
    const char *setting = std::getenv("TLOG_TEST_FUZZ_ROUNDS");
    return setting ? std::stoi(setting) : usual;
}

void write_ping_pong(Scene &scene, Time rounds)
{
    for (Time now = 0; now < rounds * 1000; now += 1000) {
        scene[0].enter("step", now).mark("go");
        scene.send(0, 1, {now + 300, now + 310}, 1);
        scene[1].enter("MPI_Irecv", now, 2).with_envelope(0, 0).start_receive(now).leave(now + 10);
        scene[1]
            .enter("MPI_Wait", now + 100, 3)
            .at(now + 320)
            .end_receive(now, 0, 0, 8)
            .leave(now + 320);
        scene.barrier(0, {now + 500, now + 600}, 4);
        scene.barrier(1, {now + 500, now + 600}, 4);
        scene[0].leave(now + 700);
    }
    scene.finish();
}

std::string mutate(std::string bytes, Random &random)
{
    for (int changes = 1 + random.below(4); changes > 0 && !bytes.empty(); --changes) {
        const std::size_t at = random.below(bytes.size());
        const int how = random.below(10);
        if (how == 0)
            bytes.resize(at);
        else if (how == 1)
            bytes.insert(at, bytes.substr(random.below(bytes.size()), random.below(64)));
        else if (how < 6)
            bytes[at] = static_cast<char>(bytes[at] ^ 1 << random.below(8));
        else
            bytes[at] = static_cast<char>(random.below(256));
    }
    return bytes;
}

void check_survives(const std::string &path)
{
    try {
        Trace trace = load_trace(path);
        CHECK((trace.complete || !trace.warnings.empty()));
        trace.complete = false;
        check_invariants(trace);
    } catch (const TraceError &error) {
        CHECK(std::string(error.what()).find("tést") != std::string::npos);
    }
}

std::string classic_record(int rank, int event, double time_s, int argument = 0)
{
    std::string bytes;
    const auto put = [&](std::uint64_t value, int size) {
        while (size-- > 0)
            bytes += static_cast<char>(value >> 8 * size);
    };
    put(rank, 2);
    put(event, 1);
    put(0, 1);
    put(argument, 4);
    put(std::bit_cast<std::uint64_t>(time_s), 8);
    return bytes;
}

// Event 1 lasts for 0.5 s, and event 2 begins inside it and outlasts it.
std::string classic_log()
{
    std::string bytes;
    for (int rank = 0; rank < 2; ++rank) {
        bytes += classic_record(rank, 1, 0) + classic_record(rank, 10, 0.25) +
                 classic_record(rank, 12, 0.5) + classic_record(rank, 11, 0.75) +
                 classic_record(rank, 33, 1, -7) + classic_record(rank, 13, 1.5) +
                 classic_record(rank, 2, 2);
        bytes.resize((rank + 1) * std::size_t{1024});
    }
    return bytes;
}

} // namespace

TEST_CASE("a listing shows a file that is changed, removed or added during the analysis")
{
    Scene scene(2);
    write_ping_pong(scene, 3);
    const std::string events = read_file(scene / "traces/1.evt");
    const auto is_noticed = [&](const auto &change) {
        // Or the change might fall into the same tick of the file system's clock.
        std::filesystem::last_write_time(scene / "traces",
                                         std::filesystem::file_time_type::clock::now() -
                                             std::chrono::hours(1));
        const FileListing listing = list_trace(scene.path);
        change();
        return !is_unchanged(listing);
    };
    CHECK_FALSE(is_noticed([&] { write_file(scene / "notes.txt", "no part of the trace"); }));
    CHECK(is_noticed([&] { write_file(scene / "traces/1.evt", events + "more"); }));
    CHECK(is_noticed([&] { std::filesystem::remove(scene / "traces/1.evt"); }));
    CHECK(is_noticed([&] { write_file(scene / "traces/1.evt", events); }));
    CHECK(is_noticed([&] { write_file(scene / "references.bin", "new"); }));
}

TEST_CASE("a truncated event file gives every whole event, and no other")
{
    constexpr Time rounds = 6000; // several chunks
    Scene scene(2);
    write_ping_pong(scene, rounds);
    const std::string file = scene / "traces/1.evt";
    const std::string whole = read_file(file);
    const Calls all = load_trace(scene.path).threads[1].calls;
    constexpr std::size_t chunk = 256 << 10;
    REQUIRE(whole.size() > 2 * chunk);
    Random random(1);
    std::vector<std::size_t> sizes{
        0, 1, 18, 19, 30, chunk - 1, chunk, chunk + 1, chunk + 18, chunk + 25, whole.size() - 1};
    for (int extra = 0; extra < 8; ++extra)
        sizes.push_back(random.below(whole.size()));
    for (const std::size_t size : sizes) {
        CAPTURE(size);
        write_file(file, whole.substr(0, size));
        const Trace trace = load_trace(scene.path);
        CHECK_FALSE(trace.complete);
        CHECK(warns(trace, "1.evt"));
        const Calls &calls = trace.threads[1].calls;
        CHECK(std::equal(calls.enter.begin(), calls.enter.end(), all.enter.begin()));
        const double expected =
            static_cast<double>(all.size() * size) / static_cast<double>(whole.size());
        CHECK(std::abs(calls.size() - expected) < 0.01 * all.size());
        CHECK(trace.threads[0].calls.size() == 2 * rounds);
    }
}

TEST_CASE("a rank whose later events are lost is not taken for one with less work")
{
    Scene scene(2);
    write_ping_pong(scene, 6000);
    const Selection start{{0, 2'000'000}, {}};
    const double balance = summarize(load_trace(scene.path), start).efficiency.value().load_balance;
    const std::string whole = read_file(scene / "traces/1.evt");
    write_file(scene / "traces/1.evt", whole.substr(0, whole.size() / 2));
    const Trace trace = load_trace(scene.path);
    CHECK(warns(trace, "Rank 1 is recorded only up to 3.0"));
    const Summary summary = summarize(trace);
    CHECK_FALSE(summary.efficiency);
    CHECK(summary.over_time[20].efficiency);
    CHECK_FALSE(summary.over_time[30].efficiency);
    CHECK(summarize(trace, start).efficiency.value().load_balance == balance);
    CHECK(summarize(trace, {.ranks = {0}}).efficiency);
}

TEST_CASE("a missing file is named")
{
    for (const char *file : {"traces/1.evt", "traces/1.def"}) {
        Scene scene(2);
        write_ping_pong(scene, 3);
        unlink((scene / file).c_str());
        const Trace trace = load_trace(scene.path);
        CHECK_FALSE(trace.complete);
        CHECK(warns(trace, file));
        CHECK_FALSE(summarize(trace).efficiency);
        write_file(scene / "traces.def", read_file(scene / "traces.def").substr(0, 100));
        CHECK(error_of(scene.path).find("traces.def is truncated") != std::string::npos);
        unlink((scene / "traces.def").c_str());
        CHECK(error_of(scene.path).find("traces.def: No such file") != std::string::npos);
    }
}

TEST_CASE("what is not a trace gets an error that says so")
{
    const Folder folder;
    const auto error_for = [&](const std::string &name, const std::string &bytes) {
        write_file(folder / name, bytes);
        return error_of(folder / name);
    };
    CHECK(error_of(folder.path).find("holds no trace") != std::string::npos);
    CHECK(error_of(folder / "absent").find("No such file") != std::string::npos);
    CHECK(error_for("empty", "").find("is empty") != std::string::npos);
    CHECK(error_for("notes.txt", std::string(2048, 'A')).find("not a trace") != std::string::npos);
    CHECK(error_for("zeros", std::string(2048, 0)).find("not a trace") != std::string::npos);
    CHECK(error_for("program", read_file("/bin/sh")).find("not a trace") != std::string::npos);
    CHECK(error_for("x.otf2", "hello").find("anchor") != std::string::npos);
}

TEST_CASE("a trace past a limit is refused")
{
    Scene deep(1);
    for (std::size_t depth = 0; depth <= max_nesting; ++depth)
        deep[0].enter("recurse", static_cast<Time>(depth));
    deep.finish();
    CHECK(error_of(deep.path).find("limit") != std::string::npos);

    Scene wordy(1);
    wordy[0].enter(std::string(max_name_length + 1, 'x'), 0).leave(1);
    wordy.finish();
    CHECK(error_of(wordy.path).find("limit") != std::string::npos);
}

TEST_CASE("a corrupt archive never crashes the analysis")
{
    Scene scene(2);
    write_ping_pong(scene, 6);
    for (const char *name :
         {"traces/0.evt", "traces/1.evt", "traces/1.def", "traces.def", "traces.otf2"}) {
        const std::string whole = read_file(scene / name);
        for (int seed = 0; seed < fuzz_rounds(120); ++seed) {
            CAPTURE(std::string(name));
            CAPTURE(seed);
            Random random(seed);
            write_file(scene / name, mutate(whole, random));
            check_survives(scene.path);
        }
        write_file(scene / name, whole);
    }
}

TEST_CASE("a classic log has intervals that need not nest, and instants")
{
    const Folder folder;
    write_file(folder / "trace.log", classic_log());
    const Trace trace = load_trace(folder.path);
    CHECK(trace.warnings.empty());
    CHECK(row_of(trace, "event 1").time_s == 1);
    CHECK(row_of(trace, "event 2").time_s == 2);
    CHECK(trace.texts[trace.threads[1].marks.at(0).name] == "event 3");
    CHECK(trace.threads[1].marks[0].argument == -7);
    CHECK_FALSE(summarize(trace).efficiency);

    write_file(folder / "trace.log", classic_log().substr(0, 1024 + 40));
    CHECK(warns(load_trace(folder.path), "trace.log is truncated"));

    write_file(folder / "trace.log", classic_log().replace(32, 1, "\x7f"));
    CHECK(warns(load_trace(folder.path), "trace.log is corrupt"));
    CHECK(load_trace(folder.path).ranks.size() == 2);
}

TEST_CASE("a corrupt classic log never crashes the analysis")
{
    const Folder folder;
    for (int seed = 0; seed < fuzz_rounds(600); ++seed) {
        CAPTURE(seed);
        Random random(seed);
        const std::string log = classic_log();
        write_file(folder / "trace.log",
                   mutate(log.substr(0, 112) + log.substr(1024, 112), random));
        check_survives(folder / "trace.log");
    }
}

} // namespace tlog::test
