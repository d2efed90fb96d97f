#include "analysis/replay/predictions.h"

#include "analysis/base/parallel.h"
#include "analysis/replay/remedies.h"
#include "analysis/replay/replay.h"
#include "analysis/wording/wording.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <mutex>

namespace tlog
{
namespace
{

// Each replay holds 16 bytes a call.
constexpr std::size_t most_at_once = 4;

std::string sentence(const Gain &gain, bool was_replayed)
{
    using namespace wording;
    if (!gain.gain_s)
        return was_replayed ? "Unknown: no replay models this remedy."
                            : "Unknown: nothing could be replayed.";
    if (*gain.gain_s <= 0)
        return fmt::format("With {}, the run would end no sooner.", gain.change);
    return fmt::format("With {}, the run would end {}{} ({}) sooner.", gain.change,
                       gain.is_upper_bound ? "at most " : "", duration(*gain.gain_s),
                       percent(gain.share));
}

Predictions replay_all(const Trace &trace, const Selection &selection, const Assessment &figures,
                       const Progress &progress)
{
    Predictions predictions;
    predictions.gains.resize(figures.findings.size());
    if (!trace.has_calls) {
        predictions.note = "The trace records no MPI calls, so there is nothing to replay.";
        return predictions;
    }

    // The unchanged run and the ideal network come before the findings.
    constexpr std::size_t unchanged = 0, ideal = 1, first_finding = 2;
    std::vector<std::optional<Time>> times(first_finding + figures.findings.size());
    const Protocol protocol(trace);
    Time recorded = 0;
    std::atomic<std::size_t> next = 0, done = 0;
    std::mutex telling;
    const Progress tell = [&](const char *stage, double) {
        const std::scoped_lock lock(telling);
        return !progress ||
               progress(stage, static_cast<double>(done) / static_cast<double>(times.size()));
    };
    const auto run = [&](std::size_t index) {
        std::optional<Remedy> remedy = Remedy();
        if (index == ideal)
            remedy->what_if.network = NetworkKind::ideal;
        if (index >= first_finding)
            remedy = remedy_for(trace, selection, *figures.code.map,
                                figures.findings[index - first_finding]);
        if (!remedy)
            return;
        const Replay result = replay(trace, protocol, remedy->what_if, tell);
        times[index] = result.predicted;
        if (index == unchanged) {
            recorded = result.recorded;
            predictions.note = stop_reason(trace, result);
        } else if (index >= first_finding) {
            predictions.gains[index - first_finding] = {
                {}, 0, remedy->is_upper_bound, remedy->change, {}};
        }
    };
    parallel_for(std::min(most_at_once, worker_count()), [&](std::size_t, std::size_t) {
        for (std::size_t index = next++; index < times.size(); index = next++, ++done)
            run(index);
    });
    if (recorded == 0)
        return predictions;

    const double baseline_s = seconds(times[unchanged].value_or(0));
    const double ideal_s = seconds(times[ideal].value_or(0));
    predictions.baseline_error = std::abs(baseline_s / seconds(recorded) - 1);
    for (std::size_t index = 0; index < predictions.gains.size(); ++index)
        if (const std::optional<Time> time = times[first_finding + index]) {
            Gain &gain = predictions.gains[index];
            const double gain_s = seconds(times[unchanged].value_or(0) - *time);
            gain.gain_s = gain_s;
            gain.share = gain_s / baseline_s;
        }
    const auto add_to_note = [&note = predictions.note](const char *sentence) {
        note += (note.empty() ? "" : " ") + std::string(sentence);
    };
    if (recorded != trace.active.length()) {
        add_to_note("The gains hold for the part that was replayed.");
        return predictions;
    }
    predictions.ideal_s = ideal_s;
    if (figures.summary.range != trace.active || !selection.ranks.empty() ||
        selection.region != none) {
        add_to_note("A replay covers the whole run, so the gains hold for all of it.");
    } else if (const auto &efficiency = figures.summary.efficiency;
               efficiency && efficiency->communication > 0 && ideal_s > 0) {
        // As in the communication efficiency, a pause of all ranks is no part of the run.
        double most_compute_s = 0;
        for (const RankSummary &rank : figures.summary.ranks)
            most_compute_s = std::max(most_compute_s, rank.time[State::computing]);
        const double runtime_s = most_compute_s / efficiency->communication;
        const double transfer =
            std::clamp(1 - (baseline_s - ideal_s) / runtime_s, efficiency->communication, 1.0);
        predictions.transfer = transfer;
        predictions.serialisation = efficiency->communication / transfer;
    }
    return predictions;
}

} // namespace

Predictions predict(const Trace &trace, const Selection &selection, const Assessment &figures,
                    const Progress &progress)
{
    using namespace wording;
    Predictions predictions = replay_all(trace, selection, figures, progress);
    for (Gain &gain : predictions.gains)
        gain.text = sentence(gain, predictions.baseline_error.has_value());
    std::string &text = predictions.text;
    if (predictions.ideal_s)
        text = fmt::format("On an ideal network the run would take {}. ",
                           duration(*predictions.ideal_s));
    if (predictions.baseline_error)
        text +=
            fmt::format("An unchanged replay is off by {}. ", percent(*predictions.baseline_error));
    text += predictions.note;
    text.erase(text.find_last_not_of(' ') + 1);
    return predictions;
}

} // namespace tlog
