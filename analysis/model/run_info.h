// What a run was. It refers to nothing else, so it may outlive its trace. What a trace does not
// tell is empty. analysis/wording/run.h puts it in words.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace tlog
{

// Consecutive ranks that were started alike.
struct RunCommand {
    std::string line; // quoted as for a shell; secrets are masked
    std::uint32_t first_rank = 0;
    std::uint32_t ranks = 0;
};

struct RunInfo {
    std::string program; // the file name of rank 0's executable
    std::string label;   // the user's name for the run
    // By rank. An MPMD job has several, and ranks after the last of them ran yet other commands.
    std::vector<RunCommand> commands;
    std::string directory;               // rank 0's working directory
    std::optional<std::int64_t> started; // in seconds since 1970, UTC

    std::uint32_t ranks = 0;
    std::uint32_t threads = 0;      // the most working threads that a rank has
    std::vector<std::string> hosts; // each once, in the order of their lowest ranks
    std::string processor;          // the model of rank 0's
    std::string binding;            // a phrase, such as "1 core for each rank"
    std::string mpi_library;
    // Rank 0's environment variables that tune MPI, OpenMP or the tracer.
    std::optional<std::map<std::string, std::string>> settings;
};

} // namespace tlog
