#include "cli/mpi/job.h"

#include "analysis/base/parallel.h"
#include "analysis/base/store.h"
#include "cli/command.h"
#include "cli/mpi/transport.h"
#include "cli/terminal.h"
#include "loader/abis.h"

#include <fmt/core.h>

#include <dlfcn.h>
#include <filesystem>
#include <thread>

extern const char *tlog_libdir;

namespace tlog::cli
{
namespace
{

// Beside the executable first, so that an installation can be moved.
std::string module_folder()
{
    namespace fs = std::filesystem;
    std::error_code error;
    const fs::path prefix = fs::read_symlink("/proc/self/exe", error).parent_path().parent_path();
    const fs::path libdir = tlog_libdir;
    for (const fs::path &folder : {prefix / "lib", prefix / libdir.filename()})
        if (fs::exists(folder / "tlog-mpi", error))
            return folder / "tlog-mpi";
    return libdir / "tlog-mpi";
}

const tlog_transport &open_transport()
{
    const std::string folder = module_folder();
    const char *error = nullptr;
    void *module = tlog_open_with_mpi(folder.c_str(), TLOG_TRANSPORT_MODULE, &error);
    const void *transport = module ? dlsym(module, TLOG_TRANSPORT_SYMBOL) : nullptr;
    if (!transport)
        throw std::runtime_error(fmt::format("cannot use --mpi: {}", module ? dlerror() : error));
    return *static_cast<const tlog_transport *>(transport);
}

class MpiProcesses final : public Processes, public StoreKeeper
{
public:
    MpiProcesses()
    {
        int on_host = 1;
        mpi_.start(&rank_, &size_, &on_host);
        share_cores_with(on_host);
    }

    std::size_t index() const override { return rank_; }
    std::size_t count() const override { return size_; }

    // A message travels in pieces, of which the last is not a full one.
    void send(std::size_t to, Kind kind, std::string_view bytes) override
    {
        for (std::size_t at = 0; at <= bytes.size(); at += piece_bytes) {
            const std::string_view piece = bytes.substr(at, piece_bytes);
            if (!mpi_.send(static_cast<int>(to), static_cast<int>(kind), piece.data(),
                           static_cast<int>(piece.size())))
                throw std::bad_alloc();
            if (kind == Kind::addressed)
                wait_for_sends();
        }
    }

    std::string receive(std::size_t from, Kind kind) override
    {
        int source = from == anyone ? -1 : static_cast<int>(from);
        std::string bytes;
        for (int size = piece_bytes; size == piece_bytes;) {
            size = mpi_.probe(&source, static_cast<int>(kind));
            bytes.resize(bytes.size() + size);
            mpi_.receive(source, static_cast<int>(kind), bytes.data() + bytes.size() - size, size);
        }
        return bytes;
    }

    void wait_for_sends() override { mpi_.wait_for_sends(); }

    void finish()
    {
        barrier();
        stores.clear();
        mpi_.finish();
    }

    // Most failures, such as a wrong path, strike all processes. The later ones hold back, so that
    // the first has ended the job before they repeat its message.
    int fail(const std::string &message, int status)
    {
        using namespace std::chrono_literals;
        if (rank_ > 0)
            std::this_thread::sleep_for(1s + 3000ms * rank_ / size_);
        tell(rank_ > 0 ? fmt::format("process {}: {}", rank_, message) : message);
        // Launchers drop what they have not passed on when a job is aborted.
        std::this_thread::sleep_for(200ms);
        stores.clear(); // an abort runs no destructor
        mpi_.abort(status);
        return status;
    }

private:
    static constexpr int piece_bytes = 1 << 20;

    const tlog_transport &mpi_ = open_transport();
    int rank_ = 0;
    int size_ = 1;
};

} // namespace

int run_on_mpi(const std::function<int(const std::shared_ptr<Processes> &)> &command)
{
    const auto processes = std::make_shared<MpiProcesses>();
    try {
        const int status = command(processes);
        processes->finish();
        return status;
    } catch (const UsageError &error) {
        return processes->fail(error.what(), wrong_call);
    } catch (const std::bad_alloc &) {
        return processes->fail("there is not enough memory for this trace", no_result);
    } catch (const std::exception &error) {
        return processes->fail(error.what(), no_result);
    }
}

} // namespace tlog::cli
