// What the search and the filter of messages pick out of the trace. Each takes a pass over all
// events, which runs in the background; until it ends, the earlier result stays.
#pragma once

#include "analysis/index/matches.h"
#include "viewer/model/session.h"
#include "viewer/model/worker.h"

namespace tlog::view
{

class Lookups
{
public:
    Lookups(std::shared_ptr<const Run> run, std::function<void()> on_change);

    void follow(const Look &look);

    // Null without a search.
    [[nodiscard]] const index::Matches *matches() const { return matches_.result.get(); }
    // Those that pass the filter. Null if it could not be applied.
    [[nodiscard]] const index::ArrowIndex *arrows() const;
    // Why there is no result.
    [[nodiscard]] const std::string &search_trouble() const { return matches_.trouble; }
    [[nodiscard]] const std::string &filter_trouble() const { return arrows_.trouble; }
    [[nodiscard]] bool searching() const { return matches_.worker.busy(); }
    [[nodiscard]] bool busy() const { return searching() || arrows_.worker.busy(); }

private:
    template <class Query, class Result>
    struct Lookup {
        Query query;
        std::shared_ptr<const Result> result;
        std::string trouble;
        Worker worker;
    };

    template <class Query, class Result, class Make>
    void ask(Lookup<Query, Result> &lookup, const Query &query, Make make);

    std::shared_ptr<const Run> run_;
    std::function<void()> on_change_;
    Lookup<std::string, index::Matches> matches_;
    Lookup<index::ArrowFilter::Conditions, index::ArrowIndex> arrows_;
};

} // namespace tlog::view
