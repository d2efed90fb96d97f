#include "viewer/window/message_filter.h"

#include "analysis/wording/wording.h"
#include "viewer/style/text.h"

#include <QFormLayout>
#include <QKeyEvent>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QSlider>
#include <QStyle>

#include <cmath>

namespace tlog::view
{
namespace
{

// Of the density, as powers of two.
constexpr int sparsest = -4;
constexpr int densest = 5;

int density_step(const Session &session)
{
    return static_cast<int>(std::lround(std::log2(session.look().arrow_density)));
}

} // namespace

void change_arrow_density(Session &session, int steps)
{
    Look look = session.look();
    look.arrow_density = std::exp2(std::clamp(density_step(session) + steps, sparsest, densest));
    look.messages = true;
    session.set_look(look);
}

MessageFilter::MessageFilter(QWidget *parent)
    : QFrame(parent, Qt::Popup), density_(new QSlider(Qt::Horizontal)), trouble_(new QLabel)
{
    setAccessibleName("Messages to draw");
    setFrameShape(QFrame::StyledPanel);
    auto *form = new QFormLayout(this);
    form->setSizeConstraint(QLayout::SetFixedSize);
    density_->setRange(sparsest, densest);
    density_->setPageStep(1);
    density_->setToolTip("Fewer or more arrows, where not all fit  (< and >)");
    connect(density_, &QSlider::valueChanged, this, [this](int step) {
        if (isVisible())
            change_arrow_density(*session_, step - density_step(*session_));
    });
    form->addRow("Density", density_);
    for (const auto &[name, label, example] : {std::tuple{"from", "From ranks", "0-3,8"},
                                               {"to", "To ranks", "0-3,8"},
                                               {"size", "Size", "8, 1KiB- or 4KiB-1MiB"},
                                               {"tag", "Tags", "0-3,8"},
                                               {"wait", "Ends a wait of at least", "20us"}}) {
        QLineEdit *field = fields_[name] = new QLineEdit;
        field->setObjectName(name);
        field->setPlaceholderText(QString("any; such as ") + example);
        field->setMinimumWidth(230);
        connect(field, &QLineEdit::textEdited, this, [this] { apply(); });
        form->addRow(label, field);
    }
    auto *reset = new QPushButton("Reset");
    connect(reset, &QPushButton::clicked, this, [this] {
        for (const auto &[name, field] : fields_)
            field->clear();
        density_->setValue(0);
        apply();
    });
    trouble_->setTextFormat(Qt::PlainText);
    form->addRow(reset, trouble_);
}

void MessageFilter::open(Session &session, QPoint corner)
{
    session_ = &session;
    density_->setValue(density_step(session));
    const auto &conditions = session.look().message_filter;
    for (const auto &[name, field] : fields_)
        field->setText(conditions.contains(name) ? plain(conditions.at(name)) : QString());
    apply();
    move(corner);
    show();
    fields_["from"]->setFocus();
}

void MessageFilter::follow(Session *session)
{
    session_ = session;
    if (!session)
        hide();
}

// A field that cannot be read is marked and left out, since it may only be half typed.
void MessageFilter::apply()
{
    Look look = session_->look();
    look.messages = true;
    look.message_filter.clear();
    trouble_->clear();
    for (const auto &[name, field] : fields_) {
        const std::string text = field->text().trimmed().toStdString();
        bool wrong = false;
        try {
            if (!text.empty()) {
                const index::ArrowFilter trial(session_->trace(), {{name, text}});
                look.message_filter[name] = text;
            }
        } catch (const std::invalid_argument &error) {
            wrong = true;
            trouble_->setText(plain(wording::capitalized(error.what())));
        }
        field->setProperty("wrong", wrong);
        field->style()->polish(field);
    }
    session_->set_look(look);
}

void MessageFilter::keyPressEvent(QKeyEvent *event)
{
    if (event->key() != Qt::Key_Return && event->key() != Qt::Key_Enter)
        QFrame::keyPressEvent(event);
    else if (trouble_->text().isEmpty())
        hide();
}

} // namespace tlog::view
