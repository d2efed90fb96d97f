// The selected item, with the source lines around its call or its code.
#include "analysis/code/words.h"
#include "analysis/index/stretch.h"
#include "analysis/model/outages.h"
#include "analysis/wording/places.h"
#include "analysis/wording/wording.h"
#include "viewer/model/description.h"
#include "viewer/model/worker.h"
#include "viewer/panels/band_picture.h"
#include "viewer/panels/page.h"
#include "viewer/panels/sources.h"
#include "viewer/style/key.h"
#include "viewer/style/text.h"
#include "viewer/style/theme.h"

#include <QFontDatabase>
#include <QTextBrowser>

namespace tlog::view
{
namespace
{

constexpr std::uint32_t lines_around = 3;
constexpr qsizetype longest_line = 88;

class DetailsPanel : public Page
{
public:
    explicit DetailsPanel(Session &session) : Page(session, item_changed) {}

    [[nodiscard]] bool busy() const override { return worker_.busy(); }

private:
    // Of the panel's width.
    static constexpr int percent_for_facts = 42;

    void resizeEvent(QResizeEvent *) override
    {
        if (session_.item().kind == Item::Kind::exchange)
            refresh();
    }

    QString write() override
    {
        const Item item = session_.item();
        if (!item)
            return muted("Click a call, some computing or a band in the timeline to see it here.");
        Description description = describe(session_.run(), item);
        if (item.kind == Item::Kind::computing)
            description.facts.insert(description.facts.begin(), {"Caused waiting", cost_of(item)});
        const Interval time = session_.run().time_of(item);
        QString facts = "<b>" + html(description.title) + "</b> &nbsp; " +
                        muted("at " + moment_text(time.begin, time.length() / 10, time.begin)) +
                        "<table cellspacing='0' cellpadding='1'>";
        for (const Description::Fact &fact : description.facts)
            // A band's picture has its parts.
            if (item.kind != Item::Kind::exchange || !fact.is_part)
                facts += write_fact(fact);
        const QString beside = item.kind == Item::Kind::exchange ? write_picture(item)
                               : description.frame != none ? write_frame(description.frame, item)
                                                           : QString();
        return QString("<table width='100%' cellspacing='0'><tr><td width='%1%'>")
                   .arg(percent_for_facts) +
               facts + QString("</table></td><td width='%1%'>").arg(100 - percent_for_facts) +
               beside + write_place(description.place) + "</td></tr></table>";
    }

    QString write_fact(const Description::Fact &fact)
    {
        const auto choose = [this, code = fact.code] { session_.show_code(code); };
        QString label = muted(plain(fact.label));
        QString value = html(fact.value);
        if (fact.code && fact.is_part)
            label =
                "<span style='color:" + function_color(session_.run(), fact.code.routine).name() +
                "'>■</span> " +
                link(fontMetrics().elidedText(plain(fact.label), Qt::ElideMiddle, width() / 5),
                     choose);
        else if (fact.code)
            value = link(plain(fact.value), choose);
        if (fact.leads_to && fact.leads_to != session_.item())
            value +=
                " &nbsp;" + link("Jump there", [this, to = fact.leads_to] { session_.reveal(to); });
        if (fact.label.empty())
            return "<tr><td colspan='2'>" + value + "</td></tr>";
        return QString("<tr><td style='white-space:pre'>") + (fact.is_part ? "   " : "") + label +
               "   </td><td>" + value + "</td></tr>";
    }

    // A chain's caption is about one wait, and gives work and preemption apart.
    [[nodiscard]] std::string cost_text(Item stretch, double cost_s) const
    {
        const Lost lost =
            lost_in(session_.trace().threads[stretch.thread], session_.run().time_of(stretch));
        return wording::duration(cost_s) + (cost_s == 0 ? ""
                                            : lost.preempted > 0
                                                ? " in all waits, by its work and its preemption"
                                                : " in all waits");
    }

    // The first stretch that is selected has the costs of all worked out.
    std::string cost_of(Item stretch)
    {
        if (costs_)
            return cost_text(stretch, (*costs_)[stretch.thread][stretch.id]);
        if (!trouble_.empty())
            return "unknown: " + trouble_;
        if (!worker_.busy())
            worker_.start([this](const Worker::Stale &stale) -> Worker::Delivery {
                std::shared_ptr<const index::StretchCosts> costs;
                std::string trouble;
                try {
                    costs = std::make_shared<index::StretchCosts>(index::find_stretch_costs(
                        session_.trace(), [&stale](const char *, double) { return !stale; }));
                } catch (const std::exception &error) {
                    trouble = error.what();
                }
                return [this, costs, trouble] {
                    costs_ = costs;
                    trouble_ = trouble;
                    refresh();
                };
            });
        return "being measured…";
    }

