// tlog run: becomes the program, with the tracer preloaded.
#include "cli/command.h"
#include "cli/terminal.h"
#include "cli/untraceable.h"
#include "loader/launcher.h"

#include <fmt/core.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <filesystem>
#include <unistd.h>

extern const char *tlog_libdir; // as configured

namespace tlog::cli
{
namespace
{

namespace fs = std::filesystem;

struct Setting {
    const char *variable;
    Option option;
};

// The library checks the values, so that a flag and its variable behave alike.
std::vector<Setting> settings()
{
    return {
        {"TLOG_DIR", {"--dir", "FOLDER", "Where the trace goes [tlog-PROGRAM-DATE-TIME]", "-o"}},
        {"TLOG_LABEL", {"--label", "TEXT", "The run's name in reports [its command line]"}},
        {"TLOG_MODE",
         {"--mode", "MODE",
          "trace, or summary: totals and last seconds, in a few MB a rank [trace]"}},
        {"TLOG_CLOCK", {"--clock", "CLOCK", "auto, tsc or monotonic [auto]"}},
        {"TLOG_REFERENCE",
         {"--reference", "on|off", "At the end, time exchanges alone to see what was hidden [on]"}},
        {"TLOG_OPENMP", {"--openmp", "on|off", "Record when OpenMP's threads work and idle [on]"}},
        {"TLOG_CALL_PATH",
         {"--call-path", "FRAMES", "Record up to this many callers of each call, 0 to 256 [64]"}},
        {"TLOG_SAMPLE", {"--sample", "RATE|off", "Samples a second of each thread's stack [250]"}},
        {"TLOG_SYNC", {"--sync", "on|off", "off adds no MPI traffic, and leaves raw logs [on]"}},
        {"TLOG_MAX_SIZE",
         {"--max-size", "SIZE", "A rank's limit, like 500M; a summary takes over near it"}},
        {"TLOG_LOCAL_DIR", {"--local-dir", "FOLDER", "Node-local storage for logs until the end"}},
        {"TLOG_KEEP_RAW", {"--keep-raw", "on|off", "Keep the raw logs beside the archive [off]"}},
    };
}

std::string environment(const char *variable)
{
    const char *value = std::getenv(variable);
    return value ? value : "";
}

// Beside the executable first, so that an installation can be moved.
fs::path find_library()
{
    std::error_code error;
    const fs::path prefix = fs::read_symlink("/proc/self/exe", error).parent_path().parent_path();
    const fs::path libdir = tlog_libdir;
    for (const fs::path &folder : {prefix / "lib", prefix / libdir.filename(), libdir})
        for (const char *name : {"libtlog.so.1", "libtlog.so"})
            if (fs::exists(folder / name, error))
                return folder / name;
    throw std::runtime_error(fmt::format(
        "found no libtlog.so in {} or {}; was tlog built without MPI, or not installed?",
        (prefix / "lib").string(), libdir.string()));
}

// The loader splits LD_PRELOAD at spaces, but not LD_LIBRARY_PATH.
std::string preload_name(const fs::path &library)
{
    const std::string folder = library.parent_path();
    if (folder.find_first_of(" :") == folder.npos)
        return library;
    if (folder.find_first_of(":;") != folder.npos)
        throw std::runtime_error(fmt::format(
            "the loader cannot preload from {}; move tlog to a path without ':' or ';'", folder));
    const std::string path = environment("LD_LIBRARY_PATH");
    setenv("LD_LIBRARY_PATH", (path.empty() ? folder : path + ":" + folder).c_str(), 1);
    return library.filename();
}

// A sanitizer's runtime must precede all.
void preload(const std::string &library)
{
    std::string before, after;
    const std::string list = environment("LD_PRELOAD");
    for (size_t begin = 0; begin < list.size();) {
        const size_t end = std::min(list.find_first_of(" :", begin), list.size());
        const std::string entry = list.substr(begin, end - begin);
        const std::string name = fs::path(entry).filename();
        if (name.starts_with("libasan.") || name.starts_with("libtsan.") ||
            name.starts_with("libclang_rt."))
            before += entry + ":";
        else if (!entry.empty() && entry != library)
            after += ":" + entry;
        begin = end + 1;
    }
    setenv("LD_PRELOAD", (before + library + after).c_str(), 1);
    // libtlog.so gives the same default, but a program may have defaults of its own.
    const std::string options = environment("ASAN_OPTIONS");
    if (options.find("verify_asan_link_order") == options.npos)
        setenv("ASAN_OPTIONS", ("verify_asan_link_order=0:" + options).c_str(), 1);
}

int run(const Arguments &arguments)
{
    for (const Setting &setting : settings()) {
        auto value = arguments.get(setting.option.name);
        if (!value)
            continue;
        // The program may change its directory before it starts MPI.
        std::error_code error;
        if (setting.option.value == "FOLDER")
            if (const fs::path absolute = fs::absolute(*value, error); !error)
                value = absolute;
        setenv(setting.variable, value->c_str(), 1);
    }
    preload(preload_name(find_library()));

    const char *program = arguments.program[0];
    if (const std::string why = why_untraceable(program); !why.empty() && tlog_is_first_rank())
        tell(fmt::format("{} itself will not be traced: {}", program, why));
    setenv(TLOG_RUN_VARIABLE, fmt::format("{} {}", getpid(), std::time(nullptr)).c_str(), 1);
    execvp(program, arguments.program);
    const int reason = errno;
    const bool is_here = reason == ENOENT && !std::strchr(program, '/') && !access(program, X_OK);
    tell(fmt::format("cannot run {}: {}{}", program, std::strerror(reason),
                     is_here ? fmt::format("; did you mean ./{}?", program) : ""));
    return reason == ENOENT ? 127 : 126; // as a shell does
}

} // namespace

Command run_command()
{
    Command command = {"run",
                       "Run one rank of a program, and trace it",
                       "PROGRAM",
                       "An MPI program as it is, and its arguments",
                       {},
                       "  mpiexec -n 4 tlog run ./app input.dat\n"
                       "  srun tlog run --dir my-trace --max-size 500M python3 app.py",
                       run,
                       true};
    for (const Setting &setting : settings())
        command.options.push_back(setting.option);
    return command;
}

} // namespace tlog::cli
