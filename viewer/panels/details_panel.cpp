// The selected item, with the source lines around its call.
#include "analysis/wording/places.h"
#include "viewer/model/description.h"
#include "viewer/panels/page.h"
#include "viewer/style/text.h"
#include "viewer/style/theme.h"

#include <QDateTime>
#include <QFile>
#include <QFileInfo>
#include <QFontDatabase>

namespace tlog::view
{
namespace
{

constexpr std::uint32_t lines_around = 3;
constexpr qint64 largest_source = 32 << 20;
constexpr qsizetype longest_line = 88;

class DetailsPanel : public Page
{
public:
    explicit DetailsPanel(Session &session) : Page(session, item_changed) {}

private:
    QString write() override
    {
        const Item item = session_.item();
        if (!item)
            return muted("Click an event in the timeline to see it here.");
        const Description description = describe(session_.run(), item);
        const Interval time = session_.run().time_of(item);
        QString facts = "<b>" + html(description.title) + "</b> &nbsp; " +
                        muted("at " + moment_text(time.begin, time.length() / 10, time.begin)) +
                        "<table cellspacing='0' cellpadding='1'>";
        for (const Description::Fact &fact : description.facts) {
            facts += "<tr><td style='white-space:pre'>" + muted(plain(fact.label) + "   ") +
                     "</td><td>" + html(fact.value);
            if (fact.leads_to && fact.leads_to != item)
                facts += " &nbsp;" +
                         link("Jump there", [this, to = fact.leads_to] { session_.reveal(to); });
            facts += "</td></tr>";
        }
        return "<table width='100%' cellspacing='0'><tr><td width='42%'>" + facts +
               "</table></td><td width='58%'>" + write_place(description.place) +
               "</td></tr></table>";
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
        if (place.frame != none && trace.frames[place.frame].caller != none) {
            text += "<p>" + muted("Call path");
            for (FrameId at = place.frame; at != none; at = trace.frames[at].caller) {
                const Frame &frame = trace.frames[at];
                const QString words =
                    html(wording::frame(trace, at) + (frame.inlined ? ", inlined" : ""));
                text += "<br>" + (trace.routines[frame.routine].is_own ? words : muted(words));
            }
        }
        return text;
    }

    [[nodiscard]] QString write_source(const Site &site) const
    {
        if (site.path.empty() || site.line == 0)
            return muted("Compile with -g to see the source.");
        QFile file(QFile::decodeName(site.path.c_str()));
        const QFileInfo info(file);
        if (!info.isFile() || info.size() > largest_source || !file.open(QIODevice::ReadOnly))
            return muted("Cannot read " + plain(site.path));

        const QFileInfo recorded(QFile::decodeName(session_.trace().path.c_str()));
        QString text = info.lastModified() > recorded.lastModified()
                           ? muted("The file is newer than the trace; its lines may have moved.")
                           : "";
        text += "<table cellspacing='0' cellpadding='0' style=\"white-space:pre; font-family:'" +
                QFontDatabase::systemFont(QFontDatabase::FixedFont).family() + "'\">";
        for (std::uint32_t number = 1; number <= site.line + lines_around && !file.atEnd();
             ++number) {
            const QByteArray line = file.readLine();
            if (number + lines_around < site.line)
                continue;
            QString code = QString::fromUtf8(line).remove('\n').remove('\r').replace('\t', "    ");
            if (code.size() > longest_line)
                code = code.left(longest_line) + "…";
            const QColor behind =
                mixed(theme().surface, theme().accent, number == site.line ? 0.18 : 0);
            text += "<tr><td style='white-space:pre' bgcolor='" + behind.name() + "'>" +
                    muted(QString::number(number).rightJustified(4) + "  ") +
                    html(code.toStdString()) + "</td></tr>";
        }
        return text + "</table>";
    }
};

} // namespace

Panel *make_details_panel(Session &session)
{
    return new DetailsPanel(session);
}

} // namespace tlog::view
