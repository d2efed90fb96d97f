// The tracer groups the requests of a raw log into exchanges, to repeat them in the reference runs.
// The analysis groups those of the archive, and finds each one's run by its signature.
#include "analysis/load.h"
#include "analysis/overlap/groups.h"
#include "tests/overlap/random_logs.h"

#include <doctest/doctest.h>

#include <map>
#include <set>

namespace tlog::test
{
namespace
{

struct Exchanges {
    std::map<std::uint64_t, std::uint64_t> counts; // by signature
    std::size_t completing_calls = 0;              // by which the tracer names a site
};

struct Both {
    Exchanges of_tracer;
    Exchanges of_analysis;
};

Exchanges find_exchanges(const Trace &trace)
{
    Exchanges exchanges;
    for (Groups groups(trace, 0); groups.next();)
        ++exchanges.counts[signature_of(trace, 0, *groups)];
    std::set<CallId> calls;
    for (const Operation &operation : trace.ranks[0].operations)
        if (operation.end != none && is_exchanged(trace, trace.ranks[0], operation))
            calls.insert(operation.end);
    exchanges.completing_calls = calls.size();
    return exchanges;
}

} // namespace

TEST_CASE("the tracer and the analysis find the same exchanges in random programs")
{
    for (std::uint64_t seed = 0; seed < 100; ++seed) {
        CAPTURE(seed);
        Both both;
        run_random_program(
            seed,
            [](void *data, std::uint64_t signature, std::uint64_t count) {
                static_cast<Both *>(data)->of_tracer.counts[signature] += count;
            },
            [](void *data, std::uint32_t completing_calls) {
                static_cast<Both *>(data)->of_tracer.completing_calls = completing_calls;
                static_cast<Both *>(data)->of_analysis = find_exchanges(load_trace("."));
            },
            &both);
        REQUIRE(both.of_analysis.counts.size() > 20);
        REQUIRE(both.of_tracer.completing_calls == both.of_analysis.completing_calls);
        REQUIRE((both.of_tracer.counts == both.of_analysis.counts));
    }
}

} // namespace tlog::test
