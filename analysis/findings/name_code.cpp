// Tells findings about uneven computing which function to change, or why that cannot be told.
#include "analysis/code/words.h"
#include "analysis/findings/detectors.h"
#include "analysis/names/own_code.h"
#include "analysis/wording/wording.h"

#include <fmt/core.h>

#include <algorithm>

namespace tlog
{
namespace
{

using namespace wording;

// Parts of a finding's cost:
constexpr double leading_part = 0.25; // a function with less does not head the finding
constexpr double notable_part = 0.1;
constexpr double whole_part = 0.9;
constexpr std::size_t most_others = 3;

// What one function causes of a finding's cost.
struct Culprit {
    RoutineId routine = none;
    double wait_s = 0;
    double finished_early_s = 0;
    double excess_s = 0; // summed over the late ranks
    double vague_s = 0;
    std::map<FrameId, double> by_frame;

    double cost_s() const { return wait_s + finished_early_s; }
    FrameId frame() const
    {
        return std::ranges::max_element(by_frame, {}, [](auto &part) { return part.second; })
            ->first;
    }
};

// A function's whole time on the mean late rank, and on the mean other one.
struct Totals {
    double late_s;
    double others_s;
    bool has_many_others;
};

bool covers(const Finding &finding, const CausedByCode &part)
{
    return std::ranges::binary_search(finding.late_ranks, part.rank) &&
           (!part.of_all_ranks || finding.late_ranks.size() > 1) &&
           (finding.stretches.empty() ||
            std::ranges::find(finding.stretches, part.before) != finding.stretches.end());
}

// The costliest first.
std::vector<Culprit> culprits_of(const Code &code, const Finding &finding)
{
    std::map<RoutineId, Culprit> by_routine;
    for (const CodeCauses *causes : {&code.waiting, &code.finished_early}) {
        for (const CausedByCode &part : causes->paths) {
            if (!covers(finding, part))
                continue;
            const RoutineId routine = code.map->frames()[part.to_change].routine;
            Culprit &culprit = by_routine[routine];
            culprit.routine = routine;
            (causes == &code.waiting ? culprit.wait_s : culprit.finished_early_s) += part.cost_s;
            culprit.excess_s += part.excess_s;
            culprit.vague_s += part.is_vague ? part.cost_s : 0;
            culprit.by_frame[part.to_change] += part.cost_s;
        }
    }
    std::vector<Culprit> culprits;
    culprits.reserve(by_routine.size());
    for (auto &[routine, culprit] : by_routine)
        culprits.push_back(std::move(culprit));
    std::ranges::stable_sort(culprits, std::greater(), &Culprit::cost_s);
    return culprits;
}

class Namer
{
public:
    Namer(const Inquiry &inquiry, Finding &finding)
        : trace_(inquiry.trace), inquiry_(inquiry), code_(inquiry.figures.code), map_(*code_.map),
          finding_(finding)
    {
    }

    void run()
    {
        std::vector<Culprit> culprits = culprits_of(code_, finding_);
        double named_s = 0;
        for (const Culprit &culprit : culprits)
            named_s += culprit.cost_s();
        std::erase_if(culprits, [&](const Culprit &culprit) {
            return culprit.cost_s() < notable_part * finding_.cost_s;
        });
        if (!culprits.empty() && (culprits[0].cost_s() >= leading_part * finding_.cost_s ||
                                  2 * named_s >= finding_.cost_s)) {
            lead_with(culprits[0]);
            add_others(std::span(culprits).subspan(1), "Next");
        } else {
            add_others(culprits, "Of that");
        }
        if (2 * named_s < finding_.cost_s)
            explain_the_rest();
        finding_.evidence.insert(finding_.evidence.begin(), evidence_.begin(), evidence_.end());
    }

private:
    bool is_alone() const { return finding_.late_ranks.size() == 1; }
    std::string who() const { return capitalized(ranks(finding_.late_ranks)); }

    std::string name(FrameId id) const
    {
        const Frame &frame = map_.frames()[id];
        return wording::code(trace_, map_.routines()[frame.routine], frame.site);
    }

    void lead_with(const Culprit &culprit)
    {
        const Frame &frame = map_.frames()[culprit.frame()];
        finding_.routine = culprit.routine;
        finding_.code = map_.routines()[culprit.routine].name;
        finding_.code_site = frame.site == none ? "" : trace_.sites[frame.site].label;
        const std::optional<Totals> totals = totals_of(culprit.routine);
        if (finding_.kind == FindingKind::slow_rank)
            finding_.text = slow_rank_text(culprit, totals);
        else
            finding_.text +=
                fmt::format(" The extra computing is {}in {}.",
                            is_whole(culprit) ? "" : "above all ", name(culprit.frame()));
        add_own_caller(culprit.frame());
        if (2 * culprit.vague_s > culprit.cost_s())
            evidence_.emplace_back(
                "The time is in the functions that it calls. None of them stands "
                "clear of the sampling error; a longer run would tell more.");
        if (finding_.kind == FindingKind::slow_rank && totals)
            add_totals(culprit.routine, *totals);
    }

    bool is_whole(const Culprit &culprit) const
    {
        return culprit.cost_s() >= whole_part * finding_.cost_s;
    }

