#include "analysis/index/durations.h"
#include "analysis/index/grouping.h"
#include "analysis/index/matches.h"
#include "analysis/model/segments.h"
#include "tests/viewer/driver.h"

#include <numeric>
#include <random>

using namespace tlog;
using namespace tlog::test;
using namespace tlog::index;

namespace
{

Shares measure(const Run &run, Content content, const std::vector<RankId> &ranks, Interval range,
               std::size_t columns)
{
    Shares shares(run.categories(content), Columns::over(range.begin, range.end, columns));
    RowIndex(run.tracks(content, ranks, none), shares.categories()).measure(shares);
    return shares;
}

// The plain way: every segment of every thread in one column.
std::vector<double> true_shares(const Run &run, const std::vector<RankId> &ranks, Interval column)
{
    std::vector<double> shares(run.states.count());
    const double whole = static_cast<double>(column.length() * ranks.size() * 2);
    for (const RankId rank : ranks)
        for (ThreadId thread = 2 * rank; thread < 2U * rank + 2; ++thread)
            for (Segments segment(run.trace, thread, column); segment.next();) {
                const Time length = segment->end - segment->begin - segment->inside;
                const Time early = std::min(segment->end, run.trace.active.end) -
                                   std::max(segment->begin, run.trace.ranks[rank].active.end);
                if (early > 0) {
                    shares[run.states.finished_early] += static_cast<double>(early) / whole;
                    shares[run.states.of(State::outside)] -= static_cast<double>(early) / whole;
                }
                shares[run.states.of(segment->state)] += static_cast<double>(length) / whole;
                shares[run.states.of(State::transfer)] +=
                    static_cast<double>(segment->inside) / whole;
            }
    return shares;
}

} // namespace

void IndexTest::shares_equal_the_segments_at_every_zoom()
{
    for (const unsigned seed : {1, 2, 3}) {
        const auto run = load_indexed(random_trace(seed));
        const std::size_t states = run->states.count();
        QCOMPARE(states, state_count); // all but paused, and finishing early
        std::mt19937 random(seed);
        for (const auto &ranks : {std::vector<RankId>{1}, {0, 1, 2}}) {
            const RowIndex row(run->tracks(Content::states, ranks, none), states);
            QVERIFY(row.bytes() > 0);
            for (Time each = 800 * us; each > 100; each = each * 2 / 5) {
                constexpr Time columns = 100;
                const Time begin = random() % (run->trace.span.end - each * columns);
                Shares shares(states, Columns::over(begin, begin + each * columns, columns));
                row.measure(shares);
                // The prefix sums may move a share across an edge, but never lose it. They serve
                // only columns of at least two steps, and no step is under 1 us here.
                const double blur = each < 2 * us ? 0.01 : 0.13;
                std::vector<double> surplus(states);
                for (Time column = 0; column < columns; ++column) {
                    const auto expected = true_shares(
                        *run, ranks, {begin + column * each, begin + (column + 1) * each});
                    for (std::size_t category = 0; category < states; ++category) {
                        surplus[category] += shares.of(category)[column] - expected[category];
                        VERIFY_NEAR(surplus[category], 0.0, 2 * blur);
                    }
                }
            }
        }
    }
}

void IndexTest::rows_of_many_ranks_keep_their_shares()
{
    // Columns of whole steps of 10 us, and ones that lie within a step's waiting.
    const auto run = load_indexed(dense_trace(16, 3000));
    std::vector<RankId> ranks(16);
    std::iota(ranks.begin(), ranks.end(), 0);
    const Category waiting = run->states.of(State::waiting);
    for (const Time each : {10 * us, 100 * us, 1000 * us}) {
        const Shares shares = measure(*run, Content::states, ranks, {ms, ms + 12 * each}, 12);
        for (int column = 0; column < 12; ++column)
            VERIFY_NEAR(shares.of(waiting)[column], 0.075, 0.02);
    }
    const Shares close = measure(*run, Content::states, ranks, {0, ms}, 2000);
    for (int step = 0; step < 100; ++step) {
        VERIFY_NEAR(close.of(waiting)[20 * step + 10], 0.25, 0.01);
        VERIFY_NEAR(close.of(background)[20 * step + 3], 1.0, 0.01);
    }
}

void IndexTest::shares_add_up_to_the_report()
{
    const auto run = load_indexed(random_trace(4));
    const Interval span = run->trace.span;
    for (const std::size_t columns : {7, 1900}) {
        const Shares shares = measure(*run, Content::states, {2}, span, columns);
        const auto time_s = [&](Category category) {
            const float *own = shares.of(category);
            return std::accumulate(own, own + columns, 0.0) / columns * seconds(span.length());
        };
        const RankSummary &rank = run->whole.summary.ranks[2];
        VERIFY_NEAR(time_s(run->states.finished_early), rank.finished_early_s, 2e-6);
        for (const State state : run->states.states)
            VERIFY_NEAR(time_s(run->states.of(state)),
                        rank.time[state] - (state == State::outside ? rank.finished_early_s : 0),
                        2e-6);
    }
}

