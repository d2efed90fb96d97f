#include "viewer/model/session.h"

#include "analysis/index/chain.h"
#include "viewer/model/forecast.h"
#include "viewer/model/lookups.h"
#include "viewer/model/navigation.h"
#include "viewer/model/worker.h"

#include <QTimer>

#include <utility>

namespace tlog::view
{
namespace
{

constexpr std::chrono::milliseconds gesture_pause{700};
// Measuring takes the cores that the frames of a gesture need, so it waits for the view to rest.
constexpr std::chrono::milliseconds rest_before_measuring{150};

Interval limits_of(const Trace &trace)
{
    return {trace.span.begin, std::max(trace.span.end, trace.span.begin + shortest_view)};
}

} // namespace

Session::Session(std::shared_ptr<const Run> run, const Session *earlier, bool replaces)
    : run_(std::move(run)), limits_(limits_of(trace())), home_(confined(run_->main_part, limits_)),
      history_(home_), zoom_pause_(std::make_unique<QTimer>()), worker_(std::make_unique<Worker>()),
      forecast_(std::make_unique<Forecast>(run_, [this] { announce(forecast_changed); }))
{
    zoom_pause_->setSingleShot(true);
    QObject::connect(zoom_pause_.get(), &QTimer::timeout, [this] { measure(); });
    listen(view_changed | look_changed, [this] { follow_zoom(); });
    listen(look_changed | figures_changed, [this] { forecast_->follow(*this, figures_); });
    // With few ranks there is room to show their threads and regions from the start.
    constexpr unsigned few_lanes = 8;
    unsigned lanes = 0;
    for (const unsigned levels : run_->levels)
        lanes += levels + 1;
    for (RankId rank = 0; lanes <= few_lanes && rank < static_cast<RankId>(trace().ranks.size());
         ++rank)
        if (const Rank &one = trace().ranks[rank];
            one.thread_count > 1 || run_->levels[one.first_thread] > 0)
            order_.expanded.insert(rank);
    if (run_->code_source() == CodeSource::samples)
        order_.half_open = order_.expanded;
    if (earlier)
        resume(*earlier, replaces);
    // A second view of the very same run uses the first one's lookups.
    if (earlier && earlier->run_ == run_ && !replaces) {
        lookups_ = earlier->lookups_;
    } else {
        lookups_ = std::make_shared<Lookups>(run_, [this] { announce(lookups_changed); });
        lookups_->follow(look_);
        listen(look_changed, [this] { lookups_->follow(look_); });
    }
    listen(item_changed, [this] {
        if (chain_ && std::ranges::count(stops_of(*run_, *chain_), item_) == 0)
            set_chain(nullptr);
    });
}

Session::~Session() = default;

void Session::listen(unsigned changes, std::function<void()> listener)
{
    listeners_.emplace_back(changes, std::move(listener));
}

void Session::announce(unsigned changes)
{
    for (const auto &[wanted, listener] : listeners_)
        if ((wanted & changes) != 0)
            listener();
}

void Session::visit(Interval view, bool gesture)
{
    view = confined(view, limits_);
    if (view == history_.current())
        return;
    const auto now = std::chrono::steady_clock::now();
    history_.visit(view, gesture && now - last_glide_ < gesture_pause);
    last_glide_ = gesture ? now : decltype(now){};
    announce(view_changed);
}

void Session::jump(Interval view)
{
    visit(view, false);
}

void Session::glide(Interval view)
{
    visit(view, true);
}

void Session::back()
{
    history_.back();
    last_glide_ = {};
    announce(view_changed);
}

void Session::forward()
{
    history_.forward();
    last_glide_ = {};
    announce(view_changed);
}

void Session::extend(Interval home, Interval limits)
{
    if (view() == home_)
        history_ = ViewHistory(home);
    home_ = home;
    limits_ = limits;
    announce(view_changed);
}

void Session::follow_view(const Session &leader, Time distance)
{
    history_ = leader.history_.shifted(distance);
    last_glide_ = leader.last_glide_;
    announce(view_changed);
}

void Session::widen_limits(Interval time)
{
    limits_ = {std::min(limits_.begin, time.begin), std::max(limits_.end, time.end)};
}

void Session::set_range(std::optional<Interval> range, bool dragging)
{
    if (range) {
        range = Interval{std::max(range->begin, limits_.begin), std::min(range->end, limits_.end)};
        if (range->length() <= 0)
            range.reset();
    }
    range_ = range;
    range_is_newer_ = true;
    announce(range_changed);
    if (!dragging)
        measure();
}

void Session::select(Item item)
{
    item_ = item;
    range_is_newer_ = false;
    const CodeChoice before = std::exchange(code_, run_->code_of(item));
    const bool was_lit = std::exchange(code_is_lit_, code_ && item.kind != Item::Kind::computing);
    announce(item_changed | (code_ != before || code_is_lit_ != was_lit ? code_changed : 0U));
}

void Session::select_code(CodeChoice code)
{
    const bool was_lit = std::exchange(code_is_lit_, static_cast<bool>(code));
    if (std::exchange(code_, code) != code || code_is_lit_ != was_lit)
        announce(code_changed);
}

void Session::show_code(CodeChoice code)
{
    select_code(code);
    announce(code_asked_for);
}

void Session::reread_sources()
{
    announce(sources_changed);
}

void Session::click(Item item)
{
    select(item);
    if (item)
        announce(item_clicked);
}

void Session::point_out(Item item)
{
    if (!item)
        return;
    const RankId rank = trace().threads[item.thread].rank;
    RankOrder order = order_;
    if (!order.shows(rank))
        order.pinned.insert(rank);
    if (item.kind == Item::Kind::region || trace().threads[item.thread].number > 0)
        order.expanded.insert(rank);
    if (item.kind == Item::Kind::function)
        order.open({rank});
    if (order != order_)
        set_order(order);
    select(item);
    announce(item_revealed);
}

void Session::point_out(RankId rank)
{
    point_out(index::call_near(trace(), trace().ranks[rank].first_thread,
                               view().begin + view().length() / 2, limits_.length()));
}

void Session::reveal(Item item)
{
    if (!item)
        return;
    point_out(item);
    const Interval time = run_->time_of(item);
    const Interval now = view();
    constexpr Time smallest_part = 300;
    if (time.length() > now.length() ||
        (time.length() > 0 && time.length() < now.length() / smallest_part))
        jump(around(time, time.length() > now.length() ? 0.25 : 10, limits_));
    else if (time.begin < now.begin || time.end > now.end)
        jump(panned(now, (time.begin + time.end - now.begin - now.end) / 2, limits_));
}

void Session::show(ThreadId thread, Interval stretch)
{
    const bool at_home = stretch.begin >= home_.begin && stretch.end <= home_.end;
    jump(around(stretch, 0.75, at_home ? home_ : limits_));
    if (thread != none)
        point_out(run_->item_for(thread, stretch));
}

void Session::show_finding(std::size_t place)
{
    if (range_)
        set_range({});
    const Finding &finding = run_->whole.findings[place];
    show_worst_instance(*this, finding);
    finding_ = &finding;
    announce(finding_chosen);
}

void Session::show_warnings()
{
    finding_ = nullptr;
    announce(finding_chosen);
}

void Session::focus()
{
    if (range_ && (range_is_newer_ || !item_))
        jump(around(*range_, 0.05, limits_));
    else if (!item_)
        jump(home_);
    else if (const Interval time = run_->time_of(item_); time.length() > 0)
        jump(around(time, 0.5, limits_));
    else
        jump(around({time.begin, time.begin + view().length() / 100}, 5, limits_));
}

void Session::set_chain(std::shared_ptr<const index::Chain> chain)
{
    if (chain == chain_)
        return;
    chain_ = std::move(chain);
    if (!chain_ || chain_->to_change == none)
        return announce(chain_changed);
    // It is not lit, so that the other functions of the root keep their colours and names.
    code_ = {chain_->to_change};
    code_is_lit_ = false;
    announce(chain_changed | code_changed);
}

void Session::set_order(RankOrder order)
{
    const bool filtered_anew = order.filter != order_.filter;
    order_ = std::move(order);
    announce(order_changed);
    if (filtered_anew)
        measure();
}

void Session::set_look(const Look &look)
{
    look_ = look;
    announce(look_changed);
}

Selection Session::selection() const
{
    return {measured().value_or(Interval{distant_past, forever}), order_.filter, none};
}

std::optional<Interval> Session::measured() const
{
    const bool shows_all = view().begin <= home_.begin && view().end >= home_.end;
    return range_ || !look_.panels_follow_view || shows_all ? range_ : view();
}

void Session::follow_zoom()
{
    if (range_ || (measured() == last_measured_ && !zoom_pause_->isActive()))
        return;
    worker_->cancel();
    zoom_pause_->start(rest_before_measuring);
}

bool Session::measuring() const
{
    return worker_->busy() || zoom_pause_->isActive();
}

void Session::measure()
{
    trouble_.clear();
    zoom_pause_->stop();
    last_measured_ = measured();
    if (!last_measured_ && order_.filter.empty()) {
        worker_->cancel();
        figures_.reset();
    } else {
        worker_->start([this, wanted = selection()](const Worker::Stale &stale) {
            std::shared_ptr<const Assessment> figures;
            std::string trouble;
            try {
                figures = std::make_shared<Assessment>(
                    assess(trace(), wanted, [&stale](const char *, double) { return !stale; }));
            } catch (const std::exception &error) {
                trouble = error.what();
            }
            return [this, figures, trouble] {
                figures_ = figures;
                trouble_ = trouble;
                announce(figures_changed);
            };
        });
    }
    announce(figures_changed);
}

} // namespace tlog::view
