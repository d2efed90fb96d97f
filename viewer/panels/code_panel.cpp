// The code behind the time and the waiting: a flame graph or a call tree, beside the source.
#include "analysis/code/words.h"
#include "analysis/whole_run/whole_run.h"
#include "viewer/panels/choice.h"
#include "viewer/panels/code_views.h"
#include "viewer/panels/panel.h"
#include "viewer/panels/source_view.h"
#include "viewer/style/text.h"

#include <QComboBox>
#include <QLabel>
#include <QSplitter>
#include <QStackedWidget>

namespace tlog::view
{
namespace
{

// With fewer, two standard errors of a function's share can pass a tenth of the whole.
constexpr std::uint64_t enough_samples = 100;

struct CodeChoices {
    FlameOptions options;
    bool as_tree = false;
    bool of_totals = false; // a summary's, rather than its last seconds
};

class CodePanel : public Panel
{
public:
    explicit CodePanel(Session &session)
        : Panel(session, figures_changed | code_changed | item_changed | finding_chosen |
                             look_changed | sources_changed),
          choices_(session.kept<CodeChoices>()),
          graph_(new FlameGraph(session.run(), [this](Node node) { choose(node); })),
          tree_(new CallTree(session.run(), [this](Node node) { choose(node); })),
          absence_(new QLabel), scarcity_(new QLabel), views_(new QStackedWidget),
          source_(new SourceView(session))
    {
        absence_->setTextFormat(Qt::PlainText);
        absence_->setWordWrap(true);
        absence_->setAlignment(Qt::AlignCenter);
        absence_->setMargin(12);
        absence_->setForegroundRole(QPalette::PlaceholderText);
        for (QWidget *view : std::initializer_list<QWidget *>{graph_, tree_, absence_})
            views_->addWidget(view);

        auto *left = new QWidget;
        left_ = new QVBoxLayout(left);
        left_->setContentsMargins(0, 0, 0, 0);
        left_->setSpacing(0);
        add_scarcity();
        left_->addWidget(views_, 1);
        auto *splitter = new QSplitter;
        splitter->setHandleWidth(1);
        splitter->addWidget(left);
        splitter->addWidget(source_);
        splitter->setSizes({5000, 5000});
        auto *layout = new QVBoxLayout(this);
        layout->setContentsMargins(0, 0, 0, 0);
        layout->setSpacing(0);
        add_controls();
        layout->addWidget(controls_);
        layout->addWidget(splitter, 1);
    }

private:
    // The source gets the panel's whole height if the controls fit beside it.
    void resizeEvent(QResizeEvent *) override
    {
        const bool fit = 2 * controls_->sizeHint().width() <= width();
        if (auto *box = fit ? left_ : static_cast<QBoxLayout *>(layout());
            box->indexOf(controls_) < 0)
            box->insertWidget(0, controls_);
    }

    void add_scarcity()
    {
        scarcity_->setObjectName("scarcity");
        scarcity_->setTextFormat(Qt::RichText);
        scarcity_->setTextInteractionFlags(Qt::LinksAccessibleByMouse |
                                           Qt::LinksAccessibleByKeyboard);
        scarcity_->setFocusPolicy(Qt::TabFocus);
        scarcity_->setWordWrap(true);
        scarcity_->setFont(font_of(0.92));
        scarcity_->setContentsMargins(10, 0, 4, 2);
        connect(
            scarcity_, &QLabel::linkActivated, this,
            [this] {
                Look look = session_.look();
                look.panels_follow_view = false;
                session_.set_look(look);
                session_.set_range({});
            },
            Qt::QueuedConnection);
        left_->addWidget(scarcity_);
    }