    QString write_picture(Item exchange)
    {
        const int room = std::clamp(width() * (100 - percent_for_facts) / 100 - 40, 300, 760);
        const QImage picture = band_picture(session_.run(), exchange, room, devicePixelRatioF());
        browser_->document()->addResource(QTextDocument::ImageResource, QUrl("band"), picture);
        return QString("<p><img src='band' width='%1' height='%2'></p>")
            .arg(room)
            .arg(qRound(picture.deviceIndependentSize().height()));
    }

    // The source around a stretch's costliest line. A flame chart's box has no one line.
    [[nodiscard]] QString write_frame(FrameId id, Item item) const
    {
        const Trace &trace = session_.trace();
        if (session_.run().code_source() != CodeSource::samples)
            return {};
        const SiteId site = trace.frames[id].site;
        const Routine &routine = trace.routines[trace.frames[id].routine];
        QString text = "<b>" + html(routine.label) + "</b> &nbsp; ";
        if (item.kind == Item::Kind::computing && !wording::line(trace, site).empty())
            text += muted(plain(wording::line(trace, site))) + " &nbsp; " +
                    write_source(trace.sites[site]);
        return text + write_callers(trace.frames[id].caller);
    }

    [[nodiscard]] QString write_callers(FrameId first) const
    {
        const Trace &trace = session_.trace();
        QString text = first == none ? "" : "<p>" + muted("Call path");
        for (FrameId at = first; at != none; at = trace.frames[at].caller) {
            const Frame &frame = trace.frames[at];
            const QString words =
                plain(wording::frame(trace, at) + (frame.inlined ? ", inlined" : ""));
            text += "<br>" + (trace.routines[frame.routine].is_own ? escaped(words) : muted(words));
        }
        return text;
    }

    [[nodiscard]] QString write_place(PlaceId id) const
    {
        if (id == none)
            return {};
        const Trace &trace = session_.trace();
        const Place &place = trace.places[id];
        if (place.site == none)
            return muted("The trace does not say where this was called.");
        const FrameId leading = leading_frame(trace, id);
        const SiteId site = leading == none ? place.site : trace.frames[leading].site;
        const std::string no_line = wording::why_no_line(trace, id);
        QString text = "<b>" + html(place.label) + "</b> &nbsp; ";
        if (!no_line.empty())
            text += muted(html(no_line));
        else if (site != none)
            text += write_source(trace.sites[site]);
        if (place.frame != none && trace.frames[place.frame].caller != none)
            text += write_callers(place.frame);
        return text;
    }

    [[nodiscard]] QString write_source(const Site &site) const
    {
        if (site.path.empty() || site.line == 0)
            return muted("Compile with -g to see the source.");
        const SourceFile file = read_source(session_.trace(), site.path);
        QString text = muted(file.notice);
        text += "<table cellspacing='0' cellpadding='0' style=\"white-space:pre; font-family:'" +
                QFontDatabase::systemFont(QFontDatabase::FixedFont).family() + "'\">";
        // Under a band's picture there is little room, so the call's own line comes first.
        const std::uint32_t before =
            session_.item().kind == Item::Kind::exchange ? 0 : lines_around;
        for (qsizetype number = std::max(site.line, before + 1) - before;
             number <= std::min<qsizetype>(site.line + lines_around, file.lines.size()); ++number) {
            QString code = file.lines[number - 1];
            if (code.size() > longest_line)
                code = code.left(longest_line) + "…";
            const QColor behind =
                mixed(theme().surface, theme().accent, number == site.line ? 0.18 : 0);
            text += "<tr><td style='white-space:pre' bgcolor='" + behind.name() + "'>" +
                    muted(QString::number(number).rightJustified(4) + "  ") + escaped(code) +
                    "</td></tr>";
        }
        return text + "</table>";
    }

    std::shared_ptr<const index::StretchCosts> costs_;
    std::string trouble_;
    Worker worker_;
};

} // namespace

Panel *make_details_panel(Session &session)
{
    return new DetailsPanel(session);
}

} // namespace tlog::view
