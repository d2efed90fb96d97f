#include "analysis/names/own_code.h"

#include <fmt/core.h>

#include <algorithm>
#include <fnmatch.h>
#include <map>
#include <set>

namespace tlog
{
namespace
{

using Words = std::initializer_list<std::string_view>;

bool starts_with_any(std::string_view text, Words beginnings)
{
    return std::ranges::any_of(beginnings, [&](auto word) { return text.starts_with(word); });
}

bool contains_any(std::string_view text, Words parts)
{
    return std::ranges::any_of(
        parts, [&](auto word) { return text.find(word) != std::string_view::npos; });
}

bool is_python_package(std::string_view path)
{
    return contains_any(path,
                        {"/site-packages/", "/dist-packages/", "/lib/python3", "/lib64/python3"});
}

// Where distributions, package managers and computing centres put software.
bool is_installed(std::string_view path)
{
    return starts_with_any(path, {"/usr/lib", "/usr/bin/", "/usr/include/", "/usr/share/",
                                  "/usr/local/lib", "/usr/local/bin/", "/usr/local/include/",
                                  "/lib/", "/lib64/", "/bin/", "/opt/", "/apps/", "/sw/",
                                  "/software/", "/nix/store/", "/gnu/store/", "/cvmfs/"}) ||
           is_python_package(path) ||
           contains_any(path, {"/opt/spack/", "/easybuild/", "/envs/", "/miniconda", "/miniforge",
                               "/anaconda"});
}

// Code that the compiler copies into a program, although it is a library's.
bool is_library_header(std::string_view path)
{
    return starts_with_any(path, {"/usr/include/", "/usr/lib", "/usr/local/include/"}) ||
           (contains_any(path, {"/include/"}) && is_installed(path)) ||
           contains_any(path, {"/include/c++/", "/lib/gcc/", "/lib/clang/", "/boost/", "/Eigen/",
                               "/Kokkos_", "/RAJA/", "/pybind11/"});
}

// Libraries that programs build on, wherever they are installed.
bool is_common_library(std::string_view module)
{
    return starts_with_any(
        module,
        {"libpetsc",  "libslepc",    "libHYPRE",    "libtrilinos", "libtpetra",   "libteuchos",
         "libepetra", "libkokkos",   "libsundials", "libsuperlu",  "libdmumps",   "libzmumps",
         "libmumps",  "libparmetis", "libmetis",    "libptscotch", "libp4est",    "libscalapack",
         "libblacs",  "libelpa",     "libblas",     "liblapack",   "libopenblas", "libblis",
         "libmkl",    "libsci_",     "libfftw",     "libhdf5",     "libnetcdf",   "libpnetcdf",
         "libadios",  "libboost",    "libdeal",     "libmfem",     "libdolfin"});
}

bool is_script(const Routine &routine)
{
    return !routine.module_path.empty() && routine.module_path == routine.source_path;
}

bool is_in_program(const Routine &routine)
{
    return !routine.module.empty() && !is_script(routine) && !contains_any(routine.module, {".so"});
}

// An installed program of a few functions, such as `lmp`, only starts a library that holds its
// code. Returns the paths of such libraries.
std::set<std::string_view> launched_libraries(const Trace &trace)
{
    constexpr std::size_t most_functions = 4;
    std::map<std::string_view, std::size_t> functions;
    for (const Routine &routine : trace.routines)
        functions[routine.module_path] += is_in_program(routine) ? 1 : 0;
    std::set<std::string_view> libraries;
    for (const Frame &frame : trace.frames) {
        if (frame.caller == none)
            continue;
        const Routine &caller = trace.routines[trace.frames[frame.caller].routine];
        const Routine &callee = trace.routines[frame.routine];
        if (is_in_program(caller) && !is_runtime(caller) && is_installed(caller.module_path) &&
            functions[caller.module_path] <= most_functions && !is_in_program(callee) &&
            !is_common_library(callee.module))
            libraries.insert(callee.module_path);
    }
    return libraries;
}

std::vector<bool> routines_with_lines(const Trace &trace)
{
    std::vector<bool> has_lines(trace.routines.size());
    for (const Frame &frame : trace.frames)
        if (frame.site != none && trace.sites[frame.site].line != 0)
            has_lines[frame.routine] = true;
    return has_lines;
}

bool may_be_own(const Routine &routine)
{
    if (is_runtime(routine) || is_library_header(routine.source_path))
        return false;
    if (is_script(routine))
        return !is_python_package(routine.source_path);
    // Other tools name no module.
    if (routine.module.empty())
        return !routine.source_path.empty() && !is_installed(routine.source_path);
    return is_in_program(routine) ||
           (!is_installed(routine.module_path) && !is_common_library(routine.module));
}

void mark_by_default(Trace &trace)
{
    const std::vector<bool> has_lines = routines_with_lines(trace);
    const std::set<std::string_view> launched = launched_libraries(trace);
    bool any_has_lines = false, program_has_lines = false;
    for (std::size_t id = 0; id < trace.routines.size(); ++id) {
        Routine &routine = trace.routines[id];
        routine.is_own = may_be_own(routine);
        any_has_lines |= routine.is_own && has_lines[id];
        program_has_lines |= routine.is_own && has_lines[id] && is_in_program(routine);
    }
    // The user's code either all has debug information or all lacks it, so code that differs is a
    // library's.
    for (std::size_t id = 0; id < trace.routines.size(); ++id) {
        Routine &routine = trace.routines[id];
        const bool lacks_debug_info = !has_lines[id] && routine.source_path.empty();
        if (launched.contains(routine.module_path))
            routine.is_own = !is_runtime(routine) && !is_library_header(routine.source_path);
        else if (lacks_debug_info && (is_in_program(routine) ? program_has_lines : any_has_lines))
            routine.is_own = false;
    }
    // A stripped program's `_start` is known by its callee.
    for (const Frame &frame : trace.frames)
        if (frame.caller != none && trace.routines[frame.routine].name == "__libc_start_main")
            trace.routines[trace.frames[frame.caller].routine].is_own = false;
}

void mark_matches(Trace &trace, const std::string &pattern, bool is_own)
{
    const std::string anywhere = "*" + pattern + "*";
    const auto matches = [&](const std::string &text) {
        return !text.empty() && fnmatch(anywhere.c_str(), text.c_str(), 0) == 0;
    };
    bool found = false;
    for (Routine &routine : trace.routines)
        if (matches(routine.module_path) || matches(routine.source_path) || matches(routine.name)) {
            routine.is_own = is_own;
            found = true;
        }
    if (!found)
        trace.warnings.push_back(
            fmt::format("No library, file or function on the trace's stacks matches {} '{}'.",
                        is_own ? "--own" : "--not-own", pattern));
}

} // namespace

bool has_name(const Routine &routine)
{
    return routine.no_line != NoLine::no_file && routine.name != routine.module &&
           !contains_any(routine.name, {"+0x"}) && routine.name != "UNKNOWN";
}

bool is_runtime(const Routine &routine)
{
    if (is_script(routine))
        return starts_with_any(routine.source_path, {"<frozen "}) ||
               (contains_any(routine.source_path, {"/mpi4py/", "/runpy.py"}) &&
                is_python_package(routine.source_path));
    return routine.name == "_start" || routine.no_line == NoLine::no_file ||
           starts_with_any(routine.name, {"__libc_start", "MPI_", "PMPI_"}) ||
           starts_with_any(routine.module,
                           {"libc.so",   "libc-",      "libm.so",     "ld-linux",    "libpthread",
                            "libstdc++", "libgcc_s",   "libgfortran", "libgomp",     "libomp",
                            "libiomp",   "libmpi.",    "libmpi_",     "libmpich",    "libmpifort",
                            "libmpicxx", "libopen-",   "libtlog",     "tlog-tracer", "libpython",
                            "python2",   "python3",    "pypy",        "MPI.",        "libffi",
                            "_ctypes",   "linux-vdso", "[vdso]"}) ||
           routine.module == "python";
}

std::vector<std::string> split_patterns(std::string_view list)
{
    std::vector<std::string> patterns;
    for (std::size_t begin = 0, end = 0; begin < list.size(); begin = end + 1) {
        end = std::min(list.find(',', begin), list.size());
        if (end > begin)
            patterns.emplace_back(list.substr(begin, end - begin));
    }
    return patterns;
}

void mark_own_code(Trace &trace, const OwnCode &patterns)
{
    mark_by_default(trace);
    for (const std::string &pattern : patterns.also)
        mark_matches(trace, pattern, true);
    for (const std::string &pattern : patterns.except)
        mark_matches(trace, pattern, false);
}

FrameId own_frame(const Trace &trace, FrameId frame)
{
    while (frame != none && !trace.routines[trace.frames[frame].routine].is_own)
        frame = trace.frames[frame].caller;
    return frame;
}

std::string_view own_site_label(const Trace &trace, PlaceId place)
{
    if (place == none)
        return {};
    const Place &at = trace.places[place];
    // Without a path, only a line of the user's own file shows whose code made the call.
    if (at.frame == none) {
        const bool is_own = at.site != none && trace.sites[at.site].line != 0 &&
                            !is_library_header(trace.sites[at.site].path);
        return is_own ? std::string_view(trace.sites[at.site].label) : std::string_view();
    }
    const FrameId own = own_frame(trace, at.frame);
    if (own == none)
        return {};
    const Frame &frame = trace.frames[own];
    return frame.site == none ? trace.routines[frame.routine].name : trace.sites[frame.site].label;
}

} // namespace tlog
