// What `tlog bench overlap` measures, what it concludes, and its three forms.
#pragma once

#include "cli/bench/launcher.h"
#include "cli/bench/spread.h"

#include <array>
#include <cstdint>

namespace tlog::cli::bench
{

struct Workload {
    std::string operation;
    std::int64_t doubles = 0;

    bool operator==(const Workload &) const = default;
};

// One way to run a workload. The words are those of the options.
struct Variant {
    std::string progress; // none, polling, library or thread
    std::string cores;    // busy or spare
    std::string schedule; // static or dynamic

    bool operator==(const Variant &) const = default;
};

// The first five are the slowest rank's times. The last two are means over the ranks.
enum Figure : std::uint8_t { blocking, nonblocking, work, sequential, overlapped, pure, exposed };
constexpr std::array figure_names = {"blocking",   "nonblocking", "work",   "sequential",
                                     "overlapped", "pure",        "exposed"};

struct Case {
    Variant variant;
    int threads = 0; // that compute, in each rank
    std::array<Spread, figure_names.size()> times = {};

    double osu_overlap() const; // from 0 to 1
};

// The cases that differ only in their variant, and so can be compared.
struct Comparison {
    Workload workload;
    Job job;
    bool oversubscribed = false;
    bool sleeps = false;
    std::vector<Case> cases = {};
};

struct Skip {
    int ranks_per_node = 0;
    std::optional<Workload> workload; // these two are unset if the whole job was skipped
    std::optional<Variant> variant;
    std::string reason;
};

struct OverlapSettings {
    std::vector<Workload> workloads;
    std::vector<Variant> variants;
    std::vector<int> ranks_per_node;
    int repetitions = 0;
    int matrix_order = 0;
    double sleep_s = 0; // stands in for the product unless it is 0
    int threads = 0;    // 0 for all of a rank's cores
    bool oversubscribe = false;
    std::string trace_folder;
};

struct OverlapResult {
    OverlapSettings settings;
    std::vector<Comparison> comparisons;
    std::vector<Skip> skips;
};

OverlapResult sweep(const Launcher &launcher, const OverlapSettings &settings);

struct Verdict {
    const char *kind;     // "pays", "hurts" or "no_clear_difference"; "unknown" if oversubscribed
    const Case *baseline; // with the fastest blocking step
    const Case *best;     // with the fastest overlapped one
    std::string text;
};

Verdict judge(const Comparison &comparison);
// "-12 %" or "+3 %" against the baseline's blocking step; "same" unless that is clear.
std::string change(const Case &overlapping, const Case &baseline);

std::string describe(const Comparison &comparison);
std::string describe(const Variant &variant);
std::string describe_work(const OverlapSettings &settings);
std::vector<std::string> describe(const std::vector<Skip> &skips); // a sentence for each reason

void print_overlap(const OverlapResult &result);
std::string overlap_json(const OverlapResult &result);
std::string overlap_chart(const OverlapResult &result);

} // namespace tlog::cli::bench
