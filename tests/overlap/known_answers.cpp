#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include "analysis/assessment/assessment.h"
#include "analysis/overlap/reference_file.h"
#include "tests/overlap/script.h"

#include <doctest/doctest.h>
#include <random>
#include <set>

using namespace tlog;

namespace
{

// window, inside, exposed, hidden, hidden_max; in microseconds
using Figures = std::array<Time, 5>;

void check(const Exchange &exchange, const Figures &expected)
{
    CHECK(exchange.window == expected[0] * us);
    CHECK(exchange.inside == expected[1] * us);
    CHECK(exchange.exposed == expected[2] * us);
    CHECK(exchange.hidden == expected[3] * us);
    CHECK(exchange.hidden_max == expected[4] * us);
}

} // namespace

TEST_CASE("each instance is held between 0 and its window")
{
    Script script(2);
    script.measured(0, swap_with(1), 200);
    script.swap(100, 1102, 1110);  // nearly all is hidden
    script.swap(2000, 3002, 3260); // nothing is
    script.swap(4000, 4052, 4060); // the window is the limit
    script.swap(5000, 6002, 9002); // a stall must not cancel the others
    script.swap(9100, 9102, 9300); // no window
    const auto all = script.exchanges(0);
    REQUIRE(all.size() == 5);
    check(all[0], {1000, 10, 10, 190, 190});
    check(all[1], {1000, 260, 260, 0, 0});
    check(all[2], {50, 10, 10, 50, 50});
    check(all[4], {0, 200, 200, 0, 0});
    CHECK(all[4].back_to_back);

    Selection first_rank;
    first_rank.ranks = {0};
    const Overlap overlap = measure_overlap(script.trace, first_rank);
    REQUIRE(overlap.rows.size() == 1);
    const OverlapSums &sums = overlap.rows[0].sums;
    CHECK(sums.source() == ReferenceSource::measured);
    CHECK(sums.without_window == 1);
    CHECK(*sums.hidden_fraction() == doctest::Approx(240.0 / 800));
    CHECK(*overlap.ranks[0].hidden_s == doctest::Approx(240e-6));
    CHECK(verdict_of(sums) == OverlapVerdict::hides);

    first_rank.range = {3000 * us, 4000 * us};
    const OverlapSums second = measure_overlap(script.trace, first_rank).total;
    CHECK(second.count == 1);
    CHECK(verdict_of(second) == OverlapVerdict::hides_nothing);
}

TEST_CASE("the length of the window tells an empty one from one that hides nothing")
{
    struct Case {
        int window; // before a wait that takes the whole reference of 500
        OverlapVerdict verdict;
        FindingKind kind;
        double cost_us; // of one exchange
        const char *words;
    };
    for (const Case &each :
         {Case{0, OverlapVerdict::no_window, FindingKind::empty_window, 498, "an empty window"},
          Case{4, OverlapVerdict::no_window, FindingKind::empty_window, 498, "an empty window"},
          Case{20, OverlapVerdict::no_window, FindingKind::empty_window, 498, "only 20.0 us"},
          Case{200, OverlapVerdict::hides_nothing, FindingKind::no_overlap, 200, "200 us of work"},
          Case{900, OverlapVerdict::hides_nothing, FindingKind::no_overlap, 500, "takes 500 us"}}) {
        CAPTURE(each.window);
        Script script(2);
        script.measured(0, swap_with(1), 500);
        script.measured(1, swap_with(0), 500);
        for (int at = 100; at < 40'000; at += 2'000)
            script.swap(at, at + 2 + each.window, at + 500 + each.window, 7);
        const Assessment figures = assess(script.load());
        CHECK(verdict_of(figures.overlap.total) == each.verdict);
        REQUIRE(figures.findings.size() == 1);
        const Finding &finding = figures.findings[0];
        CHECK(finding.kind == each.kind);
        CHECK(finding.site.ends_with(":7"));
        CHECK(finding.cost_s * 1e6 == doctest::Approx(2 * 20 * each.cost_us));
        CHECK(finding.evidence.at(0).find(each.words) != std::string::npos);
    }
}

