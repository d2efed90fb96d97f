#include "viewer/panels/page.h"

#include "viewer/style/text.h"
#include "viewer/style/theme.h"

#include <QBoxLayout>
#include <QTextBrowser>

namespace tlog::view
{

Page::Page(Session &session, unsigned changes)
    : Panel(session, changes | look_changed | sources_changed), browser_(new QTextBrowser)
{
    browser_->setOpenLinks(false);
    browser_->setFocusPolicy(Qt::ClickFocus);
    browser_->document()->setDocumentMargin(10);
    // Queued, since following a link may rewrite the page under the click.
    connect(
        browser_, &QTextBrowser::anchorClicked, this,
        [this](const QUrl &url) {
            if (const auto place = url.fragment().toUInt(); place < links_.size())
                std::function<void()>{links_[place]}();
        },
        Qt::QueuedConnection);
    auto *layout = new QVBoxLayout(this);
    layout->setContentsMargins(12, 0, 0, 0);
    layout->addWidget(browser_);
}

void Page::refresh()
{
    links_.clear();
    browser_->setHtml(write());
}

QString Page::link(const QString &text, std::function<void()> follow)
{
    links_.push_back(std::move(follow));
    return QString("<a href='#%1' style='color:%2; text-decoration:none'>")
               .arg(links_.size() - 1)
               .arg(theme().accent.name()) +
           escaped(text) + "</a>";
}

QString Page::html(std::string_view text)
{
    return escaped(plain(text));
}

QString Page::muted(const QString &text)
{
    return "<span style='color:" + theme().muted.name() + "'>" + escaped(text) + "</span>";
}

} // namespace tlog::view
