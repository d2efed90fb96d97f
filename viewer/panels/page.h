// A panel of formatted text with links into the timeline.
#pragma once

#include "viewer/panels/panel.h"

class QTextBrowser;

namespace tlog::view
{

class Page : public Panel
{
protected:
    Page(Session &session, unsigned changes);

    // The page as HTML. Whatever comes from a trace must pass through one of the functions below.
    virtual QString write() = 0;
    QString link(const QString &text, std::function<void()> follow);
    static QString html(std::string_view text);
    static QString muted(const QString &text);

    void refresh() override;

    QTextBrowser *browser_;

private:
    std::vector<std::function<void()>> links_;
};

} // namespace tlog::view
