#include "analysis/measure/tracer_cost.h"
#include "analysis/names/demangle.h"
#include "analysis/names/labels.h"
#include "analysis/names/shorten.h"
#include "analysis/read/places.h"

#include <doctest/doctest.h>

namespace tlog
{
namespace
{

struct Code {
    std::string name;
    std::string module;
    std::string file{};
    std::uint32_t line = 0;
};

// Adds a place at the end of a stack, which is given outermost first.
void add_path(Trace &trace, const std::vector<Code> &stack)
{
    FrameId frame = none;
    for (const Code &code : stack) {
        RoutineId id = 0;
        while (id < trace.routines.size() &&
               std::tie(trace.routines[id].name, trace.routines[id].source_path) !=
                   std::tie(code.name, code.file))
            ++id;
        if (id == trace.routines.size())
            trace.routines.push_back({code.name, code.module.substr(code.module.rfind('/') + 1),
                                      false, "", code.module, code.file});
        trace.frames.push_back({frame, id, trace.sites.size()});
        trace.sites.push_back(make_site(code.line ? code.file : code.name + "+0x10", code.line));
        frame = trace.frames.size() - 1;
    }
    trace.places.push_back({0, trace.frames[frame].site, none, frame});
}

std::vector<std::string> labels_of(const std::vector<std::vector<Code>> &stacks)
{
    Trace trace;
    for (const std::vector<Code> &stack : stacks)
        add_path(trace, stack);
    name_code(trace, {});
    std::vector<std::string> labels;
    labels.reserve(trace.places.size());
    for (const Place &place : trace.places)
        labels.push_back(place.label);
    return labels;
}

std::string label_of(const std::vector<Code> &stack)
{
    return labels_of({stack})[0];
}

TEST_CASE("symbols become the names in the source")
{
    for (const auto &[symbol, name] : std::vector<std::pair<std::string, std::string>>{
             {"_ZN3app6Solver4stepEi+0x1a", "app::Solver::step(int)+0x1a"},
             {"__halo_MOD_swap", "halo::swap"},
             {"__halo.impl_MOD_swap._omp_fn.0", "halo::swap._omp_fn.0"},
             {"halo_mp_swap_", "halo::swap"},
             {"mp_mp_mp_sum_", "mp::mp_sum"},
             {"halo_mp_swap_IP_pack_", "halo::swap::pack"},
             {"_QMhaloPswap", "halo::swap"},
             {"_QMhaloSimplFswapPpack", "halo::swap::pack"},
             {"_QPswap", "swap"},
             {"swap$halo_", "halo::swap"}})
        CHECK(demangle(symbol) == name);
    for (const char *plain : {"", "_Z", "_Znonsense", "_Q", "__MOD_", "_MOD_x", "get_mp_size",
                              "_mp__", "i", "dgemm_", "libx.so+0x10", "!$omp parallel @a.c:3"})
        CHECK(demangle(plain) == plain);
}

TEST_CASE("a compiler's copies of a function are that function")
{
    CHECK(routine_name("solve.constprop.0.isra.0", "a.c") == "solve");
    CHECK(routine_name("f(int) [clone .part.0] [clone .cold]", "") == "f(int)");
    CHECK(routine_name("f(int) [clone ._omp_fn.1] [clone .cold]", "") == "f(int)._omp_fn.1");
    CHECK(routine_name("electrons_", "/qe/electrons.f90") == "electrons");
    CHECK(routine_name("private_", "a.c") == "private_");
    CHECK(routine_name("Mesh.part", "mesh.py") == "Mesh.part");
}

TEST_CASE("a brief name keeps the function and its class")
{
    for (const auto &[whole, brief] : std::vector<std::pair<std::string, std::string>>{
             {"void a::B<c::D<int>, 3>::f<int>(void (*)(int)) const &", "B::f"},
             {"a::B::operator()(int) const", "B::operator()"},
             {"a::B<int>::operator<(a::B<int> const&)", "B::operator<"},
             {"std::ostream& a::operator<< <int>(std::ostream&, int)", "a::operator<<"},
             {"a::B<int>::operator bool() const", "B::operator bool"},
             {"a::B::~B()", "B::~B"},
             {"(anonymous namespace)::f[abi:cxx11](int)", "f"},
             {"a::f(int)::{lambda(int)#1}::operator()(int) const", "f::{lambda#1}::operator()"},
             {"a::B::f(int)+0x1a", "B::f+0x1a"},
             {"<module>", "<module>"},
             {"run.<locals>.step", "run.<locals>.step"},
             {"solve (phase 1)", "solve (phase 1)"},
             {"f(int", "f(int"}})
        CHECK(brief_name(whole) == brief);
}

TEST_CASE("whose code it is")
{
    const Code main{"main", "/home/u/heat", "/home/u/heat.c", 42};
    const std::string petsc = "/home/u/petsc/lib/libpetsc.so", lammps = "/usr/lib/liblammps.so.0";
    CHECK(label_of({main,
                    {"KSPSolve", petsc, "/p/ksp.c", 1},
                    {"CG", petsc, "/p/cg.c", 2},
                    {"VecNorm", petsc, "/p/vec.c", 3}}) == "heat.c:42 › KSPSolve › … › VecNorm");
    // A static library without -g, and a header that was inlined
    CHECK(label_of({main, {"pdgemm", main.module}}) == "heat.c:42 › pdgemm");
    CHECK(label_of({main, {"boost::mpi::f()", main.module, "/usr/include/boost/mpi.hpp", 9}}) ==
          "heat.c:42 › mpi::f");
    CHECK(label_of({{"lmp+0x10", "/usr/bin/lmp"}, {"LAMMPS_NS::Comm::borders()", lammps}}) ==
          "Comm::borders");
    CHECK(label_of({main, {"LAMMPS_NS::Comm::borders()", lammps}}) == "heat.c:42 › Comm::borders");
    const std::string script = "/home/u/train.py", package = "/home/u/v/site-packages/h/sync.py";
    CHECK(label_of({{"Py_RunMain", "/usr/bin/python3.11"},
                    {"<module>", script, script, 17},
                    {"average", package, package, 3},
                    {"__pyx_Allreduce", "/home/u/v/site-packages/mpi4py/MPI.abi3.so"}}) ==
          "train.py:17 › average");
}

TEST_CASE("labels show what differs, and no more")
{
    using Labels = std::vector<std::string>;
    const std::string lib = "/usr/lib/libx.so";
    const Code main{"main", "/a", "/s/a.c", 1}, in{"in", lib}, out{"out", lib};
    CHECK(labels_of({{main, in, {"p", lib}, out}, {main, in, {"q", lib}, out}}) ==
          Labels{"a.c:1 › in › p › out", "a.c:1 › in › q › out"});
    CHECK(labels_of({{{"f", "/a", "/s/ice/io.c", 5}}, {{"f", "/a", "/s/sea/io.c", 5}}}) ==
          Labels{"ice/io.c:5", "sea/io.c:5"});
    CHECK(labels_of({{{"n::A::f(int)", "/a"}}, {{"n::A::f(n::B*)", "/a"}}}) ==
          Labels{"A::f(int)", "A::f(n::B*)"});
    CHECK(labels_of({{{"void n::f<unsigned int>(int)", "/a"}},
                     {{"std::pair<int, int> n::f<float>(int)", "/a"}},
                     {{"void n::f<char>(int)", "/a"}}}) ==
          Labels{"n::f<unsigned int>", "n::f<float>", "n::f<char>"});
}

TEST_CASE("the tracer's cost warns above 5 %")
{
    Trace trace;
    trace.ranks.resize(3);
    for (Rank &rank : trace.ranks)
        rank.active = {0, 1'000'000'000};
    CHECK(!tracer_cost(trace).overhead_s);
    CHECK(!tracer_cost(trace).fast_path_share());

    trace.ranks[0].overhead = 10'000'000;
    trace.ranks[1].overhead = 50'000'000;
    trace.ranks[1].traced_calls = {1100, 100, 10};
    warn_of_tracer_cost(trace);
    CHECK(trace.warnings.empty());
    CHECK(tracer_cost(trace).overhead_s.value_or(0) == doctest::Approx(0.06));
    CHECK(tracer_cost(trace).fast_path_share().value_or(0) == doctest::Approx(0.99));

    trace.ranks[1].overhead = 120'000'000;
    warn_of_tracer_cost(trace);
    REQUIRE(trace.warnings.size() == 1);
    CHECK(trace.warnings[0].find("12 % of rank 1's time") != std::string::npos);
    CHECK(trace.warnings[0].find("MPI_Pcontrol") != std::string::npos);
}

} // namespace
} // namespace tlog