void IndexTest::functions_have_their_shares()
{
    const auto run = load_indexed(message_trace());
    const Shares calls = measure(*run, Content::functions, {0, 1}, {0, 10 * ms}, 5);
    QCOMPARE(run->trace.functions[run->calls.named[0]].name, "MPI_Recv");
    VERIFY_NEAR(calls.of(1)[3], 0.30, 1e-4);
    VERIFY_NEAR(calls.of(2)[3], 0.05, 1e-4);
    VERIFY_NEAR(calls.of(background)[3], 0.65, 1e-4);
    const Shares overview = run->overview.resampled(10);
    VERIFY_NEAR(overview.of(run->states.of(State::waiting))[7], 0.20, 1e-3);
}

void IndexTest::arrows_are_counted_and_thinned()
{
    const auto run = load_indexed(message_trace());
    // The first arrow set out before the range.
    const Arrows some = run->arrows.find({0, 1}, {1650 * us, 4 * ms}, 100, 10);
    QCOMPARE(some.sent, 2U);
    QCOMPARE(some.arrows.size(), 3U);
    QCOMPARE(some.arrows.back().begin, 1500 * us);
    QCOMPARE(some.arrows.back().end, 1700 * us);
    QCOMPARE(run->arrows.find({1}, {0, 10 * ms}, 100, 10).arrows.size(), 10U);

    const Arrows thinned = run->arrows.find({0, 1}, {0, 10 * ms}, 5, 5);
    QVERIFY(thinned.thinned);
    QCOMPARE(thinned.sent, 10U);
    QVERIFY(thinned.arrows.size() >= 2 && thinned.arrows.size() <= 5);
}

void IndexTest::only_rare_long_waits_are_listed()
{
    QVERIFY(load_indexed(slow_rank_trace())->long_waits.empty());
    const auto run = load_indexed(dense_trace(4, 400));
    QCOMPARE(run->long_waits.size(), 1U);
    QCOMPARE(run->long_waits[0].time, (Interval{2 * ms, 2100 * us - 1}));
}

void IndexTest::durations_fall_into_their_bins()
{
    const auto run = load_indexed(slow_rank_trace());
    const Durations all = measure_durations(run->trace, {{0, 5 * ms}, {}, none}, none);
    // From 200 to 800 us, 32 bins for each doubling are the most that stay under 100.
    QCOMPARE(all.count, 20U);
    QCOMPARE(all.bins.front().count, 5U);
    QCOMPARE(all.bins.front().lengths, (Interval{196'608, 200'704}));
    QCOMPARE(all.bins.front().longest_thread, 2U);
    QCOMPARE(all.bins.back().count, 15U);
    QCOMPARE(all.bins.back().lengths, (Interval{786'432, 802'816}));
}

void IndexTest::search_goes_round_in_time_order()
{
    const auto run = load_indexed(message_trace());
    const Matches calls(run->trace, ":3");
    QCOMPARE(calls.count({0, 1}), (Matches::Counts{20, 0, 0, 0}));
    Item item;
    for (const auto &[begin, number] :
         {std::pair{9100 * us, 19U}, {9500 * us, 20U}, {100 * us, 1U}}) {
        item = calls.next({0, 1}, item, 9 * ms, true);
        QCOMPARE(run->time_of(item).begin, begin);
        QCOMPARE(calls.number_of({0, 1}, item), number);
    }
    QCOMPARE(run->time_of(calls.next({0, 1}, item, 0, false)).begin, 9500 * us);
    QCOMPARE(Matches(run->trace, "TICK").next({0}, {}, 0, true).kind, Item::Kind::mark);
    QVERIFY(!Matches(run->trace, "nothing").next({0, 1}, {}, 0, true));
}

void IndexTest::groups_are_means_and_blocks_are_sums()
{
    const auto groups = group_ranks(load_indexed(slow_rank_trace())->whole, {0, 1, 2, 3}, 2);
    QCOMPARE(groups.size(), 2U);
    VERIFY_NEAR(groups[1].time[State::computing], 0.005, 1e-9);
    VERIFY_NEAR(groups[1].caused_wait_s, 0.009, 1e-9);
    const BlockMatrix matrix =
        group_matrix({{0, 4, {1, 10}}, {1, 4, {2, 20}}, {4, 2, {4, 40}}}, 5, 3);
    QCOMPARE(matrix.size, 3U);
    QCOMPARE(matrix.cells[2].bytes, 30U);
    QCOMPARE(matrix.cells[7].messages, 4U);
}
