// A few flat buttons, of which one is down.
#pragma once

#include "viewer/style/theme.h"

#include <QBoxLayout>
#include <QButtonGroup>
#include <QToolButton>

#include <functional>

namespace tlog::view
{

class Choice : public QWidget
{
public:
    struct Option {
        const char *text;
        const char *meaning;
    };

    // `chosen` is called when the user chooses, and not by set().
    Choice(std::initializer_list<Option> options, const std::function<void(int)> &chosen,
           QBoxLayout::Direction direction = QBoxLayout::LeftToRight)
        : group_(new QButtonGroup(this))
    {
        auto *layout = new QBoxLayout(direction, this);
        layout->setContentsMargins(0, 0, 0, 0);
        layout->setSpacing(0);
        for (const Option &option : options) {
            auto *button = new QToolButton;
            button->setText(option.text);
            button->setToolTip(option.meaning);
            button->setFont(font_of(0.92));
            button->setCheckable(true);
            button->setSizePolicy(QSizePolicy::Minimum, QSizePolicy::Fixed);
            group_->addButton(button, layout->count());
            layout->addWidget(button);
        }
        set(0);
        connect(group_, &QButtonGroup::idClicked, this, chosen);
    }

    void set(int place) { group_->button(place)->setChecked(true); }

private:
    QButtonGroup *group_;
};

} // namespace tlog::view
