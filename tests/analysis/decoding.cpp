// The direct decoder against OTF2's library, and archives that are odd but sound.
#include "analysis/events.h"
#include "analysis/read/otf2_direct.h"
#include "libtrace/convert/otf2_layout.h"
#include "tests/analysis/support.h"

#include <cstdlib>
#include <filesystem>

namespace tlog::test
{
namespace
{

using Lines = std::vector<std::string>;

constexpr int rounds = 400; // for several chunks
constexpr Time round_length = 1'000'000;

// Numbers of every length, those that OTF2 writes in a special way, and often a defined id.
template <class Field>
Field any_field(Random &random)
{
    const int bytes = random.below(20);
    if (bytes > 9)
        return static_cast<Field>(random.below(2));
    return static_cast<Field>(bytes == 9   ? UINT64_MAX
                              : bytes == 0 ? 0
                                           : UINT64_C(0x8123456789abcdef) >> (64 - 8 * bytes));
}

template <class... Fields>
void write_any(ThreadWriter &thread, Random &random,
               OTF2_ErrorCode (*write)(OTF2_EvtWriter *, OTF2_AttributeList *, OTF2_TimeStamp,
                                       Fields...))
{
    thread.write(write, any_field<Fields>(random)...);
}

// Its record is longer than 255 bytes.
void write_any(ThreadWriter &thread, Random & /*random*/,
               decltype(&OTF2_EvtWriter_ProgramBegin) write)
{
    const std::vector<OTF2_StringRef> arguments(200, 1);
    thread.write(write, 0, arguments.size(), arguments.data());
}

void write_round(ThreadWriter &thread, Random &random, Time now)
{
    const auto next = [&]() -> ThreadWriter & { return thread.at(now += 1 + random.below(5'000)); };
    next().with_envelope(1, -random.below(1'000)).with_polls(1 + random.below(1'000), 3);
    thread.with_text("tlog:awaits", "7,8").with_number("other", OTF2_TYPE_UINT64, -2);
    thread.with_number("where", OTF2_TYPE_REGION, 1).enter("MPI_Wait", now, 1 + random.below(400));
    thread.sample("solve").mark("here").enter("solve", now).leave(now).leave(now);
    next().write(OTF2_EvtWriter_BufferFlush, now + 1);
    const std::array<OTF2_Type, 7> types{OTF2_TYPE_UINT64, OTF2_TYPE_DOUBLE};
    const std::array<OTF2_MetricValue, 7> values{{{.unsigned_int = 5}, {.floating_point = 0.1}}};
    next().write(OTF2_EvtWriter_Metric, 0, 1 + random.below(7), types.data(), values.data());
#define TLOG_ROW(name, their_name, id, count, fields)                                              \
    if (EVENT_##name != EVENT_BUFFER_FLUSH)                                                        \
        write_any(next(), random, OTF2_EvtWriter_##their_name);
    TLOG_OTF2_EVENTS(TLOG_ROW)
#undef TLOG_ROW
}

// Ids 0 and 1 change places.
void write_mappings(OTF2_DefWriter *definitions)
{
    for (OTF2_MappingType type = 0; type < OTF2_MAPPING_MAX; ++type) {
        if (type == OTF2_MAPPING_ATTRIBUTE)
            continue;
        OTF2_IdMap *map = OTF2_IdMap_Create(type % 2 ? OTF2_ID_MAP_SPARSE : OTF2_ID_MAP_DENSE, 2);
        OTF2_IdMap_AddIdPair(map, 0, 1);
        OTF2_IdMap_AddIdPair(map, 1, 0);
        REQUIRE(OTF2_DefWriter_WriteMappingTable(definitions, type, map) == OTF2_SUCCESS);
        OTF2_IdMap_Free(map);
    }
}

// Before `rare_round` comes an attribute of a type that is left to the library.
std::uint64_t write_every_record(Scene &scene, int clock_offsets, int rare_round = -1)
{
    Random random(1);
    scene.add_communicator({1, 0});
    write_mappings(scene.local_definitions(0));
    for (int index = 0; index < clock_offsets; ++index)
        OTF2_DefWriter_WriteClockOffset(scene.local_definitions(0),
                                        (20 + 90 * index) * round_length,
                                        random.below(100'000) - 70'000, 0.5);
    for (int round = 0; round < rounds; ++round) {
        if (round == rare_round)
            scene[0].with_number("rare", OTF2_TYPE_INT16, 1);
        write_round(scene[0], random, (round + 1) * round_length);
    }
    return scene.finish();
}

Lines events_of(const std::string &path)
{
    Lines lines;
    const auto warnings = list_events(path, {}, [&](const Event &event) {
        std::string line = std::to_string(event.time) + " " + std::string(event.kind) + " " +
                           std::string(event.name);
        for (const EventField &field : event.fields)
            line += " " + std::string(field.name) + "=" + std::string(field.value);
        lines.push_back(line);
        return true;
    });
    CHECK(warnings.empty());
    return lines;
}

Lines events_by_library(const std::string &path)
{
    setenv("TLOG_OTF2", "library", 1);
    Lines lines = events_of(path);
    unsetenv("TLOG_OTF2");
    return lines;
}

void check_equal(const Lines &ours, const Lines &theirs)
{
    REQUIRE(ours.size() == theirs.size());
    const auto [our, their] = std::ranges::mismatch(ours, theirs);
    if (our != ours.end())
        CHECK(*our == *their);
}

// How many of rank 0's events the direct decoder takes without the library's help.
std::uint64_t decoded_directly(const Scene &scene)
{
    struct Ignoring final : RecordSink {
        void begin_thread(ThreadId /*thread*/, std::uint64_t /*expected_events*/) override {}
        void take(const Record & /*record*/) override {}
        void end_thread(const ReadOutcome & /*outcome*/) override {}
    } sink;
    const Otf2Tables tables;
    const Trace trace;
    EventDecoder decoder{tables, trace, 0, sink};
    LocalDefinitions local;
    if (read_directly(File(scene / "traces/0.def"), CHUNK_SIZE, local))
        read_directly(File(scene / "traces/0.evt"), CHUNK_SIZE, UINT64_MAX, local, decoder);
    return decoder.events;
}

void write_message(Scene &scene)
{
    scene.send(0, 1, {10, 20}, 1);
    scene.receive(1, 0, {5, 30}, 2);
    scene.finish();
}

} // namespace

TEST_CASE("the direct decoder reads every record and clock offset as the library does")
{
    for (const int clock_offsets : {0, 1, 2, 4}) {
        CAPTURE(clock_offsets);
        Scene scene(2);
        const std::uint64_t count = write_every_record(scene, clock_offsets);
        REQUIRE(File(scene / "traces/0.evt").size() > 2 * CHUNK_SIZE);
        CHECK(decoded_directly(scene) == count);
        const Lines lines = events_of(scene.path);
        CHECK(lines.size() == count);
        check_equal(lines, events_by_library(scene.path));
    }
}

TEST_CASE("events are the same wherever the library takes over from the direct decoder")
{
    for (const int rare_round : {0, rounds - 1}) {
        Scene scene(2);
        const std::uint64_t count = write_every_record(scene, 3, rare_round);
        CHECK(decoded_directly(scene) == count / rounds * rare_round);
        check_equal(events_of(scene.path), events_by_library(scene.path));
    }
}

TEST_CASE("an archive of an unknown version of OTF2 is left to the library")
{
    Scene scene(2);
    write_message(scene);
    const Lines lines = events_of(scene.path);
    // Our own account takes this for damage. The library stops before it.
    write_file(scene / "traces/0.evt", read_file(scene / "traces/0.evt") + "an index");
    CHECK(warns(load_trace(scene.path), "0.evt"));
    constexpr std::size_t minor_version = 10;
    write_file(scene / "traces.otf2",
               read_file(scene / "traces.otf2").replace(minor_version, 1, "\x63"));
    CHECK(events_of(scene.path) == lines);
}

TEST_CASE("a newline after the end of each file changes nothing")
{
    for (const char *newline : {"\n", "\r\n"}) {
        Scene scene(2);
        write_message(scene);
        const Lines lines = events_of(scene.path);
        for (const auto &entry : std::filesystem::recursive_directory_iterator(scene.path))
            if (entry.is_regular_file())
                write_file(entry.path(), read_file(entry.path()) + newline);
        CHECK(events_of(scene.path) == lines);
        CHECK(events_by_library(scene.path) == lines);
        CHECK(load_trace(scene.path).complete);
    }
}

TEST_CASE("any part of an archive opens the whole")
{
    Scene scene(2);
    write_message(scene);
    const Lines lines = events_of(scene.path);
    write_file(scene / "traces.0.thumb", "");
    for (const char *part : {"traces.def", "traces/1.evt", "traces/0.def", "traces", "traces/",
                             "traces/.", "traces.0.thumb"}) {
        CAPTURE(std::string(part));
        CHECK(events_of(scene / part) == lines);
    }
    std::filesystem::remove(scene / "traces.otf2");
    for (const char *part : {"traces.def", "traces/1.evt"})
        CHECK(error_of(scene / part).find("traces.otf2: No such file") != std::string::npos);
}

} // namespace tlog::test
