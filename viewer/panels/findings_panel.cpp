// Every finding with its evidence and remedy, where the ranks of an unfinished run are, and
// warnings.
#include "viewer/model/forecast.h"
#include "viewer/panels/page.h"
#include "viewer/style/text.h"

#include <QTextBrowser>

namespace tlog::view
{
namespace
{

constexpr std::size_t most_positions = 200;

class FindingsPanel : public Page
{
public:
    explicit FindingsPanel(Session &session) : Page(session, figures_changed | forecast_changed)
    {
        session.listen(finding_chosen, [this] {
            browser_->scrollToAnchor("finding" + QString::number(session_.finding()));
        });
    }

private:
    QString write() override
    {
        const Assessment &figures = session_.figures();
        QString page;
        if (const Predictions *predictions = session_.forecast().of(figures))
            page += "<p><b>Replay:</b> " + html(predictions->text) + "</p>";
        for (std::size_t place = 0; place < figures.findings.size(); ++place)
            page += write_finding(figures.findings[place], place);
        if (!figures.losses.empty())
            page += "<p><b>Where the time is lost</b>";
        for (const std::string &loss : figures.losses)
            page += "<br>" + html(loss);
        if (figures.findings.empty() && figures.losses.empty())
            page += "<p>" + muted("No findings.") + "</p>";
        page += write_positions(figures.positions);
        if (!session_.trace().warnings.empty())
            page +=
                QString("<p><a name='finding%1'><b>Warnings</b></a>").arg(figures.findings.size());
        for (const std::string &warning : session_.trace().warnings)
            page += "<br>" + html(warning);
        return page;
    }

    QString write_finding(const Finding &finding, std::size_t place)
    {
        QString text = QString("<p><a name='finding%1'><b>%2. </b></a>").arg(place).arg(place + 1);
        text += "<b>" + html(finding.title) + "</b> &nbsp; ";
        if (finding.worst_thread != none)
            text += link("Go to its worst instance",
                         [this, thread = finding.worst_thread, worst = finding.worst] {
                             session_.show(thread, worst);
                         });
        text += "<br>" + html(finding.text);
        for (const std::string &evidence : finding.evidence)
            text += "<br>" + muted(plain(evidence));
        if (!finding.remedy.empty())
            text += "<br><b>Try:</b> " + html(finding.remedy);
        if (session_.forecast().wanted() && !is_hang(finding.kind)) {
            const Predictions *predictions = session_.forecast().of(session_.figures());
            text += "<br><b>Gain:</b> " +
                    (predictions ? html(predictions->gains[place].text) : muted("replaying…"));
        }
        return text + "</p>";
    }

    QString write_positions(const std::vector<Position> &positions)
    {
        if (positions.empty())
            return {};
        const Trace &trace = session_.trace();
        QString text = "<p><b>Where the ranks are</b>";
        for (std::size_t place = 0; place < std::min(positions.size(), most_positions); ++place) {
            const Position &position = positions[place];
            const Interval stretch{position.since, position.since + position.length};
            text +=
                "<br>" + link(rank_text(position.rank), [this, thread = position.thread, stretch] {
                    session_.show(thread, stretch);
                });
            text += " is " + html(describe_place(trace, position)) + " for at least " +
                    length_text(position.length);
            if (const std::string needs = describe_needs(position); !needs.empty())
                text += ", and needs " + html(needs);
        }
        if (positions.size() > most_positions)
            text += "<br>" + muted("and " + count_text(positions.size() - most_positions) +
                                   " more; filter the ranks to see them");
        return text + "</p>";
    }
};

} // namespace

Panel *make_findings_panel(Session &session)
{
    return new FindingsPanel(session);
}

} // namespace tlog::view
