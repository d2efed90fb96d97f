#include "viewer/window/search_box.h"

#include "viewer/style/text.h"

#include <QApplication>
#include <QBoxLayout>
#include <QLabel>
#include <QLineEdit>

namespace tlog::view
{

SearchBox::SearchBox(QWidget *parent) : QWidget(parent), edit_(new QLineEdit), status_(new QLabel)
{
    edit_->setPlaceholderText("Search a function or file:line");
    edit_->setAccessibleName("Search");
    edit_->setMinimumWidth(90);
    edit_->setMaximumWidth(230);
    status_->setForegroundRole(QPalette::PlaceholderText);
    connect(edit_, &QLineEdit::textChanged, status_, &QLabel::clear);
    connect(edit_, &QLineEdit::returnPressed, this,
            [this] { find(!QApplication::keyboardModifiers().testFlag(Qt::ShiftModifier)); });

    setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Preferred);
    auto *layout = new QHBoxLayout(this);
    layout->setContentsMargins(0, 0, 4, 0);
    layout->addStretch(1);
    layout->addWidget(status_);
    layout->addWidget(edit_, 100);
}

void SearchBox::follow(Session *session)
{
    session_ = session;
    status_->clear();
}

void SearchBox::begin()
{
    edit_->setFocus();
    edit_->selectAll();
}

void SearchBox::find(bool forward)
{
    const QString text = edit_->text().trimmed();
    if (!session_ || text.isEmpty())
        return begin();
    const index::Search search(session_->trace(), text.toStdString());
    const std::vector<RankId> ranks = session_->order().sorted(session_->run().whole);
    const std::uint64_t count = search.count(ranks);
    status_->setText(count == 0 ? "No match"
                                : count_text(count) + (count == 1 ? " match" : " matches"));
    const Interval view = session_->view();
    if (count > 0)
        session_->reveal(
            search.next(ranks, session_->item(), forward ? view.begin : view.end, forward));
}

QString SearchBox::status() const
{
    return status_->text();
}

} // namespace tlog::view
