#include "analysis/base/spill_files.h"
#include "analysis/base/store.h"
#include "tests/analysis/support.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <numeric>

namespace tlog::test
{

TEST_CASE("equal values pack to equal bytes, since cache keys are made of them")
{
    const auto packed_over = [](unsigned char garbage) {
        std::optional<std::int64_t> value = 7;
        // All that follows the number and its flag is padding.
        constexpr std::size_t used = sizeof(std::int64_t) + 1;
        std::memset(reinterpret_cast<char *>(&value) + used, garbage, sizeof value - used);
        return pack(value);
    };
    CHECK(packed_over(0) == packed_over(255));
    CHECK(unpack<std::optional<std::int64_t>>(packed_over(255)) == 7);
}

TEST_CASE("columns in spill files behave like vectors, and never overlap")
{
    const Column<char> heap_budget(16 << 20);
    Random random(1);
    std::vector<Column<int>> columns(12);
    std::vector<std::vector<int>> expected(columns.size());
    for (int step = 0; step < 1500; ++step) {
        const int index = random.below(columns.size()), other = random.below(columns.size());
        const int count = random.below(6000), where = random.below(columns[index].size() + 1);
        const int choice = random.below(8);
        const auto change = [&](auto &all) {
            auto &items = all[index];
            if (choice == 0)
                items.resize(count, step);
            else if (choice == 1)
                items.reserve(count * 2000);
            else if (choice == 2)
                items.shrink_to_fit();
            else if (choice == 3)
                items.erase(items.begin() + where / 2, items.begin() + where);
            else if (choice == 4 && other != index && items.size() < 10'000)
                items.insert(items.begin() + where, all[other].begin(), all[other].end());
            else if (choice == 5)
                items = all[other];
            else if (choice == 6)
                items.swap(all[other]);
            else
                for (int added = 0; added < count / 8; ++added)
                    items.push_back(items.empty() ? step : items.back() + 1);
        };
        change(columns);
        change(expected);
        for (std::size_t each = 0; each < columns.size(); ++each)
            REQUIRE(std::equal(columns[each].begin(), columns[each].end(), expected[each].begin(),
                               expected[each].end()));
    }
}

TEST_CASE("a store gives back columns of any size, unless a byte has changed")
{
    using Columns = std::vector<Column<std::uint32_t>>;
    Columns columns;
    for (const std::size_t size : {3, 0, 262'140, 1, 700'000, 5}) {
        columns.emplace_back(size);
        std::iota(columns.back().begin(), columns.back().end(), size);
    }
    const Folder folder;
    Processes alone;
    Store store(folder.path, nullptr, alone);
    const std::string places = pack(columns, &store);
    store.commit(alone);
    const std::vector<Store::Segment> segments = store.seal(alone);
    CHECK(places.size() < 200);

    const auto reopened = Store::open(folder.path, nullptr, segments, alone);
    REQUIRE(reopened);
    auto found = unpack<Columns>(places, reopened.get());
    CHECK((found == columns));
    found[0].push_back(7);
    CHECK((found[0] == Column<std::uint32_t>{3, 4, 5, 7}));

    std::string bytes = read_file(folder / "0.columns");
    bytes[bytes.size() - 100] ^= 1;
    write_file(folder / "0.columns", bytes);
    CHECK(!Store::open(folder.path, nullptr, segments, alone));
}

static bool lacks_nameless_files()
{
    return close(open(std::filesystem::temp_directory_path().c_str(), O_TMPFILE | O_RDWR, 0600)) !=
           0;
}

TEST_CASE("a store takes over a spill file that holds little else, and copies from any other" *
          doctest::skip(lacks_nameless_files()))
{
    namespace fs = std::filesystem;
    const Folder folder;
    const Column<char> heap_budget(16 << 20);
    // The first is too large for any spill file that is there, and the second lies in its gap.
    const std::size_t large = 20 << 20, small = 5 << 18;
    Column<std::uint32_t> first(large + 2 * small), second;
    first.resize(large);
    first.shrink_to_fit();
    second.resize(small);
    std::iota(first.begin(), first.end(), 1);
    REQUIRE(!spill_files::list().empty());
    const auto has_linked = [&](const std::string &name, const Column<std::uint32_t> &column) {
        const std::string path = folder / name;
        fs::create_directory(path);
        Processes alone;
        Store store(path, nullptr, alone);
        const std::string place = store.take_in([&](Store *into) { return pack(column, into); });
        store.commit(alone);
        const std::vector<Store::Segment> segments = store.seal(alone);
        // What else lies in the file may change.
        const std::vector<std::uint32_t> expected(column.begin(), column.end());
        second.front()++;
        const auto reopened = Store::open(path, nullptr, segments, alone);
        REQUIRE(reopened);
        CHECK(std::ranges::equal(unpack<Column<std::uint32_t>>(place, reopened.get()), expected));
        first.back()++;
        const bool shares_bytes = !Store::open(path, nullptr, segments, alone);
        CHECK(shares_bytes == !fs::exists(path + "/0.columns"));
        return shares_bytes;
    };
    CHECK(!has_linked("second", second));
    CHECK(has_linked("first", first));
}

TEST_CASE("small columns that a store has taken over are not handed out again" *
          doctest::skip(lacks_nameless_files()))
{
    const Folder folder;
    const Column<char> heap_budget(16 << 20);
    // Enough to fill the heap's budget for small ones, and then most of a file.
    std::vector<Column<std::uint32_t>> columns;
    for (std::uint32_t number = 0; number < 40'000; ++number)
        columns.emplace_back().resize(1024, number);
    std::filesystem::create_directory(folder / "store");
    Processes alone;
    Store store(folder / "store", nullptr, alone);
    const std::string packed = store.take_in([&](Store *into) { return pack(columns, into); });
    store.commit(alone);
    REQUIRE(spill_files::links() > 0);
    const auto kept = unpack<std::vector<Column<std::uint32_t>>>(packed, &store);
    while (!columns.empty())
        columns.pop_back();
    for (int number = 0; number < 10'000; ++number)
        columns.emplace_back().resize(1024, none);
    std::uint32_t intact = 0;
    for (std::uint32_t number = 0; number < kept.size(); ++number)
        intact += kept[number].front() == number;
    CHECK(intact == kept.size());
}

} // namespace tlog::test
