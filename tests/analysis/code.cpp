// The code behind the time, on simulated runs whose true times are known.
#include "analysis/code/pool.h"
#include "analysis/code/routine_time.h"
#include "analysis/measure/outages.h"
#include "analysis/model/call_costs.h"
#include "tests/analysis/sampled_run.h"

namespace tlog::test
{
namespace
{

// The hottest function is even, and rank 1 spends 0.2 ms a step more in a lesser one.
Step planted(const std::string &hot, const std::string &uneven)
{
    return [=](int rank, int) -> std::vector<Work> {
        return {{hot, 800 * us}, {uneven, rank == 1 ? 300 * us : 100 * us}};
    };
}

auto near(double value, double part)
{
    return doctest::Approx(value).epsilon(part).scale(0);
}

TEST_CASE("the lesser uneven function is named, though few steps hold a sample")
{
    for (std::uint64_t seed = 1; seed <= 10; ++seed) {
        Simulation run(2, 1500, planted("main step hot", "main step chemistry"), seed);
        CHECK(run.first().code == "chemistry");
        CHECK(run.first().code_site == "chemistry.c:88");
        CHECK(run.row("chemistry").caused_wait_s == near(run.wait_s(), 0.05));
        CHECK(run.row("hot").caused_wait_s < 0.02 * run.wait_s());
    }
}

TEST_CASE("a slow core is suspected only if it could explain the function's excess")
{
    const auto suspects_core = [](Time hot, Time chemistry) {
        const Simulation run(2, 3000, [=](int rank, int) -> std::vector<Work> {
            return {{"main hot", rank == 1 ? hot : 800 * us},
                    {"main chemistry", rank == 1 ? chemistry : 100 * us}};
        });
        return run.first().remedy.find("look for a slow core") != std::string::npos;
    };
    CHECK(suspects_core(1200 * us, 150 * us));
    CHECK(!suspects_core(800 * us, 400 * us));
    // The rank takes over twice as long in all, but not in the function that leads the finding.
    CHECK(suspects_core(1450 * us, 500 * us));
}

TEST_CASE("many waiting ranks multiply the cost, but neither the excess nor the evidence")
{
    Simulation run(8, 1500, planted("main hot", "main chemistry"));
    double excess_s = 0;
    for (const CausedByCode &path : run.figures.code.waiting.paths)
        excess_s += path.rank == 1 ? path.excess_s : 0;
    CHECK(excess_s == near(0.3, 0.05));
    CHECK(run.row("chemistry").caused_wait_s == near(7 * 0.3, 0.05));
    CHECK(run.first().text.starts_with("Rank 1 spends "));

    for (std::uint64_t seed = 1; seed <= 5; ++seed)
        CHECK(Simulation(32, 40, planted("main hot", "main chemistry"), seed)
                  .row("hot")
                  .caused_wait_s == 0);
}

TEST_CASE("sampled figures come with their error")
{
    // 300 of 600 and 100 of 400 samples of 4 ms: the binomial variances are 150 and 75, so the
    // difference has a standard error of 15 samples.
    const Simulation run(2, 1, [](int rank, int) -> std::vector<Work> {
        return {{"main chemistry", (1 + 2 * rank) * (400 * ms)}, {"main hot", 1200 * ms}};
    });
    CHECK(run.first().text.starts_with("Rank 1 spends about "));
    CHECK(run.says("takes about "));
    CHECK((run.says("may be off by 11") || run.says("may be off by 12")));
}

TEST_CASE("one sample of the waiting side does not hide what none would show")
{
    // The late side runs for 400 ms, all in frame 0, and the waiting side for only 200 ms.
    std::vector<FrameSum> sums(2);
    sums[0] = {{0, 0, none, false}, ExactSum(0.004), ExactSum(0.004 * 0.004)};
    sums[1] = {{0, 0, none, true}, ExactSum(100 * 0.004), ExactSum(100 * 0.004 * 0.004)};
    const Evidence all({0.4, 0.2}, sums);
    CHECK(all.stands_clear(all.leaves()[0].sum));

    // A function with half of the late side's time may take as long on the other.
    sums.push_back({{0, 1, none, true}, sums[1].weight, sums[1].squares});
    const Evidence half({0.4, 0.2}, sums);
    CHECK_FALSE(half.stands_clear(half.leaves()[0].sum));
}

TEST_CASE("what a rank does during the waiting rank's pause is no excess")
{
    // Rank 1 takes 2 ms for each step, and rank 0 takes 1 ms, but records only the last 10 of 100.
    Scene scene(2);
    scene.init(0);
    scene.init(1);
    scene[0].at(0).write(OTF2_EvtWriter_MeasurementOnOff, OTF2_MEASUREMENT_OFF);
    scene[0].at(180 * ms).write(OTF2_EvtWriter_MeasurementOnOff, OTF2_MEASUREMENT_ON);
    for (Time now = 0; now < 200 * ms; now += 2 * ms) {
        const bool is_recorded = now >= 180 * ms;
        scene[1].enter("work", now).leave(now + 2 * ms - us);
        scene.send(1, 0, {now + 2 * ms - us, now + 2 * ms}, 1, is_recorded);
        if (is_recorded) {
            scene[0].enter("work", now).leave(now + ms);
            scene.receive(0, 1, {now + ms, now + 2 * ms}, 2, 1);
        }
    }
    scene.finalize(0, 200 * ms);
    scene.finalize(1, 200 * ms);
    const Trace trace = scene.load();
    double excess_s = 0;
    for (const Assessment figures = assess(trace);
         const CausedByCode &path : figures.code.waiting.paths)
        excess_s += path.excess_s;
    CHECK(excess_s == near(0.010, 0.01));
}

TEST_CASE("a runtime's function is known by the user's caller, not by a header's")
{
    const Simulation run(2, 200, planted("main hot", "main chemistry Header Exp"));
    const Code &code = run.figures.code;
    CHECK(usual_caller(*code.map, code.profile, run.row("Exp").routine) ==
          run.row("chemistry").routine);
}

TEST_CASE("a short run says that it has too few samples")
{
    Simulation run(2, 100, planted("main hot", "main chemistry"));
    CHECK(run.first().kind == FindingKind::slow_rank);
    CHECK(run.first().code == "");
    CHECK(run.says("too few samples"));
}

TEST_CASE("a helper or a runtime's function is told apart by its caller")
{
    CHECK(Simulation(2, 2000, planted("main hot spin", "main chemistry spin")).first().code ==
          "chemistry");
    Simulation run(2, 2000, planted("main hot", "main chemistry Exp"));
    CHECK(run.first().code == "chemistry");
    const CausedByCode &path = run.figures.code.waiting.paths.at(0);
    CHECK(run.trace.routines[run.trace.frames[path.frame].routine].name == "Exp");
}

TEST_CASE("a library's function is named only where the library calls MPI too")
{
    Simulation run(2, 2000, planted("main Solve Dot", "main Solve MatMult Exp"));
    CHECK(run.first().code == "MatMult");
    CHECK(run.says("reaches it from `main`"));
    CHECK(Simulation(2, 2000, planted("main hot", "main update Dgemm")).first().code == "update");
}

TEST_CASE("where no callee stands clear, their caller is named")
{
    Simulation run(2, 1500, [](int rank, int step) -> std::vector<Work> {
        return {
            {"main hot", 800 * us},
            {"main chemistry rate" + std::to_string(step % 97), rank == 1 ? 300 * us : 100 * us}};
    });
    CHECK(run.first().code == "chemistry");
    CHECK(run.says("in the functions that it calls"));
}

TEST_CASE("a function with many callers is named, though no one path stands clear")
{
    Simulation run(2, 1500, [](int rank, int step) -> std::vector<Work> {
        return {
            {"main hot", 800 * us},
            {"main part" + std::to_string(step % 97) + " kernel", rank == 1 ? 300 * us : 100 * us}};
    });
    CHECK(run.first().code == "kernel");
}

TEST_CASE("two uneven functions share the cost by their excess")
{
    Simulation run(2, 1000, [](int rank, int) -> std::vector<Work> {
        return {{"main hot", 5 * ms}, {"main a", (1 + 3 * rank) * ms}, {"main b", (1 + rank) * ms}};
    });
    CHECK(run.row("a").caused_wait_s == near(3, 0.1));
    CHECK(run.row("b").caused_wait_s == near(1, 0.25));
    CHECK(run.first().code == "a");
    CHECK(run.says("`b`"));
}

TEST_CASE("ranks that are late in turn pool their samples")
{
    Simulation run(16, 480, [](int rank, int step) -> std::vector<Work> {
        return {{"main hot", 600 * us}, {"main refine", rank == step % 16 ? 500 * us : 10 * us}};
    });
    CHECK(run.row("refine").caused_wait_s > 0.8 * run.wait_s());
}

TEST_CASE("the profile has self and total times, and counts recursion once")
{
    Simulation run(1, 500, [](int, int) -> std::vector<Work> {
        return {{"main walk walk walk", 6 * ms}, {"main walk leaf", 3 * ms}, {"blocked", ms}};
    });
    CHECK(run.row("walk").self_s == near(3, 0.05));
    CHECK(run.row("walk").total_s == near(4.5, 0.01));
    CHECK(run.row("leaf").self_s == near(1.5, 0.1));
    CHECK(run.row("main").self_s == 0);

    const Selection half{{0, run.trace.span.end / 2}, {}, none};
    CHECK(assess(run.trace, half).code.profile.all_s == near(2.25, 0.01));
}

TEST_CASE("regions serve where there are no samples, and are exact")
{
    Simulation run(2, 100, planted("hot", "chemistry"), 1, true);
    CHECK(run.first().code == "chemistry");
    CHECK(run.row("chemistry").self_s ==
          near(run.true_s[{0, "chemistry"}] + run.true_s[{1, "chemistry"}], 1e-9));
    CHECK(run.row("step").self_s == 0);
    CHECK(run.row("chemistry").caused_wait_s > 0.9 * run.wait_s());

    const CodeMap &map = *run.figures.code.map;
    const RoutineTime time(run.trace, map, map.find_routines("hot"));
    CHECK(time.in(1, run.trace.span) == ns(run.true_s[{1, "hot"}]));
    CHECK(time.in(1, {100 * us, 300 * us}) == 200 * us);
}

TEST_CASE("a stretch without a sample gets the share of those like it")
{
    Simulation run(2, 2000, [](int, int step) -> std::vector<Work> {
        return {{"main hot", 700 * us},
                {"main chemistry", 300 * us},
                {"main save", step == 7 ? 900 * ms : 0}};
    });
    const CodeMap &map = *run.figures.code.map;
    const Calls &calls = run.trace.threads[0].calls;
    const Interval step{calls.leave[100], calls.enter[101]};
    const RoutineTime chemistry(run.trace, map, map.find_routines("chemistry"));
    const RoutineTime save(run.trace, map, map.find_routines("save"));
    CHECK(seconds(chemistry.in(0, step)) == near(300e-6, 0.2));
    CHECK(save.in(0, step) == 0);
    CHECK(seconds(save.in(0, run.trace.span)) == near(run.true_s[{0, "main save"}], 0.01));
}

TEST_CASE("a rank that loses its core is not told to move work")
{
    Simulation run(2, 500, [](int rank, int step) -> std::vector<Work> {
        return {{"main hot", ms}, {"preempted", rank == 1 && step % 4 == 0 ? 4 * ms : 0}};
    });
    REQUIRE(run.figures.findings.size() == 1);
    CHECK(run.first().kind == FindingKind::preempted);
    CHECK(run.first().rank == 1);
    CHECK(run.first().cost_s == near(0.5, 0.03));
    CHECK(run.says("Of the time without a core, "));
    CHECK(core_use_of(run.trace, {}, 1)->preempted_s == near(run.true_s[{1, "preempted"}], 1e-6));
    CHECK(run.row("hot").caused_wait_s < 0.05 * run.wait_s());
}

TEST_CASE("preemption and uneven work are told apart in one run")
{
    Simulation run(2, 2000, [](int rank, int step) {
        std::vector<Work> work = planted("main hot", "main chemistry")(rank, step);
        work.push_back({"preempted", rank == 1 && step % 10 == 0 ? 4 * ms : 0});
        return work;
    });
    CHECK(run.first().kind == FindingKind::preempted);
    CHECK(run.first().cost_s == near(0.8, 0.03));
    CHECK(run.figures.findings.at(1).code == "chemistry");
    CHECK(run.figures.findings.at(1).cost_s == near(0.4, 0.05));
}

TEST_CASE("much preemption does not hide an uneven function")
{
    Simulation run(2, 2000, [](int rank, int step) {
        std::vector<Work> work = planted("main hot", "main chemistry")(rank, step);
        work.push_back({"preempted", step % 8 == 4 * rank ? 8 * ms : 0});
        return work;
    });
    CHECK(run.figures.findings.at(1).code == "chemistry");
}

TEST_CASE("one stall is a finding only if it spoils the run")
{
    const auto stall = [](Time length) {
        return [=](int rank, int step) -> std::vector<Work> {
            return {{"main hot", ms}, {"preempted", rank == 1 && step == 9 ? length : 0}};
        };
    };
    CHECK(Simulation(2, 500, stall(100 * ms)).figures.findings.empty());
    CHECK(Simulation(2, 500, stall(900 * ms)).first().remedy.starts_with("Run again"));
}

TEST_CASE("a rank that sleeps is slow, and no function that runs is blamed")
{
    Simulation run(2, 500, [](int rank, int) -> std::vector<Work> {
        return {{"main hot", ms}, {"blocked", rank * ms}};
    });
    CHECK(run.first().kind == FindingKind::slow_rank);
    CHECK(run.first().code == "");
    CHECK(run.says("asleep"));
}

TEST_CASE("where ranks sleep alike, the calls around their longest sleep are named")
{
    // Two barriers take turns, and only the steps before the second sleep for long.
    Simulation run(
        2, 100,
        [](int, int step) -> std::vector<Work> {
            return {{"main hot", ms}, {"blocked", step % 2 == 1 ? 20 * ms : 2 * ms}};
        },
        1, false, 2);
    const auto line_of = [&](PlaceId id) {
        return run.trace.sites[run.trace.places[id].site].line;
    };
    const BlockedStretch &most = run.figures.most_blocked;
    CHECK(line_of(most.after) == 30);
    CHECK(line_of(most.before) == 31);
    CHECK(most.blocked_s == doctest::Approx(2 * 50 * 0.020).epsilon(0.02).scale(0));

    Selection half;
    half.ranks = {1};
    CHECK(find_most_blocked(run.trace, half).blocked_s ==
          doctest::Approx(50 * 0.020).epsilon(0.02).scale(0));
}

TEST_CASE("a rank whose own thread takes its core is told so")
{
    const auto remedy = [](const std::string &rival, std::uint32_t cores) {
        Simulation run(2, 20, [&](int rank, int) -> std::vector<Work> {
            return {{"main hot", 20 * ms}, {"preempted", rank * (20 * ms), rival}};
        });
        run.trace.ranks[1].binding = cores == 1 ? "1" : "1-4";
        run.trace.ranks[1].cores = cores;
        return assess(run.trace).findings.at(0).remedy;
    };
    CHECK(remedy("start chem", 1).find("its own runs `chem` (chem.c:88) on the same core") !=
          std::string::npos);
    CHECK(remedy("start chem", 4).starts_with("Find what else"));
    CHECK(remedy("start chem", 4).ends_with("run `chem` (chem.c:88) meanwhile."));
    CHECK(remedy("", 1).ends_with("hypervisor."));
}

TEST_CASE("a rank that joins a thread is not said to sleep")
{
    const auto joining = [](const std::string &path, Time more_work, Time more_sleep) {
        return [=](int rank, int) -> std::vector<Work> {
            return {{"blocked", 40 * ms + rank * more_work, path}, {"blocked", rank * more_sleep}};
        };
    };
    const Simulation run(2, 20, joining("start chem", 30 * ms, 0));
    CHECK(run.first().code == "chem");
    CHECK(run.says("other threads run `chem`"));
    CHECK(!run.says("asleep"));
    CHECK(Simulation(2, 20, joining("start chem", 0, 30 * ms)).says("asleep"));
    CHECK(Simulation(2, 20, joining("Progress", 30 * ms, 0)).says("asleep"));
}

TEST_CASE("sleep in one stretch is not told of another")
{
    const Step step = [](int rank, int number) -> std::vector<Work> {
        return {
            {number % 2 == 0 ? "blocked" : "", ms + rank * (number % 2 == 0 ? 9 * ms : 6 * ms)}};
    };
    Simulation run(2, 100, step, 1, false, 2);
    REQUIRE(run.figures.findings.size() == 2);
    CHECK(run.says("asleep"));
    std::swap(run.figures.findings[0], run.figures.findings[1]);
    CHECK(!run.says("asleep"));
}

TEST_CASE("a finding that names a lesser function does not say that none can be named")
{
    const Simulation run(2, 200, [](int rank, int) -> std::vector<Work> {
        return {{"main hot", ms}, {"main chem", rank * (4 * ms)}, {"", rank * (20 * ms)}};
    });
    CHECK(run.says("Of that, `chem`"));
    CHECK(run.says("For the rest"));
    CHECK(!run.says("too few samples"));
}

TEST_CASE("a function's time is not spread over late ranks that do not run it")
{
    const Simulation run(8, 100, [](int rank, int) -> std::vector<Work> {
        return {{"main hot", ms}, {rank == 1 ? "main job" : "blocked", rank < 2 ? 10 * ms : 0}};
    });
    CHECK(run.first().late_ranks == std::vector<RankId>{0, 1});
    CHECK(run.first().text.starts_with("Rank 1 spends "));
    CHECK(run.says("on rank 1 and no time"));
}

TEST_CASE("a cause outside the selected time is said to be so")
{
    Simulation run(2, 1, [](int rank, int) -> std::vector<Work> {
        return {{"main setup", rank * (500 * ms)}, {"blocked", rank * (200 * ms)}};
    });
    CHECK(run.says("In all"));
    for (const Time from : {400 * ms, 600 * ms}) {
        run.figures = assess(run.trace, {{from, forever}, {}, none});
        CHECK(run.first().code == "setup");
        CHECK(run.says("began before the selected time"));
        CHECK(!run.says("In all"));
    }
}

TEST_CASE("preemption in a call is no transfer to save, and causes the next wait")
{
    Scene scene(2);
    for (int rank = 0; rank < 2; ++rank) {
        scene.init(rank);
        scene.barrier(rank, {ms, ms + 10 * us + rank * 4 * ms});
        scene.barrier(rank, {2 * ms + rank * 4 * ms, 7 * ms});
        scene.finalize(rank, 7 * ms);
    }
    Trace trace = scene.load();
    CoreReading &reading = trace.threads[1].core_readings.emplace_back();
    reading.time = 5 * ms + 10 * us;
    reading.preempted = reading.preempted_in_mpi = 4 * ms;
    place_outages(trace);
    CHECK(transfer_in(trace.threads[1], 1) == 10 * us);
    CHECK(core_use_of(trace, {}, 1)->preempted_s == 0);
    CHECK(ns(core_use_of(trace, {}, 1)->preempted_in_mpi_s) == 4 * ms);
    CHECK(!core_use_of(trace, {}, 0));
    const Cause cause = find_causes(trace).causes.at(0);
    CHECK(cause.kind == CauseKind::preempted);
    CHECK(ns(cause.cost_s) == 4 * ms);
}

} // namespace
} // namespace tlog::test
