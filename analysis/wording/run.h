// What a run was, in words: its name, its facts, and what differs between runs. All of it is the
// user's text, and needs escaping.
#pragma once

#include "analysis/model/trace.h"

#include <span>
#include <string_view>

namespace tlog::wording
{

// "lmp -in in.melt", or "-n 2 ./ocean : -n 6 ./air" as for mpiexec. Empty if it is unknown.
std::string command_line(const RunInfo &run);
std::string start_time(const RunInfo &run); // "2026-03-01T14:05:09Z", or empty

// For a title, in at most 60 characters: the label, else the command without folders, else the
// program, else `path`.
std::string short_name(const RunInfo &run, std::string_view path);
std::string short_name(const Trace &trace);

struct RunFact {
    std::string key;   // stable, for JSON: "command", "mpi_library", or a variable's name
    std::string title; // "Command", "MPI", or a variable's name
    std::string value;
    bool is_setting = false; // an environment variable
};

// All that is known, in the order for a table.
std::vector<RunFact> run_facts(const RunInfo &run);

struct RunDifference {
    std::string key; // as in RunFact
    std::string title;
    // One for each run; none where it is unknown, and "not set" for an absent variable.
    std::vector<std::optional<std::string>> values;
};

// The facts in which two runs that both know them differ. The start time is left out.
std::vector<RunDifference> run_differences(std::span<const RunInfo *const> runs);

} // namespace tlog::wording
