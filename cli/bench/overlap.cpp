// tlog bench overlap: will overlapping pay on this machine?
#include "cli/bench/overlap.h"

#include "analysis/load.h"
#include "analysis/network/costliest.h"
#include "analysis/wording/wording.h"
#include "cli/bench/files.h"
#include "cli/bench/options.h"
#include "cli/terminal.h"
#include "probes/protocol.h"

#include <fmt/core.h>

#include <algorithm>
#include <climits>

namespace tlog::cli::bench
{
namespace
{

constexpr std::size_t most_from_trace = 3;
constexpr double least_share_of_trace = 0.05;

// Takes "MPI_Ialltoall" and "all-to-all" too.
std::string operation_named(const std::string &word)
{
    const auto bare = [](std::string name) {
        std::erase_if(name, [](char letter) { return letter == '-' || letter == '_'; });
        return name;
    };
    const std::vector<std::string> names = {PROBE_OPERATIONS(PROBE_NAME)};
    const std::string wanted = word == "broadcast" ? "bcast" : bare(word);
    for (const std::string &name : names)
        for (const char *prefix : {"", "i", "mpi", "mpii"})
            if (wanted == prefix + bare(name))
                return name;
    require_one_of("--collective", word, names);
    return word;
}

void add_workload(std::vector<Workload> &workloads, const std::string &operation,
                  std::int64_t doubles)
{
    const Workload workload = {operation, operation == "barrier" ? 0 : doubles};
    if (std::find(workloads.begin(), workloads.end(), workload) == workloads.end())
        workloads.push_back(workload);
}

std::vector<Workload> workloads_of_trace(const std::string &path, bool is_silent)
{
    const Trace trace = load_trace(path);
    const std::vector<CostlyOperation> operations = costliest_operations(trace);
    if (operations.empty() && trace.ranks.size() == 1)
        throw std::runtime_error(path + " has one rank; trace the program on two or more");
    if (operations.empty())
        throw std::runtime_error(path + " has no message, and no collective of a known size");
    std::vector<std::string> notes;
    if (trace.format != Format::tlog && !trace.collectives.empty())
        notes.emplace_back(
            "only messages are taken: other tools count a collective's bytes differently");
    double total_s = 0;
    for (const CostlyOperation &operation : operations)
        total_s += operation.transfer_s;
    std::vector<Workload> workloads;
    for (const CostlyOperation &operation : operations) {
        if (workloads.size() == most_from_trace ||
            (!workloads.empty() && operation.transfer_s < least_share_of_trace * total_s))
            break;
        const std::uint64_t doubles = (operation.bytes + sizeof(double) - 1) / sizeof(double);
        add_workload(workloads, operation.name,
                     std::clamp<std::int64_t>(static_cast<std::int64_t>(doubles), 1, INT_MAX));
        notes.push_back(
            fmt::format("from the trace of {}: {} of {}, {} of its transfer time",
                        wording::counted(trace.ranks.size(), "rank"), operation.name,
                        wording::size(static_cast<double>(operation.bytes)),
                        wording::percent(total_s > 0 ? operation.transfer_s / total_s : 0)));
    }
    if (!is_silent) {
        warn(trace.warnings);
        std::for_each(notes.begin(), notes.end(), tell);
    }
    return workloads;
}

std::vector<Workload> workloads_of(const Arguments &arguments, bool is_silent)
{
    if (const auto path = arguments.get("--from")) {
        if (arguments.has("--collective") || arguments.has("--size"))
            throw UsageError(
                "--from chooses the operations and sizes; leave out --collective and --size");
        return workloads_of_trace(*path, is_silent);
    }
    std::vector<Workload> workloads;
    for (const std::string &word : list_option(arguments, "--collective", "alltoall,allreduce"))
        for (const std::string &size : list_option(arguments, "--size", "128K"))
            add_workload(workloads, operation_named(word), parse_count("--size", size, 1, INT_MAX));
    return workloads;
}

std::vector<std::string> choices(const Arguments &arguments, const std::string &option,
                                 const std::vector<std::string> &all)
{
    if (!arguments.has(option))
        return all;
    std::vector<std::string> words = list_option(arguments, option, "");
    for (const std::string &word : words)
        require_one_of(option, word, all);
    return words;
}

std::vector<Variant> variants_of(const Arguments &arguments)
{
    std::vector<std::string> cores = choices(arguments, "--cores", {"busy", "spare"});
    std::vector<std::string> schedules = choices(arguments, "--schedule", {"static", "dynamic"});
    if (arguments.has("--sleep")) {
        for (const char *option : {"--work", "--threads", "--cores", "--schedule"})
            if (arguments.has(option))
                throw UsageError(
                    fmt::format("--sleep replaces the computing, so {} does not apply", option));
        cores = {"spare"};
        schedules = {"static"};
    }
    std::vector<Variant> variants;
    for (const std::string &progress :
         choices(arguments, "--progress", {"none", "polling", "library", "thread"}))
        for (const std::string &use : cores)
            for (const std::string &schedule : schedules)
                variants.push_back({progress, use, schedule});
    return variants;
}

OverlapSettings settings_of(const Arguments &arguments, const Launcher &launcher)
{
    OverlapSettings settings;
    settings.variants = variants_of(arguments);
    for (const std::string &word : list_option(arguments, "--ranks-per-node", "1,2,4"))
        settings.ranks_per_node.push_back(
            static_cast<int>(parse_count("--ranks-per-node", word, 1, 4096)));
    settings.repetitions = repetitions_option(arguments);
    settings.matrix_order = static_cast<int>(count_option(arguments, "--work", 256, 1, 100'000));
    settings.sleep_s = 1e-3 * static_cast<double>(count_option(arguments, "--sleep", 0, 1, 10'000));
    settings.threads = static_cast<int>(count_option(arguments, "--threads", 0, 1, 1024));
    settings.oversubscribe = arguments.has("--oversubscribe");
    settings.trace_folder = arguments.get("--trace").value_or("");
    settings.workloads = workloads_of(arguments, launcher.is_silent());
    return settings;
}

int run(const Arguments &arguments)
{
    const Launcher launcher(arguments);
    const OverlapSettings settings = settings_of(arguments, launcher);
    if (launcher.is_silent()) {
        sweep(launcher, settings);
        return has_result;
    }
    const Files files(arguments, "tlog-overlap");
    const OverlapResult result = sweep(launcher, settings);
    if (result.comparisons.empty()) {
        for (const std::string &sentence : describe(result.skips))
            tell("skipped " + sentence);
        throw std::runtime_error("nothing was measured");
    }
    if (!files.prints_json())
        print_overlap(result);
    files.write(overlap_json(result), overlap_chart(result));
    return has_result;
}

} // namespace

Command overlap_command()
{
    return {
        "overlap",
        "Time a collective against computing, blocking and overlapped",
        "",
        "",
        with_bench_options(
            {{"--collective", "LIST", "Any of MPI's, or exchange [alltoall,allreduce]"},
             {"--size", "LIST", "M: doubles in one rank's block [128K]"},
             {"--from", "TRACE", "Take operations and sizes from a traced program"},
             {"--work", "N", "Each rank computes its rows of an N x N product [256]"},
             {"--sleep", "MILLISECONDS", "Sleep in place of computing, as if cores were spare"},
             {"--progress", "LIST", "[none,polling,library,thread]"},
             {"--cores", "LIST", "All computing, or one left over [busy,spare]"},
             {"--schedule", "LIST", "[static,dynamic]"},
             {"--threads", "COUNT", "Cores that each rank uses [its share of the node]"},
             {"--ranks-per-node", "LIST", "[1,2,4]"},
             {"--trace", "FOLDER", "Trace each job into a folder under this one"}}),
        "  tlog bench overlap --collective allreduce --size 1K,1M --work 512\n"
        "  tlog bench overlap --from my-trace --nodes 8\n"
        "  tlog bench overlap --nodes 8 --launcher 'srun -N {nodes} -n {ranks} --cpu-bind none'",
        run};
}

} // namespace tlog::cli::bench
