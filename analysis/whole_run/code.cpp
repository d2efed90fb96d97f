// The samples' profile of the whole run.
#include "analysis/whole_run/parts.h"

#include <map>

namespace tlog::whole_run
{
namespace
{

// Such as omp_get_wtime. Of the routines that a program calls by name, only those for locks wait.
bool is_openmp_routine_at_work(const std::string &name)
{
    return (name.starts_with("omp_") || name.starts_with("kmp_api_omp_")) &&
           name.find("_lock") == std::string::npos;
}

// A sample does not say whether its thread was idle, but an idle one is in OpenMP's runtime.
bool looks_idle(const Trace &trace, FrameId frame)
{
    bool is_in_runtime = false;
    for (; frame != none; frame = trace.frames[frame].caller) {
        const Routine &routine = trace.routines[trace.frames[frame].routine];
        const std::string &module = routine.module;
        if (module.starts_with("libgomp") || module.starts_with("libomp") ||
            module.starts_with("libiomp")) {
            if (is_openmp_routine_at_work(routine.name))
                return false;
            is_in_runtime = true;
        } else if (!module.starts_with("libc.") && !module.starts_with("libpthread") &&
                   module.find("vdso") == std::string::npos) {
            break;
        }
    }
    return is_in_runtime;
}

// As in a trace, the working threads' samples are scaled to the time that the clocks give.
std::vector<PathTime> paths_of(const Trace &trace, const RankSummary &summary)
{
    const Rank &rank = trace.ranks[summary.rank];
    struct Sum {
        PathTime path;
        double working_s = 0;
    };
    std::map<FrameId, Sum> by_frame;
    double sampled_s = 0;
    std::uint64_t samples = 0;
    for (ThreadId id = rank.first_thread; id < rank.first_thread + rank.thread_count; ++id) {
        const ThreadTotals &thread = trace.totals->threads[id];
        const bool idles = !thread.course.empty() && thread.course.back().idle > 0;
        const bool is_scaled = trace.threads[id].working;
        for (const SampledStack &stack : thread.stacks) {
            if (idles && looks_idle(trace, stack.frame))
                continue;
            auto &[path, working_s] =
                by_frame.try_emplace(stack.frame, Sum{{summary.rank, stack.frame}}).first->second;
            path.samples += stack.samples;
            (is_scaled ? working_s : path.self_s) += seconds(stack.time);
            sampled_s += is_scaled ? seconds(stack.time) : 0;
            samples += is_scaled ? stack.samples : 0;
        }
    }
    const double scale = sample_scale(trace, summary, sampled_s, samples);
    std::vector<PathTime> paths;
    paths.reserve(by_frame.size());
    for (const auto &[frame, sum] : by_frame)
        paths.emplace_back(sum.path).self_s += scale * sum.working_s;
    return paths;
}

} // namespace

void add_code(const Trace &trace, WholeRun &run)
{
    Column<PathTime> paths;
    for (const RankSummary &rank : run.figures.summary.ranks)
        for (const PathTime &path : paths_of(trace, rank))
            paths.push_back(path);
    Code &code = run.figures.code;
    code.map = std::make_shared<const CodeMap>(trace, paths.empty() ? CodeSource::nothing
                                                                    : CodeSource::samples);
    code.profile = profile_paths(*code.map, std::move(paths));
}

} // namespace tlog::whole_run