TEST_CASE("a transfer that moves in tests or in other calls is not hidden")
{
    Script script(2);
    script.measured(0, swap_with(1), 200);
    script.measured(1, swap_with(0), 200);
    for (int rank = 0; rank < 2; ++rank) {
        const Request in = script.irecv(rank, 100, 1 - rank);
        const Request out = script.isend(rank, 101, 1 - rank);
        if (rank == 0)
            script.failed_tests(rank, 300, 500, in, 1, 200);
        else
            script.call(rank, "MPI_Iprobe", 300, 500);
        script.wait(rank, 1102, 1103, {in, out});
    }
    check(script.exchanges(0).at(0), {800, 203, 203, 0, 0});
    check(script.exchanges(1).at(0), {800, 203, 3, 0, 197});
}

TEST_CASE("the gaps of a spinning test are no window")
{
    Script script(2);
    script.measured(0, swap_with(1), 200);
    for (int rank = 0; rank < 2; ++rank) {
        const Request in = script.irecv(rank, 100, 1 - rank);
        const Request out = script.isend(rank, 101, 1 - rank);
        script.failed_tests(rank, 102, 302, in, 2000, 120);
        script.wait(rank, 302, 303, {in, out});
    }
    check(script.exchanges(0).at(0), {0, 203, 203, 0, 0});
}

TEST_CASE("a receive posted long before counts from its send")
{
    Script script(2);
    script.measured(0, tlog_message_term(false, 1, large), 100);
    const Request in = script.irecv(0, 10, 1);
    script.call(0, "MPI_Iprobe", 2000, 2500);
    script.wait(0, 5040, 5050, {in});
    script.send(1, 5000, 5045, 0);
    const Exchange exchange = script.exchanges(0).at(0);
    CHECK(exchange.start == 10 * us);
    CHECK(exchange.span == Interval{5000 * us, 5050 * us});
    check(exchange, {40, 11, 11, 40, 40});
}

TEST_CASE("a late peer leaves no window, and its lateness is not exposed")
{
    Script script(2);
    script.measured(0, tlog_message_term(false, 1, large), 100);
    script.wait(0, 1000, 5100, {script.irecv(0, 10, 1)});
    script.send(1, 5000, 5100, 0);
    const Exchange exchange = script.exchanges(0).at(0);
    check(exchange, {0, 101, 101, 0, 0});
    CHECK(!exchange.has_window);
    CHECK(!exchange.back_to_back);
}

TEST_CASE("what moved before the last peer came is not taken for hidden")
{
    Script script(3);
    script.measured(0, tlog_message_term(false, 1, large) + tlog_message_term(false, 2, large),
                    200);
    const Request early = script.irecv(0, 10, 1);
    const Request late = script.irecv(0, 11, 2);
    script.call(0, "MPI_Iprobe", 200, 300);
    script.wait(0, 3000, 3100, {early, late});
    script.send(1, 100, 300, 0);
    script.send(2, 2000, 3100, 0);
    check(script.exchanges(0).at(0), {1000, 102, 102, 0, 98});
}

TEST_CASE("double buffering shares each instant between the open exchanges")
{
    Script script(2);
    script.measured(0, swap_with(1), 2000);
    for (int rank = 0; rank < 2; ++rank) {
        const auto start = [&](int at, int tag) -> std::vector<Request> {
            return {script.irecv(rank, at, 1 - rank, tag),
                    script.isend(rank, at + 1, 1 - rank, tag)};
        };
        const auto first = start(100, 0);
        const auto second = start(502, 1);    // after 400 for the first alone
        script.wait(rank, 1504, 1510, first); // after 1000 for both
        const auto third = start(1510, 0);
        script.wait(rank, 2112, 2120, second); // after 600 for both
        script.wait(rank, 2320, 2330, third);  // after 200 for the third alone
    }
    const auto all = script.exchanges(0);
    REQUIRE(all.size() == 3);
    check(all[0], {900, 10, 8, 900, 900});
    check(all[1], {800, 18, 10, 800, 800});
    check(all[2], {500, 20, 12, 500, 500});
}

TEST_CASE("a blocking send belongs to the receive that it answers")
{
    Script script(2);
    script.measured(0, swap_with(1), 200);
    for (int rank = 0; rank < 2; ++rank) {
        const Request in = script.irecv(rank, 10, 1 - rank);
        script.send(rank, 1000, 1190, 1 - rank);
        script.wait(rank, 3190, 3191, {in});
    }
    const Exchange exchange = script.exchanges(0).at(0);
    CHECK(exchange.operations == 2);
    check(exchange, {2000, 192, 192, 8, 8});
}

