#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include "analysis/hangs/cycles.h"
#include "analysis/wording/wording.h"
#include "cli/escape.h"

#include <doctest/doctest.h>

#include <numeric>
#include <random>

using namespace tlog;
using namespace tlog::cli;

namespace
{

using Ranks = std::vector<RankId>;

Position waiting(RankId rank, const std::vector<Ranks> &needs)
{
    Position position;
    position.rank = rank;
    for (const Ranks &ranks : needs)
        position.needs.emplace_back().ranks = std::make_shared<const Ranks>(ranks);
    return position;
}

std::vector<Ranks> cycles_of(const std::vector<Position> &positions)
{
    std::vector<Ranks> result;
    for (const auto &cycle : find_wait_cycles(positions, positions.size())) {
        Ranks &ranks = result.emplace_back();
        for (const Position *position : cycle)
            ranks.push_back(position->rank);
    }
    return result;
}

} // namespace

TEST_CASE("figures round into the next unit")
{
    CHECK(wording::duration(0) == "0 s");
    CHECK(wording::duration(42e-9) == "42 ns");
    CHECK(wording::duration(999.7e-6) == "1.00 ms");
    CHECK(wording::duration(0.09996) == "100 ms");
    CHECK(wording::duration(7200) == "7200 s");
    CHECK(wording::size(1023) == "1023 B");
    CHECK(wording::size(1024 * 1024 - 1) == "1.00 MiB");
    CHECK(wording::number(1234567) == "1,234,567");
    CHECK(wording::number(999) == "999");
    CHECK(wording::percent(0.004) == "0.4 %");
    CHECK(wording::percent(0.0999) == "10 %");
}

TEST_CASE("lists of ranks stay short")
{
    CHECK(wording::ranks(Ranks{3}) == "rank 3");
    CHECK(wording::ranks(Ranks{0, 1, 2, 7}) == "ranks 0-2, 7");
    CHECK(wording::ranks(Ranks{0, 2, 4, 6, 8, 9}) == "ranks 0, 2, 4, 6 and 2 more");
}

TEST_CASE("only well-formed UTF-8 passes")
{
    CHECK(printable("é計\U0001F600") == "é計\U0001F600");
    CHECK(printable("\xc0\x80") == "\\xc0\\x80");                   // overlong
    CHECK(printable("\xed\xa0\x80") == "\\xed\\xa0\\x80");          // a surrogate
    CHECK(printable("\xf4\x90\x80\x80") == "\\xf4\\x90\\x80\\x80"); // past U+10FFFF
    CHECK(printable("a\xe8\xa8") == "a\\xe8\\xa8");                 // cut short
    CHECK(json_string(std::string("\"\\\0\xff", 4)) == R"("\"\\\u0000\ufffd")");
    CHECK(csv_field("-1,\"") == R"("'-1,""")");
    CHECK(display_width("a計") == 3);
    CHECK(fitting_prefix("a計b", 2) == "a");
}

TEST_CASE("random bytes become text that needs no second escape")
{
    std::mt19937 random(1);
    for (int round = 0; round < 5000; round++) {
        std::string bytes(random() % 12, ' ');
        for (char &byte : bytes)
            byte = static_cast<char>(random());
        for (const std::string &text : {printable(bytes), json_string(bytes), csv_field(bytes)})
            REQUIRE(printable(text) == text);
    }
}

TEST_CASE("a cycle leaves out the ranks that wait behind it")
{
    CHECK(cycles_of({waiting(0, {{2}}), waiting(1, {{2}}), waiting(2, {{1}})}) ==
          std::vector<Ranks>{{1, 2}});
    CHECK(cycles_of({waiting(0, {{1}}), waiting(1, {{2}}), waiting(2, {})}).empty());
    CHECK(cycles_of({waiting(0, {{0}})}) == std::vector<Ranks>{{0}});
}

TEST_CASE("a rank with a way out is in no cycle")
{
    std::vector<Position> positions = {waiting(0, {{2}, {1}}), waiting(1, {{0}}), waiting(2, {})};
    CHECK(cycles_of(positions) == std::vector<Ranks>{{0, 1}});
    SUBCASE("any request will do")
    {
        positions[0].any_need_suffices = true;
    }
    SUBCASE("the send may be eager")
    {
        positions[1].needs[0].certain = false;
    }
    CHECK(cycles_of(positions).empty());
}

TEST_CASE("a ring of 100,000 ranks is one cycle")
{
    Ranks ring(100'000);
    std::iota(ring.begin(), ring.end(), 0);
    std::vector<Position> positions;
    positions.reserve(ring.size());
    for (const RankId rank : ring)
        positions.push_back(waiting(rank, {{(rank + 1) % static_cast<RankId>(ring.size())}}));
    CHECK(cycles_of(positions) == std::vector<Ranks>{ring});
}
