#include "viewer/window/search_box.h"

#include "viewer/model/lookups.h"
#include "viewer/style/text.h"

#include <QApplication>
#include <QBoxLayout>
#include <QLabel>
#include <QLineEdit>

#include <numeric>

namespace tlog::view
{
namespace
{

QString kinds_tooltip(const index::Matches::Counts &counts)
{
    const char *const names[] = {"Calls", "Stretches of computing with a sample there", "Regions",
                                 "Marks"};
    QStringList lines;
    for (std::size_t kind = 0; kind < counts.size(); ++kind)
        if (counts[kind] > 0)
            lines << QString(names[kind]) + ": " + count_text(counts[kind]);
    return tooltip("Matches on the ranks shown", lines << "Enter: the next; Esc: stop searching");
}

} // namespace

SearchBox::SearchBox(QWidget *parent) : QWidget(parent), edit_(new QLineEdit), status_(new QLabel)
{
    edit_->setPlaceholderText("Search a function or file:line");
    edit_->setToolTip("Any function or line on the path of a call or a sample; a region; a mark");
    edit_->setAccessibleName("Search");
    edit_->setMinimumWidth(90);
    edit_->setMaximumWidth(230);
    status_->setForegroundRole(QPalette::PlaceholderText);
    connect(edit_, &QLineEdit::textEdited, this, [this](const QString &text) {
        waiting_step_.reset();
        Look look = session_->look();
        look.search = text.trimmed().toStdString();
        session_->set_look(look);
    });
    connect(edit_, &QLineEdit::returnPressed, this,
            [this] { find(!QApplication::keyboardModifiers().testFlag(Qt::ShiftModifier)); });

    setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Preferred);
    status_->setMinimumWidth(1);
    status_->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
    auto *layout = new QHBoxLayout(this);
    layout->setContentsMargins(0, 0, 4, 0);
    layout->addStretch(1);
    layout->addWidget(status_);
    layout->addWidget(edit_, 100);
}

// The toolbar makes room for this much, whatever the status.
QSize SearchBox::sizeHint() const
{
    return {edit_->minimumWidth() + fontMetrics().horizontalAdvance("00,000 of 00,000") + 20,
            edit_->sizeHint().height()};
}

void SearchBox::adopt(Session &session)
{
    session.listen(lookups_changed | item_changed | order_changed, [this, &session] {
        if (session_ == &session)
            refresh();
    });
}

void SearchBox::follow(Session *session)
{
    session_ = session;
    setEnabled(session != nullptr);
    if (session)
        refresh();
    else
        waiting_step_.reset();
}

void SearchBox::begin()
{
    edit_->setFocus();
    edit_->selectAll();
}

void SearchBox::find(bool forward)
{
    if (session_->look().search.empty())
        return begin();
    waiting_step_ = forward;
    refresh();
}

void SearchBox::clear()
{
    Look look = session_->look();
    look.search.clear();
    session_->set_look(look);
}

void SearchBox::refresh()
{
    if (const QString text = QString::fromStdString(session_->look().search);
        text != edit_->text().trimmed())
        edit_->setText(text);
    const Lookups &lookups = session_->lookups();
    status_->setToolTip(escaped(plain(lookups.search_trouble())));
    if (lookups.searching())
        return status_->setText("Searching…");
    const std::optional<bool> step = std::exchange(waiting_step_, {});
    const index::Matches *matches = lookups.matches();
    if (!matches)
        return status_->setText(lookups.search_trouble().empty() ? "" : "Search failed");

    const std::vector<RankId> ranks = session_->order().sorted(session_->run().whole);
    if (const Interval view = session_->view(); step)
        session_->reveal(
            matches->next(ranks, session_->item(), *step ? view.begin : view.end, *step));
    const index::Matches::Counts counts = matches->count(ranks);
    const std::uint64_t count = std::reduce(counts.begin(), counts.end());
    const std::uint64_t number = matches->number_of(ranks, session_->item());
    status_->setText(count == 0   ? "No match"
                     : number > 0 ? count_text(number) + " of " + count_text(count)
                                  : count_text(count) + (count == 1 ? " match" : " matches"));
    status_->setToolTip(kinds_tooltip(counts));
}

QString SearchBox::status() const
{
    return status_->text();
}

} // namespace tlog::view