    void add_controls()
    {
        const auto setter = [this](auto set) {
            return [this, set](int place) {
                set(choices_, place);
                refresh();
            };
        };
        form_ = new Choice({{"Flame", "A flame graph. Double-click a box to widen it"},
                            {"Tree", "A call tree with all figures"}},
                           setter([](CodeChoices &c, int place) { c.as_tree = place == 1; }));
        direction_ = new Choice(
            {{"Top-down", "Callers first"}, {"Bottom-up", "Functions first, then their callers"}},
            setter([](CodeChoices &c, int place) { c.options.bottom_up = place == 1; }));
        weight_ =
            new Choice({{"Time", "Weigh by the time spent running outside MPI"},
                        {"Caused waiting", "Weigh by how long the code makes other ranks wait"}},
                       setter([](CodeChoices &c, int place) { c.options.weight = Weight(place); }));
        period_ = new Choice({{"Last seconds", "What the timeline shows of this summary"},
                              {"Whole run", "The summary's totals, which know no waiting"}},
                             setter([](CodeChoices &c, int place) { c.of_totals = place == 1; }));
        rank_ = new QComboBox;
        rank_->setAccessibleName("Rank to compare");
        rank_->setToolTip("One rank against the mean of the others");
        rank_->setFont(font_of(0.92));
        rank_->setFocusPolicy(Qt::TabFocus);
        rank_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
        rank_->setMinimumContentsLength(8);
        connect(rank_, &QComboBox::activated, this, setter([this](CodeChoices &c, int place) {
                    c.options.rank = place == 0 ? no_rank : ranks_[place - 1];
                }));

        controls_ = new QWidget;
        auto *row = new QHBoxLayout(controls_);
        row->setContentsMargins(10, 3, 4, 2);
        row->setSpacing(10);
        for (QWidget *control :
             std::initializer_list<QWidget *>{form_, direction_, weight_, rank_, period_})
            row->addWidget(control);
        row->addStretch();
        period_->setHidden(!offers_totals());
    }

    // The totals number their functions as the samples do, and not as regions do.
    [[nodiscard]] bool offers_totals() const
    {
        return session_.trace().totals && !session_.run().whole.code.map->is_exact();
    }
    [[nodiscard]] bool shows_totals() const { return choices_.of_totals && offers_totals(); }
    [[nodiscard]] const Assessment &figures() const
    {
        return totals_ ? totals_->figures : session_.figures();
    }

    // A finding asks for the weight by which its function stands out.
    void follow_finding(const Finding &finding)
    {
        if (finding.routine == none)
            return;
        const std::vector<CodeRow> &rows = session_.run().whole.code.profile.routines;
        const auto row = std::ranges::find(rows, finding.routine, &CodeRow::routine);
        const bool causes_waiting = row != rows.end() && row->caused_wait_s > 0;
        choices_.options.weight = causes_waiting ? Weight::caused_wait : Weight::time;
        choices_.options.rank = causes_waiting ? no_rank : finding.rank;
        choices_.of_totals = false;
    }

    void refresh() override
    {
        const unsigned changes = take_changes();
        const Item item = session_.item();
        FlameOptions &options = choices_.options;
        // At first all counts as changed, but a rank that was kept is the later choice.
        if (flame_ && (changes & item_changed) != 0 && item && options.rank != no_rank)
            options.rank = session_.trace().threads[item.thread].rank;
        if (const Finding *finding = session_.finding(); finding && (changes & finding_chosen) != 0)
            follow_finding(*finding);
        if ((changes & figures_changed) != 0)
            list_ranks();
        if (!std::ranges::binary_search(ranks_, options.rank))
            options.rank = no_rank;
        if (shows_totals() || !session_.trace().has_calls)
            options.weight = Weight::time;
        if ((changes & figures_changed) != 0 || !flame_ || flame_->options != options ||
            shows_totals() != totals_.has_value())
            rebuild();
        show_choices();
        show_selection();
    }

    void list_ranks()
    {
        std::vector<RankId> ranks = selected_ranks(session_.trace(), session_.selection());
        if (ranks == ranks_)
            return;
        ranks_ = std::move(ranks);
        QStringList names = {"All ranks"};
        for (const RankId rank : ranks_)
            names << rank_text(rank);
        rank_->clear();
        rank_->addItems(names);
    }

    void rebuild()
    {
        const Trace &trace = session_.trace();
        totals_.reset();
        if (shows_totals())
            totals_ =
                assess_whole_run(trace, {{distant_past, forever}, session_.order().filter}, {});
        const Assessment &shown = figures();
        flame_ = std::make_shared<const Flame>(
            build_flame(trace, shown.code, shown.causes, shown.summary, choices_.options));
        clicked_ = none;
        graph_->set_flame(flame_);
        tree_->set_flame(flame_, trace.has_calls && !totals_);
    }

    void show_choices()
    {
        const FlameOptions &options = choices_.options;
        form_->set(choices_.as_tree ? 1 : 0);
        direction_->set(options.bottom_up ? 1 : 0);
        weight_->set(static_cast<int>(options.weight));
        weight_->setEnabled(session_.trace().has_calls && !totals_);
        period_->set(totals_ ? 1 : 0);
        rank_->setCurrentIndex(options.rank == no_rank ? 0
                                                       : rank_->findText(rank_text(options.rank)));
        scarcity_->setText(scarcity_text());
        scarcity_->setHidden(scarcity_->text().isEmpty());
        absence_->setText(why_empty());
        views_->setCurrentIndex(!absence_->text().isEmpty() ? 2 : choices_.as_tree ? 1 : 0);
    }

