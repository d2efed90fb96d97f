// Any number of processes must find what one finds. Threads stand in for them here;
// tests/cli/test_mpi.py has real ones.
#include "tests/analysis/support.h"

#include "analysis/assessment/assessment.h"
#include "analysis/base/exact_sum.h"
#include "analysis/model/delivery.h"

#include <condition_variable>
#include <future>
#include <list>

namespace tlog::test
{
namespace
{

struct Post {
    struct Message {
        std::size_t from;
        Processes::Kind kind;
        std::string bytes;
    };
    struct Box {
        std::list<Message> messages;
        std::condition_variable changed;
    };
    std::vector<Box> boxes;
    std::mutex mutex{};
    bool has_failed = false;
};

class ThreadAsProcess final : public Processes
{
public:
    ThreadAsProcess(Post &post, std::size_t index) : post_(post), index_(index) {}

    std::size_t index() const override { return index_; }
    std::size_t count() const override { return post_.boxes.size(); }

    void send(std::size_t to, Kind kind, std::string_view bytes) override
    {
        const std::lock_guard lock(post_.mutex);
        post_.boxes.at(to).messages.push_back({index_, kind, std::string(bytes)});
        post_.boxes[to].changed.notify_one();
    }

    std::string receive(std::size_t from, Kind kind) override
    {
        auto &[messages, changed] = post_.boxes[index_];
        for (std::unique_lock lock(post_.mutex); !post_.has_failed; changed.wait(lock)) {
            for (auto message = messages.begin(); message != messages.end(); ++message) {
                if (message->kind == kind && (from == anyone || from == message->from)) {
                    std::string bytes = std::move(message->bytes);
                    messages.erase(message);
                    return bytes;
                }
            }
        }
        throw Cancelled();
    }

private:
    Post &post_;
    std::size_t index_;
};

using Job = std::function<std::string(std::shared_ptr<Processes>)>;

// What the first returns, or the message of the first that fails.
std::string run_on(std::size_t count, const Job &job)
{
    Post post{std::vector<Post::Box>(count)};
    std::string failure;
    std::vector<std::future<std::string>> results(count);
    for (std::size_t index = 0; index < count; ++index)
        results[index] = std::async(std::launch::async, [&, index]() -> std::string {
            try {
                return job(std::make_shared<ThreadAsProcess>(post, index));
            } catch (const std::exception &error) {
                const std::lock_guard lock(post.mutex);
                if (!std::exchange(post.has_failed, true))
                    failure = error.what();
                for (Post::Box &box : post.boxes)
                    box.changed.notify_one();
                return {};
            }
        });
    for (const auto &result : results)
        result.wait();
    return post.has_failed ? failure : results[0].get();
}

// Every bit of every field, without the padding between them.
struct Fingerprint {
    std::string bytes;

    template <class... Values>
    void operator()(const Values &...values)
    {
        (add(values), ...);
    }

    template <class T>
    void add(const T &value)
    {
        if constexpr (
            requires { value.has_value(); } || requires { value.use_count(); }) {
            add(static_cast<bool>(value));
            if constexpr (!std::is_same_v<T, decltype(Code::map)>)
                if (value)
                    add(*value);
        } else if constexpr (std::ranges::range<T>) {
            add(value.size());
            for (const auto &item : value)
                add(item);
        } else if constexpr (std::is_aggregate_v<T>) {
            visit_fields(value, *this);
        } else {
            bytes += pack(value);
        }
    }
};

std::string analyse(const std::string &path, bool selects, std::shared_ptr<Processes> processes)
{
    const Trace trace = load_trace(path, {}, {}, std::move(processes));
    Selection selection;
    if (selects)
        selection = {{trace.span.end / 3, trace.span.end - trace.span.end / 4},
                     {trace.ranks.size() - 1}};
    const Assessment figures = assess(trace, selection);
    Fingerprint print;
    print(trace.events, trace.matched_messages, trace.counters, trace.warnings,
          static_cast<const Figures &>(figures), static_cast<const Conclusions &>(figures),
          costs_of(trace, selection, figures.iterations.times));
    trace.processes->barrier();
    return print.bytes;
}

} // namespace

void check_on_several_processes(const std::string &path)
{
    // Every fourth analysis is of a part of the trace. A long trace gets only one, to save time.
    constexpr std::uint64_t long_trace = 10'000;
    static std::size_t turn = 0;
    const std::string whole = analyse(path, false, one_process());
    const std::uint64_t events = load_trace(path).events;
    for (int runs = events < long_trace ? 3 : 1; runs > 0; --runs) {
        const std::size_t count = std::array{2, 3, 7}[++turn % 3];
        const bool selects = turn % 4 == 0;
        const std::string found = run_on(count, [&](std::shared_ptr<Processes> processes) {
            return analyse(path, selects, std::move(processes));
        });
        const bool is_same = found == (selects ? analyse(path, true, one_process()) : whole);
        CHECK_MESSAGE(is_same, count, " processes differ; selection: ", selects);
    }
}

TEST_CASE("records reach their processes in order, also over several rounds")
{
    constexpr std::uint64_t each = 1'200'000;
    const std::string faults = run_on(3, [](std::shared_ptr<Processes> processes) {
        Trace trace;
        trace.processes = std::move(processes);
        const std::size_t own = trace.processes->index();
        Records<std::uint64_t> records;
        for (std::uint64_t number = 0; number < each && own > 0; ++number)
            records.of(0).push_back(own * each + number);
        deliver(trace, records, [](std::uint64_t number) { return number % 3; });
        std::array<std::uint64_t, 3> next = {0, each + own, 2 * each + own};
        int wrong = 0;
        for (const std::uint64_t number : records.joined())
            wrong += std::exchange(next.at(number / each), number + 3) != number ? 1 : 0;
        wrong += next[1] != 2 * each + own || next[2] != 3 * each + own ? 1 : 0;
        return std::to_string(all_sum(trace, wrong));
    });
    CHECK(faults == "0");
}

TEST_CASE("ranks are added up over the same tree by any number of processes")
{
    for (const std::size_t count : {1, 2, 3, 7, 9})
        CHECK(run_on(count, [](std::shared_ptr<Processes> processes) {
                  Trace trace;
                  trace.processes = std::move(processes);
                  trace.ranks.resize(7);
                  return sum_ranks(
                      trace, [](RankId rank, std::size_t) { return std::to_string(rank); },
                      [](std::string &sum, const std::string &part) {
                          sum = "(" + sum + part + ")";
                      });
              }) == "(((01)(23))((45)6))");
}

TEST_CASE("an exact sum loses no small term to a large one")
{
    ExactSum large_first(0x1p30), large_last;
    for (int term = 0; term < 1024; ++term) {
        large_first += 0x1p-30;
        large_last += 0x1p-30;
    }
    large_last += 0x1p30;
    CHECK(large_first.value() == 0x1p30 + 0x1p-20);
    CHECK(large_last.value() == large_first.value());
}

} // namespace tlog::test