TEST_CASE("waits that follow each other at once end one exchange")
{
    Script script(2);
    for (int rank = 0; rank < 2; ++rank) {
        const Request in = script.irecv(rank, 10, 1 - rank);
        const Request out = script.isend(rank, 11, 1 - rank);
        script.wait(rank, 1000, 1050, {in});
        script.wait(rank, rank == 0 ? 1051 : 1100, 1110, {out});
    }
    CHECK(script.exchanges(0).size() == 1);
    CHECK(script.exchanges(1).size() == 2);
}

TEST_CASE("a collective joins only the waits for its own kind")
{
    Script script(2);
    for (int rank = 0; rank < 2; ++rank) {
        const Request first = script.iallreduce(rank, 9), second = script.iallreduce(rank, 10);
        const Request in = script.irecv(rank, 499, 1 - rank);
        script.wait(rank, 1001, 1011, {in, script.isend(rank, 500, 1 - rank)});
        script.wait(rank, 1011, 1041, {first});
        script.wait(rank, 1041, 1051, {second});
    }
    const auto all = script.exchanges(0);
    REQUIRE(all.size() == 2);
    check(all[0], {250, 12, 12, 0, 250});
    check(all[1], {488 + 250, 54, 42, 0, 488 + 250});
    std::set<std::string> starts;
    const Overlap overlap = measure_overlap(script.trace);
    for (const OverlapRow &row : overlap.rows)
        starts.insert(script.trace.functions[script.trace.places[row.start_place].function].name);
    CHECK(starts == std::set<std::string>{"MPI_Iallreduce", "MPI_Irecv"});

    // Reference runs of version 1 repeated all of it as one exchange.
    script.trace.references = std::make_shared<ReferenceFile>(ReferenceFile{1, {}});
    CHECK(script.exchanges(0).size() == 1);
}

TEST_CASE("the notes say that measured references lack the progress thread")
{
    for (const bool has_thread : {false, true}) {
        Script script(2);
        script.measured(0, swap_with(1), 200);
        script.swap(100, 1000, 1010);
        script.writer.set_property(0, "tlog:progress_thread", has_thread ? 1 : 0);
        const auto tells = [](const std::string &note) {
            return note.find("stops its progress thread") != std::string::npos;
        };
        CHECK(std::ranges::any_of(measure_overlap(script.load()).notes, tells) == has_thread);
    }
}

TEST_CASE("a collective's span begins when its last member arrives")
{
    Script script(4);
    for (int rank = 0; rank < 4; ++rank)
        script.wait(rank, 1000, 1020, {script.iallreduce(rank, 100 + 200 * (rank % 3))});
    check(script.exchanges(0).at(0), {500, 21, 21, 0, 500});
    check(script.exchanges(2).at(0), {499, 21, 21, 0, 499});
    const Overlap overlap = measure_overlap(script.trace);
    CHECK(overlap.total.window == 1999 * us);
    CHECK(overlap.total.source() == ReferenceSource::none);
    CHECK(!overlap.total.hidden_s());
    CHECK(!overlap.ranks[0].hidden_s);
}

TEST_CASE("an instance with no window is a reference, in any tool's trace")
{
    Script script(2, "");
    script.swap(100, 102, 1000); // the first is slow
    script.swap(2000, 3002, 3010);
    SUBCASE("but not the first alone")
    {
        CHECK(script.exchanges(0).at(1).source == ReferenceSource::none);
    }
    SUBCASE("nor one that a computing peer holds up")
    {
        for (int rank = 0; rank < 2; ++rank) {
            const Request in = script.irecv(rank, 4000, 1 - rank);
            script.wait(rank, rank == 0 ? 4002 : 4080, 4090,
                        {in, script.isend(rank, 4001, 1 - rank)});
        }
        CHECK(script.exchanges(0).at(1).source == ReferenceSource::none);
    }
    SUBCASE("the same exchange")
    {
        script.swap(4000, 4002, 4200);
        CHECK(script.exchanges(0).at(1).source == ReferenceSource::trace);
        check(script.exchanges(0).at(1), {1000, 10, 10, 190, 190});
    }
    SUBCASE("its blocking twin")
    {
        for (int rank = 0; rank < 2; ++rank) {
            const int enter = rank == 0 ? 4000 : 4500;
            auto &thread = script.writer.thread(rank).enter("MPI_Sendrecv", enter * us);
            thread.send(1 - rank, 0, large).at(4650 * us).receive(1 - rank, 0, large);
            thread.leave(4650 * us);
        }
        CHECK(script.exchanges(0).at(1).reference == 150 * us);
    }
}