    // Empty unless the whole run has samples that the range lacks.
    [[nodiscard]] QString scarcity_text() const
    {
        const std::uint64_t samples = figures().code.profile.samples;
        if (totals_ || !session_.measured() || samples >= session_.run().whole.code.profile.samples)
            return {};
        const WaitingByCause waiting = split_waiting(figures().code, figures().causes);
        if (samples >= enough_samples &&
            (choices_.options.weight == Weight::time || waiting.unclear_s <= waiting.functions_s))
            return {};
        return QString(
                   "<b>This range has too few samples (%1).</b> "
                   "<a href='#' style='color:%2; text-decoration:none'>Show the whole run</a><br>"
                   "This panel only counts them. The timeline and Details also use their spacing, "
                   "and like stretches.")
            .arg(samples)
            .arg(theme().accent.name());
    }

    [[nodiscard]] QString why_empty() const
    {
        const FlameOptions &options = choices_.options;
        if (flame_->nodes[0].width_s > 0)
            return {};
        if (options.weight == Weight::caused_wait)
            return options.rank == no_rank ? "No selected rank waits here."
                                           : rank_text(options.rank) + " causes no waiting here.";
        if (!session_.trace().has_calls)
            return "This trace records no MPI calls, so computing is unknown. The profile has the "
                   "time of its regions.";
        const QString missing = plain(wording::missing_samples(session_.trace()));
        if (figures().code.map->source() == CodeSource::nothing)
            return "No samples or regions tell which code ran. " + missing;
        return "No sample lies in the selection. " + missing;
    }

    void choose(Node node)
    {
        clicked_ = node;
        const CodeChoice code{flame_->nodes[node].routine, flame_->nodes[node].frame};
        // Bottom-up, two nodes may stand for the same choice.
        const bool is_same = code == session_.code();
        session_.select_code(code);
        if (is_same)
            show_selection();
    }

    // While nothing is selected, the panel shows the function that matters most.
    void show_selection()
    {
        const CodeChoice code = session_.code();
        if (clicked_ != none &&
            code != CodeChoice{flame_->nodes[clicked_].routine, flame_->nodes[clicked_].frame})
            clicked_ = none;
        SourceView::Subject subject{code ? code.routine : leading_routine(figures().code)};
        const Node node = clicked_ != none ? clicked_ : flame_->find(subject.routine, code.frame);
        if (clicked_ != none)
            subject.routine = code.routine;
        graph_->set_current(node);
        tree_->set_current(node);
        find_line(subject, node);
        subject.rank = choices_.options.rank;
        subject.has_others = flame_->other_ranks > 0;
        source_->show_code(figures(), subject);
    }

    // The function's heaviest line; for a library's, that of its nearest caller which has one.
    void find_line(SourceView::Subject &subject, Node node) const
    {
        const auto has_line = [this](SiteId site) {
            return !wording::line(session_.trace(), site).empty();
        };
        const std::vector<CodeRow> &rows = session_.run().whole.code.profile.routines;
        const auto row = std::ranges::find(rows, subject.routine, &CodeRow::routine);
        subject.site = node == none ? SiteId(none) : flame_->nodes[node].site;
        if (!has_line(subject.site) && row != rows.end())
            subject.site = row->site;
        while (!has_line(subject.site) && subject.routine != none && node != none) {
            const FlameNode &at = flame_->nodes[node];
            if (has_line(at.site)) {
                subject.site = at.site;
                subject.caller = at.routine;
            }
            node = !flame_->options.bottom_up ? at.parent
                   : at.children.empty()      ? Node(none)
                                              : at.children.front();
        }
    }

    CodeChoices &choices_;
    FlameGraph *graph_;
    CallTree *tree_;
    QLabel *absence_;
    QLabel *scarcity_;
    QStackedWidget *views_;
    SourceView *source_;
    QBoxLayout *left_ = nullptr;
    QWidget *controls_ = nullptr;
    Choice *form_ = nullptr;
    Choice *direction_ = nullptr;
    Choice *weight_ = nullptr;
    Choice *period_ = nullptr;
    QComboBox *rank_ = nullptr;
    std::vector<RankId> ranks_; // that can be compared
    std::optional<WholeRun> totals_;
    std::shared_ptr<const Flame> flame_;
    Node clicked_ = none; // of the many nodes that a function may have
};

} // namespace

Panel *make_code_panel(Session &session)
{
    return new CodePanel(session);
}

} // namespace tlog::view
