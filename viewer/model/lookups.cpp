#include "viewer/model/lookups.h"

namespace tlog::view
{

Lookups::Lookups(std::shared_ptr<const Run> run, std::function<void()> on_change)
    : run_(std::move(run)), on_change_(std::move(on_change))
{
}

template <class Query, class Result, class Make>
void Lookups::ask(Lookup<Query, Result> &lookup, const Query &query, Make make)
{
    if (query == lookup.query)
        return;
    lookup.query = query;
    lookup.trouble.clear();
    if (query.empty()) {
        lookup.worker.cancel();
        lookup.result.reset();
    } else {
        lookup.worker.start([this, &lookup, query, make](const Worker::Stale &stale) {
            std::shared_ptr<const Result> result;
            std::string trouble;
            try {
                result = make(query, stale);
            } catch (const std::exception &error) {
                trouble = error.what();
            }
            return [this, &lookup, result, trouble] {
                lookup.result = result;
                lookup.trouble = trouble;
                on_change_();
            };
        });
    }
    on_change_();
}

void Lookups::follow(const Look &look)
{
    const Trace &trace = run_->trace;
    ask(matches_, look.search, [&trace](const std::string &text, const Worker::Stale &stale) {
        return std::make_shared<index::Matches>(trace, text,
                                                [&stale](const char *, double) { return !stale; });
    });
    ask(arrows_, look.message_filter, [&trace](const auto &conditions, const Worker::Stale &stale) {
        const index::ArrowFilter filter(trace, conditions);
        const auto passes = [&](OperationRef start) {
            return stale ? throw Cancelled() : filter.passes(start);
        };
        return std::make_shared<index::ArrowIndex>(trace,
                                                   index::ArrowIndex::find_sends(trace, passes));
    });
}

const index::ArrowIndex *Lookups::arrows() const
{
    if (arrows_.result || !arrows_.trouble.empty())
        return arrows_.result.get();
    return &run_->arrows;
}

} // namespace tlog::view