TEST_CASE("variants of one signature are told apart by their sites, or not at all")
{
    Script script(2);
    script.swap(100, 1000, 1010, 11);
    script.swap(2000, 3000, 3010, 22);
    script.swap(4000, 5000, 5010, 11);
    script.measured(0, swap_with(1), 100);
    script.measured(0, swap_with(1), 700);
    SUBCASE("by site")
    {
        for (std::uint32_t i = 0; i < 2; ++i) {
            script.entries[i].example = i;
            script.entries[i].completions = 3;
        }
        const auto all = script.exchanges(0);
        CHECK(all.at(0).reference == 100 * us);
        CHECK(all.at(1).reference == 700 * us);
        CHECK(all.at(2).reference == 100 * us);
    }
    SUBCASE("not at all")
    {
        CHECK(script.exchanges(0).at(0).source == ReferenceSource::none);
    }
}

// tlog wrote the sample for a halo exchange of 1 MiB on two ranks.
TEST_CASE("a reference file of version 1 is still read")
{
    Trace sample;
    sample.folder = TESTS_FOLDER "/overlap/version_1";
    sample.ranks.resize(2);
    load_reference_file(sample);
    REQUIRE(sample.warnings.empty());

    Script script(2);
    for (int rank = 0; rank < 2; ++rank)
        script.wait(rank, 9000, 9001,
                    {script.irecv(rank, 1, 1 - rank, 0), script.irecv(rank, 2, 1 - rank, 1),
                     script.isend(rank, 3, 1 - rank, 0), script.isend(rank, 4, 1 - rank, 1)});
    script.load();
    script.trace.references = sample.references;
    CHECK(script.exchanges(0).at(0).reference == 1320356);
    CHECK(script.exchanges(1).at(0).reference == 1322971);
}

TEST_CASE("hidden is not time saved where threads outnumber cores")
{
    for (const int cores : {3, 4}) {
        Script script(2);
        script.swap(100, 1000, 1010);
        for (int rank = 0; rank < 2; ++rank) {
            script.writer.set_property(rank, "tlog:cores", cores);
            script.writer.set_property(rank, "tlog:host_cores", cores);
            script.writer.set_property(rank, "tlog:progress_thread", 1);
        }
        CHECK(measure_overlap(script.load()).oversubscribed == (cores == 3));
    }
}

TEST_CASE("random receives get the windows that a count of each microsecond gives")
{
    constexpr int receives = 40;
    for (unsigned seed = 1; seed <= 10; ++seed) {
        std::mt19937 random(seed);
        Script script(2);
        std::vector<std::pair<Request, int>> open;
        std::vector<Interval> spans;
        std::vector<bool> in_mpi(20'000);
        for (int tag = 0; tag < receives; ++tag)
            script.wait(1, 3 + 2 * tag, 4 + 2 * tag, {script.isend(1, 2 + 2 * tag, 0, tag, 8)});
        for (int now = 200, tag = 0; tag < receives || !open.empty(); now += 7 + random() % 90) {
            in_mpi[now] = true;
            if (tag < receives && (open.empty() || random() % 2 == 0)) {
                open.emplace_back(script.irecv(0, now, 1, tag++, 8), now);
                continue;
            }
            const auto chosen = open.begin() + random() % open.size();
            script.wait(0, now, now + 1, {chosen->first});
            spans.push_back({chosen->second, now + 1});
            open.erase(chosen);
        }
        const auto all = script.exchanges(0);
        REQUIRE(all.size() == spans.size());
        for (std::size_t i = 0; i < all.size(); ++i) {
            double window = 0;
            Time inside = 0;
            for (Time t = spans[i].begin; t < spans[i].end; ++t) {
                const auto covers = [&](Interval span) { return span.begin <= t && t < span.end; };
                inside += in_mpi[t] ? us : 0;
                window += in_mpi[t] ? 0 : 1e3 / std::count_if(spans.begin(), spans.end(), covers);
            }
            CHECK(std::abs(all[i].window - window) <= 1);
            CHECK(all[i].inside == inside);
        }
    }
}