    std::string slow_rank_text(const Culprit &culprit, const std::optional<Totals> &totals) const
    {
        double excess_s = culprit.excess_s / static_cast<double>(finding_.late_ranks.size());
        if (totals && totals->late_s > 0)
            excess_s = std::min(excess_s, totals->late_s);
        // The finding leaves out waits that are within the clocks' error.
        const double scale = std::min(1.0, finding_.cost_s / culprit.cost_s());
        const bool waits = culprit.wait_s >= notable_part * culprit.cost_s();
        const bool ends = culprit.finished_early_s >= notable_part * culprit.cost_s();
        std::string effect;
        if (waits)
            effect = fmt::format("causes {} of waiting", duration(scale * culprit.wait_s));
        if (ends)
            effect += fmt::format("{}leaves the others finished {} early", waits ? " and " : "",
                                  duration(scale * culprit.finished_early_s));
        std::string text = fmt::format("{} {} {}{} more in {}, which {}.", who(),
                                       is_alone() ? "spends" : "each spend",
                                       is_whole(culprit) || map_.is_exact() ? "" : "about ",
                                       duration(excess_s), name(culprit.frame()), effect);
        if (finding_.place != none)
            text += fmt::format(" {} late for {}.", is_alone() ? "It is" : "They are",
                                call(trace_, finding_.place));
        return text;
    }

    // A library's function means little without the user's line that leads to it.
    void add_own_caller(FrameId innermost)
    {
        const FrameId id = map_.is_exact() ? innermost : own_frame(trace_, innermost);
        if (id != none && id != innermost)
            evidence_.push_back(fmt::format("Your code reaches it from {}.", name(id)));
    }

    // Empty unless both late and other ranks are selected.
    std::optional<Totals> totals_of(RoutineId routine) const
    {
        const std::vector<double> total_s = total_by_rank(trace_, map_, code_.profile, routine);
        double late_s = 0, others_s = 0, late = 0, others = 0;
        for (const RankSummary &rank : inquiry_.figures.summary.ranks) {
            if (!map_.is_exact() && !trace_.ranks[rank.rank].why_no_samples.empty())
                continue;
            const bool is_late = std::ranges::binary_search(finding_.late_ranks, rank.rank);
            (is_late ? late_s : others_s) += total_s[rank.rank];
            ++(is_late ? late : others);
        }
        if (late == 0 || others == 0)
            return std::nullopt;
        return Totals{late_s / late, others_s / others, others > 1};
    }

    void add_totals(RoutineId routine, const Totals &totals)
    {
        const CodeRow &row = *std::ranges::find(code_.profile.routines, routine, &CodeRow::routine);
        const char *others = !totals.has_many_others ? "the other rank"
                             : totals.others_s > 0   ? "the mean other rank"
                                                     : "the other ranks";
        evidence_.push_back(fmt::format(
            "In all, `{}` takes {} on {}{} and {} on {}{}.", map_.routines()[routine].label,
            duration(totals.late_s), is_alone() ? "" : "each of ", ranks(finding_.late_ranks),
            totals.others_s > 0 ? duration(totals.others_s) : "no time", others,
            map_.is_exact() ? "" : ", by " + counted(row.samples, "sample")));
    }

    void add_others(std::span<const Culprit> culprits, const char *lead)
    {
        std::string list;
        for (const Culprit &culprit : culprits.first(std::min(culprits.size(), most_others)))
            list += fmt::format("{}{} causes {}", list.empty() ? "" : "; ", name(culprit.frame()),
                                duration(std::min(culprit.cost_s(), finding_.cost_s)));
        if (!list.empty())
            evidence_.push_back(fmt::format("{}, {}.", lead, list));
    }

    // A thread that sleeps for long leaves one sample of no weight.
    std::string where_it_slept() const
    {
        if (finding_.worst_thread == none)
            return "";
        const std::vector<Sample> &samples = trace_.threads[finding_.worst_thread].samples;
        for (auto sample =
                 std::ranges::lower_bound(samples, finding_.worst.begin, {}, &Sample::time);
             sample != samples.end() && sample->time < finding_.worst.end; ++sample) {
            if (const FrameId id = own_frame(trace_, sample->frame);
                sample->weight == 0 && id != none)
                return ", in the worst instance in " +
                       wording::code(trace_, trace_.routines[trace_.frames[id].routine],
                                     trace_.frames[id].site);
        }
        return "";
    }

    void explain_the_rest()
    {
        double blocked_s = 0, unclear_s = 0;
        for (const CodeCauses *causes : {&code_.waiting, &code_.finished_early}) {
            for (const RankId rank : finding_.late_ranks) {
                blocked_s += causes->otherwise[rank].blocked_s;
                unclear_s += causes->otherwise[rank].unclear_s;
            }
        }
        const auto lacks_samples = [&](RankId rank) {
            return !trace_.ranks[rank].why_no_samples.empty();
        };
        if (blocked_s > unclear_s && 2 * blocked_s >= finding_.cost_s)
            evidence_.push_back(fmt::format(
                "Most of the extra time is not spent running, but asleep or waiting for files{}.",
                where_it_slept()));
        else if (map_.is_exact())
            evidence_.emplace_back("Most of the extra time lies outside all regions.");
        else if (std::ranges::all_of(finding_.late_ranks, lacks_samples))
            evidence_.emplace_back("Without samples, the function cannot be named.");
        else if (trace_.format == Format::tlog && finding_.code.empty())
            evidence_.emplace_back("There are too few samples to name the function: none stands "
                                   "clear of the sampling error. A longer run would tell.");
    }

    const Trace &trace_;
    const Inquiry &inquiry_;
    const Code &code_;
    const CodeMap &map_;
    Finding &finding_;
    std::vector<std::string> evidence_; // goes before the detector's
};

} // namespace

void name_code_of_findings(const Inquiry &inquiry, Findings &findings)
{
    for (Finding &finding : findings) {
        if (finding.late_ranks.empty() && finding.kind == FindingKind::slow_rank)
            finding.late_ranks = {finding.rank};
        if (!finding.late_ranks.empty())
            Namer(inquiry, finding).run();
    }
}

} // namespace tlog
