// What replays predict, as in `tlog report --predict`. They run in the background, on request.
#pragma once

#include "analysis/replay/predictions.h"
#include "viewer/model/session.h"
#include "viewer/model/worker.h"

#include <QString>

namespace tlog::view
{

class Forecast
{
public:
    Forecast(std::shared_ptr<const Run> run, std::function<void()> on_change);

    // `part` holds the figures of the session's selection; null for the whole run.
    void follow(const Session &session, const std::shared_ptr<const Assessment> &part);

    [[nodiscard]] bool wanted() const { return wanted_; }
    [[nodiscard]] bool busy() const { return whole_.worker.busy() || part_.worker.busy(); }
    // For the whole run's figures or the session's. Null unless they are wanted and there.
    [[nodiscard]] const Predictions *of(const Assessment &figures) const;
    // For a finding of those figures: "Gain: 145 ms (36 %)". Empty unless it is wanted.
    [[nodiscard]] QString gain_text(const Assessment &figures, std::size_t finding) const;

private:
    struct Request {
        std::shared_ptr<const Assessment> figures;
        std::shared_ptr<const Predictions> result;
        Worker worker;
    };

    void ask(Request &request, const std::shared_ptr<const Assessment> &figures,
             const Selection &selection);

    std::shared_ptr<const Run> run_;
    std::function<void()> on_change_;
    bool wanted_ = false;
    Request whole_;
    Request part_;
};

} // namespace tlog::view
