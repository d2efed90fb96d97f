// Every finding with its evidence and remedy, where the ranks of an unfinished run are, and
// warnings; and the one finding that stands beside the timeline.
#include "viewer/model/forecast.h"
#include "viewer/model/navigation.h"
#include "viewer/panels/page.h"
#include "viewer/style/text.h"
#include "viewer/style/theme.h"

#include <QBoxLayout>
#include <QPainter>
#include <QTextBrowser>
#include <QToolButton>

namespace tlog::view
{
namespace
{

constexpr std::size_t most_positions = 200;

class FindingPage : public Page
{
protected:
    using Page::Page;

    QString write_links(const Finding &finding)
    {
        QStringList links;
        if (finding.worst_thread != none)
            links << link("Go to its worst instance",
                          [this, finding] { show_worst_instance(session_, finding); });
        if (finding.routine != none)
            links << link("Show the code",
                          [this, routine = finding.routine] { session_.show_code({routine}); });
        return links.join(" &nbsp; ");
    }

    static QString write_evidence(const Finding &finding)
    {
        QStringList lines;
        for (const std::string &evidence : finding.evidence)
            lines << muted(sentence(evidence));
        return lines.join("<br>");
    }

    [[nodiscard]] QString write_remedy(const Assessment &figures, std::size_t place) const
    {
        const Finding &finding = figures.findings[place];
        QStringList lines;
        if (!finding.remedy.empty())
            lines << "<b>Try:</b> " + escaped(sentence(finding.remedy));
        if (session_.forecast().wanted() && !is_hang(finding.kind)) {
            const Predictions *predictions = session_.forecast().of(figures);
            lines << "<b>Gain:</b> " +
                         (predictions ? html(predictions->gains[place].text) : muted("replaying…"));
        }
        return lines.join("<br>");
    }
};

class FindingNote : public FindingPage
{
public:
    explicit FindingNote(Session &session)
        : FindingPage(session, finding_chosen | forecast_changed), chosen_(session.kept<Chosen>())
    {
        setObjectName("note");
        setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
        setMaximumWidth(QFontMetrics(font()).averageCharWidth() * 48);
        browser_->setFont(font_of(0.92));
        browser_->setFocusPolicy(Qt::TabFocus);
        auto *close = new QToolButton;
        close->setText("✕");
        close->setAccessibleName("Close the finding");
        connect(close, &QToolButton::clicked, this, [this] {
            chosen_ = {};
            hide();
        });
        auto *box = static_cast<QBoxLayout *>(layout());
        box->setDirection(QBoxLayout::LeftToRight);
        box->setContentsMargins(1, 1, 0, 0);
        box->setSpacing(0);
        box->addWidget(close, 0, Qt::AlignTop);

        session.listen(finding_chosen, [this] {
            if (session_.finding())
                setHidden(is_hang(session_.finding()->kind));
        });
        if (chosen() == nullptr)
            hide();
    }

protected:
    void paintEvent(QPaintEvent *) override
    {
        QPainter painter(this);
        painter.fillRect(rect(), theme().line);
        painter.fillRect(rect().adjusted(1, 1, 0, 0), theme().surface);
    }

private:
    // By these it is found again when a running job is read anew.
    struct Chosen {
        std::string title;
        std::string site;
    };

    [[nodiscard]] const Finding *chosen() const
    {
        if (session_.finding())
            return session_.finding();
        for (const Finding &finding : session_.run().whole.findings)
            if (finding.title == chosen_.title && finding.site == chosen_.site)
                return &finding;
        return nullptr;
    }

    QString write() override
    {
        const Finding *finding = chosen();
        if (!finding)
            return {};
        chosen_ = {finding->title, finding->site};
        const Assessment &whole = session_.run().whole;
        const auto place = static_cast<std::size_t>(finding - whole.findings.data());
        QString page;
        for (const QString &part :
             {"<b>" + html(finding->title) + "</b>", escaped(sentence(finding->text)),
              write_remedy(whole, place), write_links(*finding), write_evidence(*finding)})
            if (!part.isEmpty())
                page += "<p style='margin: 0 0 6px 0'>" + part + "</p>";
        return page;
    }

    Chosen &chosen_;
};

class FindingsPanel : public FindingPage
{
public:
    explicit FindingsPanel(Session &session)
        : FindingPage(session, figures_changed | forecast_changed)
    {
        session.listen(finding_chosen, [this] {
            const Finding *finding = session_.finding();
            browser_->scrollToAnchor(
                finding
                    ? "finding" + QString::number(finding - session_.run().whole.findings.data())
                    : "warnings");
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
            page += "<p><a name='warnings'><b>Warnings</b></a>";
        for (const std::string &warning : session_.trace().warnings)
            page += "<br>" + html(warning);
        return page;
    }

    QString write_finding(const Finding &finding, std::size_t place)
    {
        QString text = QString("<p><a name='finding%1'><b>%2. </b></a>").arg(place).arg(place + 1);
        text += "<b>" + html(finding.title) + "</b> &nbsp; " + write_links(finding);
        for (const QString &part : {escaped(sentence(finding.text)), write_evidence(finding),
                                    write_remedy(session_.figures(), place)})
            if (!part.isEmpty())
                text += "<br>" + part;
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

Panel *make_finding_note(Session &session)
{
    return new FindingNote(session);
}

Panel *make_findings_panel(Session &session)
{
    return new FindingsPanel(session);
}

} // namespace tlog::view
