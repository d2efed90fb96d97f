#include "analysis/base/temporary_folder.h"

#include "analysis/base/progress.h"

#include <fmt/core.h>

#include <fcntl.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <climits>
#include <cstdlib>
#include <ctime>
#include <filesystem>

namespace tlog
{
namespace
{

namespace fs = std::filesystem;

constexpr std::string_view random_part = "XXXXXX";

// The lock of a folder holds only on one host, so each host clears up its own.
std::string name_prefix()
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, HOST_NAME_MAX);
    return fmt::format("tlog-temporary-{}-", static_cast<const char *>(host));
}

// A descriptor that holds the lock, or -1.
int lock_folder(const std::string &path)
{
    const int lock =
        open((path + "/.lock").c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (lock < 0 || flock(lock, LOCK_EX | LOCK_NB) == 0)
        return lock;
    close(lock);
    return -1;
}

// Those whose watcher was killed too, as at the end of a batch job.
void remove_abandoned(const std::string &parent, const std::string &prefix)
{
    constexpr std::time_t time_to_lock = 60;
    std::error_code error;
    for (fs::directory_iterator entry(parent, error); !error && entry != fs::directory_iterator();
         entry.increment(error)) {
        const std::string name = entry->path().filename();
        struct stat status = {};
        if (!name.starts_with(prefix) || name.size() != prefix.size() + random_part.size() ||
            lstat(entry->path().c_str(), &status) != 0 || !S_ISDIR(status.st_mode) ||
            status.st_uid != geteuid() || status.st_mtime > std::time(nullptr) - time_to_lock)
            continue;
        if (const int lock = lock_folder(entry->path()); lock >= 0) {
            std::error_code ignored;
            fs::remove_all(entry->path(), ignored);
            close(lock);
        }
    }
}

} // namespace

TemporaryFolder::TemporaryFolder(std::string parent)
{
    const bool is_named = !parent.empty();
    if (!is_named) {
        const char *setting = std::getenv("TMPDIR");
        parent = setting && *setting ? setting : "/tmp";
    }
    const std::string prefix = name_prefix();
    remove_abandoned(parent, prefix);
    path_ = fs::absolute(fmt::format("{}/{}{}", parent, prefix, random_part));
    if (!mkdtemp(path_.data()))
        throw TraceError(fmt::format("cannot make a temporary folder in {}: {}{}", parent,
                                     std::generic_category().message(errno),
                                     is_named ? "" : "; set TMPDIR to another place"));
    start_watcher();
    lock_ = lock_folder(path_);
}

// No handler runs after SIGKILL, so another process waits for our end. It has a session of its
// own, which keeps the signals of the terminal and of `timeout` from it.
void TemporaryFolder::start_watcher()
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return;
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, ends[0], STDIN_FILENO);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
    posix_spawnattr_t options;
    posix_spawnattr_init(&options);
    posix_spawnattr_setflags(&options, POSIX_SPAWN_SETSID);
    const char *const words[] = {"sh", "-c",
                                 R"(trap "" HUP INT TERM; read _; command -p rm -rf "$0")",
                                 path_.c_str(), nullptr};
    char *const no_environment[] = {nullptr};
    if (posix_spawn(&watcher_, "/bin/sh", &files, &options, const_cast<char *const *>(words),
                    no_environment) != 0)
        watcher_ = 0;
    posix_spawnattr_destroy(&options);
    posix_spawn_file_actions_destroy(&files);
    close(ends[0]);
    pipe_ = ends[1];
}

TemporaryFolder::~TemporaryFolder()
{
    std::error_code ignored;
    close(lock_); // NFS would keep the file while it is open
    fs::remove_all(path_, ignored);
    close(pipe_);
    if (watcher_ > 0)
        waitpid(watcher_, nullptr, 0);
}

} // namespace tlog
