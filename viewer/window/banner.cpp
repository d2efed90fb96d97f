#include "viewer/window/banner.h"

#include "viewer/style/theme.h"

#include <QBoxLayout>
#include <QLabel>
#include <QPainter>
#include <QToolButton>

namespace tlog::view
{

Banner::Banner(QWidget *parent) : QWidget(parent), label_(new QLabel), offer_(new QToolButton)
{
    label_->setTextFormat(Qt::PlainText);
    label_->setWordWrap(true);
    label_->setTextInteractionFlags(Qt::TextSelectableByMouse);
    // A long path has nowhere to wrap, and must not widen the window.
    label_->setMinimumWidth(100);
    auto *close = new QToolButton;
    close->setText("✕");
    close->setAccessibleName("Close the message");
    connect(close, &QToolButton::clicked, this, &QWidget::hide);
    connect(offer_, &QToolButton::clicked, this, [this] { action_(); });

    auto *layout = new QHBoxLayout(this);
    layout->setContentsMargins(22, 3, 14, 9);
    layout->addWidget(label_, 1);
    layout->addWidget(offer_);
    layout->addWidget(close);
    hide();
}

void Banner::say(const QString &text, const QString &offer, std::function<void()> action)
{
    constexpr qsizetype longest = 600;
    label_->setText(text.size() > longest ? text.left(longest) + "…" : text);
    action_ = std::move(action);
    offer_->setText(offer);
    offer_->setVisible(action_ != nullptr);
    show();
}

QString Banner::text() const
{
    return isHidden() ? QString() : label_->text();
}

void Banner::paintEvent(QPaintEvent *)
{
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(Qt::NoPen);
    painter.setBrush(theme().notice);
    painter.drawRoundedRect(rect().adjusted(10, 0, -10, -6), 7, 7);
}

} // namespace tlog::view
