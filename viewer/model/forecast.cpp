#include "viewer/model/forecast.h"

#include "analysis/wording/wording.h"

#include <utility>

namespace tlog::view
{

Forecast::Forecast(std::shared_ptr<const Run> run, std::function<void()> on_change)
    : run_(std::move(run)), on_change_(std::move(on_change))
{
}

void Forecast::follow(const Session &session, const std::shared_ptr<const Assessment> &part)
{
    const bool was_wanted = std::exchange(wanted_, session.look().predictions);
    ask(whole_,
        wanted_ || whole_.result ? std::shared_ptr<const Assessment>(run_, &run_->whole) : nullptr,
        {});
    // While the session measures, `part` is that of its previous selection.
    if (!wanted_ || !session.measuring())
        ask(part_, wanted_ ? part : nullptr, session.selection());
    if (wanted_ != was_wanted)
        on_change_();
}

void Forecast::ask(Request &request, const std::shared_ptr<const Assessment> &figures,
                   const Selection &selection)
{
    if (figures == request.figures)
        return;
    request.figures = figures;
    request.result.reset();
    if (!figures)
        return request.worker.cancel();
    request.worker.start([this, &request, figures, selection](const Worker::Stale &stale) {
        auto result = std::make_shared<Predictions>();
        const auto give_up = [&](std::string reason) {
            result->gains.resize(figures->findings.size(), {{}, 0, false, {}, "Unknown."});
            result->text = std::move(reason);
        };
        try {
            if (run_->trace.totals)
                give_up("A replay needs all events, which a summary lacks. Trace a shorter run.");
            else
                *result = predict(run_->trace, selection, *figures,
                                  [&stale](const char *, double) { return !stale; });
        } catch (const std::exception &error) {
            give_up(std::string("The replay failed: ") + error.what());
        }
        return [this, &request, result] {
            request.result = result;
            on_change_();
        };
    });
}

const Predictions *Forecast::of(const Assessment &figures) const
{
    for (const Request *request : {&whole_, &part_})
        if (wanted_ && request->figures.get() == &figures)
            return request->result.get();
    return nullptr;
}

QString Forecast::gain_text(const Assessment &figures, std::size_t finding) const
{
    if (!wanted_ || is_hang(figures.findings[finding].kind))
        return {};
    const Predictions *predictions = of(figures);
    if (!predictions)
        return "Gain: replaying…";
    const Gain &gain = predictions->gains[finding];
    if (!gain.gain_s)
        return "Gain: unknown";
    if (*gain.gain_s <= 0)
        return "Gain: none";
    return QString::fromStdString((gain.is_upper_bound ? "Gain: at most " : "Gain: ") +
                                  wording::duration(*gain.gain_s) + " (" +
                                  wording::percent(gain.share) + ")");
}

} // namespace tlog::view
