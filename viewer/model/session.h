// What the user has chosen in one trace. Every widget reads it, changes it and follows it.
#pragma once

#include "analysis/index/indexed_trace.h"
#include "analysis/index/items.h"
#include "viewer/model/rank_order.h"
#include "viewer/model/view_history.h"

#include <any>
#include <chrono>
#include <map>
#include <typeindex>

class QTimer;

namespace tlog::index
{
struct Chain;
} // namespace tlog::index

namespace tlog::view
{

using index::CodeChoice;
using index::Item;
using Run = index::IndexedTrace;
class Forecast;
class Lookups;
class Worker;

// `function` colours the MPI calls. `code` and `region` colour the computing among the states.
enum class Coloring : std::uint8_t { state, function, overlap, code, region };

struct Look {
    Coloring coloring = Coloring::code;
    bool messages = true;
    bool overlap = true;
    bool critical_path = false;
    bool predictions = false;
    bool panels_follow_view = false; // unless a range is measured
    double arrow_density = 1;        // a factor on the number of arrows
    index::ArrowFilter::Conditions message_filter{};
    std::string search{};
    std::optional<std::size_t> second_iteration{}; // shown below the current one

    bool operator==(const Look &) const = default;
};

enum Change : unsigned {
    view_changed = 1,
    range_changed = 2,
    item_changed = 4,
    order_changed = 8,
    look_changed = 16,
    figures_changed = 32, // or their computing began
    item_revealed = 64,   // the selected item's row must come into sight
    finding_chosen = 128,
    item_clicked = 256, // in the timeline, which asks for its details
    forecast_changed = 512,
    code_changed = 1U << 16,
    code_asked_for = 1U << 24,
    sources_changed = 1U << 25,
    chain_changed = 1U << 28,
    lookups_changed = 1U << 29, // or their computing began
};

class Session
{
public:
    // `earlier` shows the same job as it was some time ago. The user's choices are taken from it.
    // Unless this one replaces it, a session on the very same run must not outlive it.
    explicit Session(std::shared_ptr<const Run> run, const Session *earlier = nullptr,
                     bool replaces = false);
    ~Session();

    [[nodiscard]] const Run &run() const { return *run_; }
    [[nodiscard]] std::shared_ptr<const Run> shared_run() const { return run_; }
    [[nodiscard]] const Trace &trace() const { return run_->trace; }
    // A listener must live as long as anything changes the session.
    void listen(unsigned changes, std::function<void()> listener);

    // From MPI_Init to MPI_Finalize. The view can go beyond, up to the limits.
    [[nodiscard]] Interval home() const { return home_; }
    [[nodiscard]] Interval limits() const { return limits_; }
    [[nodiscard]] Interval view() const { return history_.current(); }
    [[nodiscard]] const ViewHistory &history() const { return history_; }
    void jump(Interval view);
    // One step of a gesture, which makes a single entry in the history.
    void glide(Interval view);
    void back();
    void forward();
    // For two runs on one scale: a wider home and limits, and another session's view and history.
    void extend(Interval home, Interval limits);
    void follow_view(const Session &leader, Time distance);
    // Lets the view cover this time, even past the end of the trace.
    void widen_limits(Interval time);

    // The measured range. While it is being dragged, the figures stay as they are.
    [[nodiscard]] std::optional<Interval> range() const { return range_; }
    void set_range(std::optional<Interval> range, bool dragging = false);

    [[nodiscard]] Item item() const { return item_; }
    void select(Item item);
    void click(Item item);
    // The selected function or call-tree node. Selecting an item sets it to Run::code_of(item).
    [[nodiscard]] CodeChoice code() const { return code_; }
    // The same, unless it only came with a stretch of computing. The timeline shows it alone.
    [[nodiscard]] CodeChoice lit_code() const { return code_is_lit_ ? code_ : CodeChoice{}; }
    void select_code(CodeChoice code);
    // Selects it and brings the Code panel to the front.
    void show_code(CodeChoice code);
    // The user has said where the source files are now.
    void reread_sources();
    // Selects it and brings its row into sight.
    void point_out(Item item);
    // Likewise, for the rank's call nearest to the middle of the view.
    void point_out(RankId rank);
    // Brings its time into sight too, zooming only if it would be too small or too large.
    void reveal(Item item);
    // Zooms to a stretch of a thread, and selects what is there.
    void show(ThreadId thread, Interval stretch);
    // Selects the worst instance and the function of one of the whole run's findings.
    void show_finding(std::size_t place);
    void show_warnings();
    // The one that was chosen last; null after show_warnings().
    [[nodiscard]] const Finding *finding() const { return finding_; }
    // Zooms to the selected item or range, whichever was chosen last.
    void focus();

    // The chain of waits that is drawn, or null. Selecting anything but its stops drops it.
    [[nodiscard]] const index::Chain *chain() const { return chain_.get(); }
    void set_chain(std::shared_ptr<const index::Chain> chain);

    [[nodiscard]] const RankOrder &order() const { return order_; }
    void set_order(RankOrder order);
    [[nodiscard]] const Look &look() const { return look_; }
    void set_look(const Look &look);
    // A widget's own choices, in a type of its own. Like the look, they outlive the widget when a
    // running job is read again, so they hold names and values, and no ids of the trace.
    template <class Choices>
    [[nodiscard]] Choices &kept()
    {
        return std::any_cast<Choices &>(
            kept_.try_emplace(typeid(Choices), Choices()).first->second);
    }

    // The range and the filtered ranks, and their figures, which follow in the background.
    [[nodiscard]] Selection selection() const;
    // The selection's time: the range, or a view that the panels follow. Empty for the whole run.
    [[nodiscard]] std::optional<Interval> measured() const;
    [[nodiscard]] const Assessment &figures() const { return figures_ ? *figures_ : run_->whole; }
    [[nodiscard]] bool measuring() const;
    // Why the figures are those of the whole run, if the selection's could not be had.
    [[nodiscard]] const std::string &trouble() const { return trouble_; }
    [[nodiscard]] const Forecast &forecast() const { return *forecast_; }
    [[nodiscard]] const Lookups &lookups() const { return *lookups_; }

private:
    void resume(const Session &earlier, bool replaces);
    void announce(unsigned changes);
    void visit(Interval view, bool gesture);
    void measure();
    void follow_zoom();

    std::shared_ptr<const Run> run_;
    Interval limits_;
    Interval home_;
    ViewHistory history_;
    std::chrono::steady_clock::time_point last_glide_;
    std::optional<Interval> range_;
    Item item_;
    CodeChoice code_;
    bool code_is_lit_ = false;
    bool range_is_newer_ = false;
    const Finding *finding_ = nullptr;
    RankOrder order_;
    Look look_;
    std::map<std::type_index, std::any> kept_;
    std::shared_ptr<const Assessment> figures_;
    std::string trouble_;
    std::vector<std::pair<unsigned, std::function<void()>>> listeners_;
    std::optional<Interval> last_measured_;
    std::unique_ptr<QTimer> zoom_pause_;
    std::unique_ptr<Worker> worker_;
    std::unique_ptr<Forecast> forecast_;
    std::shared_ptr<Lookups> lookups_;
    std::shared_ptr<const index::Chain> chain_;
};

} // namespace tlog::view
