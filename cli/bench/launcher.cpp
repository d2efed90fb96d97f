#include "cli/bench/launcher.h"

#include "cli/bench/options.h"
#include "cli/terminal.h"
#include "probes/protocol.h"

#include <fmt/core.h>

#include <climits>
#include <cstring>
#include <fcntl.h>
#include <filesystem>
#include <spawn.h>
#include <sstream>
#include <sys/wait.h>
#include <unistd.h>
#include <wordexp.h>

// As configured.
extern const char *tlog_probedir;
extern const char *tlog_mpiexec;

namespace tlog::cli::bench
{
namespace
{

using Words = std::vector<std::string>;

std::string own_path()
{
    std::string path(PATH_MAX, '\0');
    path.resize(std::max<ssize_t>(0, readlink("/proc/self/exe", path.data(), path.size())));
    return path;
}

// Beside the executable first, so that an installation can be moved.
std::string find_probe(const std::string &name)
{
    std::string prefix = own_path();
    for (int level = 0; level < 2; level++)
        prefix.resize(std::min(prefix.rfind('/'), prefix.size()));
    const std::string nearby = prefix + "/libexec/tlog-mpi";
    for (const std::string &folder : {nearby, std::string(tlog_probedir)})
        if (std::string path = fmt::format("{}/probe-{}", folder, name);
            access(path.c_str(), X_OK) == 0)
            return path;
    throw std::runtime_error(fmt::format(
        "found no probe-{} in {} or {}; was tlog built without MPI or OpenMP, or not installed?",
        name, nearby, tlog_probedir));
}

// Slurm's own variables are no sign of a rank: a batch script has them too.
std::optional<int> launched_rank()
{
    for (const char *name : {"PMI_RANK", "PMI_ID", "PMIX_RANK", "OMPI_COMM_WORLD_RANK"})
        if (const char *value = std::getenv(name))
            return static_cast<int>(std::strtol(value, nullptr, 10));
    return std::nullopt;
}

// An MPI that the user has put on the path comes before the configured one, and the system's last.
std::string find_mpiexec()
{
    if (const char *chosen = std::getenv("MPIEXEC"); chosen && *chosen)
        return chosen;
    const char *path = std::getenv("PATH");
    std::istringstream folders(path ? path : "");
    for (std::string folder; std::getline(folders, folder, ':') && folder != "/usr/bin";)
        if (folder != "/bin" && access((folder + "/mpiexec").c_str(), X_OK) == 0)
            return folder + "/mpiexec";
    return access(tlog_mpiexec, X_OK) == 0 ? tlog_mpiexec : "mpiexec";
}

Words default_launcher(const std::string &mpiexec, bool is_open_mpi, int nodes)
{
    Words words = {mpiexec, "-n", "{ranks}"};
    // The probe counts the cores itself, and its threads need more than the one of a bound rank.
    if (is_open_mpi)
        words.insert(words.end(),
                     {"--map-by", "ppr:{per_node}:node:oversubscribe", "--bind-to", "none"});
    else if (nodes > 1)
        words.insert(words.end(), {"-ppn", "{per_node}"});
    return words;
}

std::string filled(std::string text, int nodes, int per_node)
{
    const std::pair<std::string_view, int> fields[] = {
        {"{ranks}", nodes * per_node}, {"{nodes}", nodes}, {"{per_node}", per_node}};
    for (const auto &[name, value] : fields)
        for (std::size_t at = 0; (at = text.find(name, at)) != std::string::npos;)
            text.replace(at, name.size(), std::to_string(value));
    return text;
}

// Quotes work as in a shell, but nothing is run.
Words split(const std::string &command)
{
    wordexp_t parts = {};
    if (wordexp(command.c_str(), &parts, WRDE_NOCMD) != 0 || parts.we_wordc == 0)
        throw UsageError(fmt::format(
            "--launcher takes one command, such as 'srun -n {{ranks}}', not '{}'", command));
    Words words(parts.we_wordv, parts.we_wordv + parts.we_wordc);
    wordfree(&parts);
    return words;
}

// Returns the status of waitpid(). The command's errors go straight to the user.
int capture(Words command, std::string &output)
{
    std::vector<char *> argv;
    for (std::string &word : command)
        argv.push_back(word.data());
    argv.push_back(nullptr);
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        throw std::runtime_error(fmt::format("cannot make a pipe: {}", std::strerror(errno)));
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    // A launcher would swallow the input of the script that calls tlog.
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    pid_t child = 0;
    const int error = posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    char buffer[4096];
    for (ssize_t count = 0; (count = read(ends[0], buffer, sizeof buffer)) > 0;)
        output.append(buffer, count);
    close(ends[0]);
    if (error != 0)
        throw std::runtime_error(
            fmt::format("cannot run {}: {}; --launcher names the command that starts MPI jobs",
                        command[0], std::strerror(error)));
    int status = 0;
    waitpid(child, &status, 0);
    return status;
}

// Returns whether the probe reached its end.
bool parse(const std::string &output, ProbeResult &result)
{
    std::istringstream lines(output);
    Job &job = result.job;
    int jobs = 0;
    bool ended = false;
    for (std::string text; std::getline(lines, text);) {
        const std::size_t tag = text.find(PROBE_TAG); // a launcher may label the lines
        if (tag == std::string::npos) {
            if (!text.empty())
                tell(text);
            continue;
        }
        std::istringstream words(text.substr(tag + std::strlen(PROBE_TAG)));
        ProbeLine line;
        std::getline(words >> line.key >> std::ws, line.text);
        if (line.key == "job") {
            std::istringstream(line.text) >> job.ranks >> job.nodes >> job.ranks_per_node >>
                job.node_cores >> job.rank_cores;
            jobs++;
        } else if (line.key == "library") {
            std::istringstream parts(line.text);
            job.mpi_library.clear();
            for (std::string part; parts >> part;)
                job.mpi_library += (job.mpi_library.empty() ? "" : " ") + part;
        } else if (line.key == "refuse") {
            result.obstacle = line.text;
        } else if (line.key == "end") {
            ended = true;
        } else {
            result.lines.push_back(line);
        }
    }
    if (jobs > 1)
        result.obstacle =
            "each rank started as a job of its own: the launcher is of another MPI than the "
            "probe found; set TLOG_MPI_PATH to the folder of its library";
    return ended;
}

} // namespace

double ProbeLine::number() const
{
    return std::strtod(text.c_str(), nullptr);
}

Launcher::Launcher(const Arguments &arguments)
    : nodes_(static_cast<int>(count_option(arguments, "--nodes", 1, 1, 100'000)))
{
    if (const auto command = arguments.get("--launcher")) {
        custom_ = *command;
        split(filled(custom_, 1, 1));
    } else {
        rank_ = launched_rank();
    }
    if (custom_.empty() && !is_in_job()) {
        mpiexec_ = find_mpiexec();
        std::string version;
        capture({mpiexec_, "--version"}, version);
        is_open_mpi_ = version.find("open-mpi.org") != version.npos ||
                       version.find("Open MPI") != version.npos;
    }
    if (is_in_job() && (arguments.has("--nodes") || arguments.has("--ranks-per-node")))
        throw UsageError(
            "this job's ranks are already set; to choose them, start tlog without mpiexec");
    if (fixes_ranks() && arguments.has("--ranks-per-node"))
        throw UsageError("--ranks-per-node needs {ranks} or {per_node} in --launcher");
}

bool Launcher::fixes_ranks() const
{
    return is_in_job() || (!custom_.empty() && filled(custom_, 1, 1) == filled(custom_, 1, 2));
}

Words Launcher::command_for(const Launch &launch) const
{
    Words words;
    if (!custom_.empty())
        words = split(filled(custom_, nodes_, launch.ranks_per_node));
    else if (!is_in_job())
        for (const std::string &word : default_launcher(mpiexec_, is_open_mpi_, nodes_))
            words.push_back(filled(word, nodes_, launch.ranks_per_node));
    // Launchers differ in how they pass variables on, and env works under all.
    words.emplace_back("env");
    // The probe is linked to no MPI, and is to take the launcher's.
    if (const auto prefix = std::filesystem::path(mpiexec_).parent_path().parent_path();
        !prefix.empty() && !std::getenv("TLOG_MPI_PATH"))
        words.push_back(fmt::format("TLOG_MPI_PATH={0}/lib:{0}/lib64", prefix.string()));
    if (launch.progress_thread && !is_in_job())
        for (const char *name : {PROBE_PROGRESS_VARIABLES})
            words.push_back(fmt::format("{}={:d}", name, *launch.progress_thread));
    // An idle thread that spins would take the core which a sleep is to leave free.
    if (launch.sleeps)
        words.emplace_back("OMP_WAIT_POLICY=passive");
    if (!launch.trace_folder.empty())
        words.insert(words.end(), {own_path(), "run", "--dir", launch.trace_folder});
    words.push_back(find_probe(launch.probe));
    words.insert(words.end(), launch.arguments.begin(), launch.arguments.end());
    return words;
}

ProbeResult Launcher::run(const Launch &launch) const
{
    const Words command = command_for(launch);
    std::string output;
    const int status = capture(command, output);
    ProbeResult result;
    const bool ended = parse(output, result);
    if (status != 0)
        result.obstacle =
            fmt::format("the job failed with {} {}", WIFSIGNALED(status) ? "signal" : "exit status",
                        WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
    else if (!ended && !is_silent())
        result.obstacle = fmt::format("{} did not run the probe to its end", command[0]);
    else if (result.obstacle.empty() && result.job.nodes < nodes_ && !is_silent())
        result.obstacle =
            fmt::format("the launcher gave {} of the {} nodes; name them in --launcher",
                        result.job.nodes, nodes_);
    return result;
}

} // namespace tlog::cli::bench
