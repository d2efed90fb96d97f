// A message across the window, which the user can close.
#pragma once

#include <QWidget>

#include <functional>

class QLabel;
class QToolButton;

namespace tlog::view
{

class Banner : public QWidget
{
public:
    explicit Banner(QWidget *parent = nullptr);

    // Plain text. With an action, a button offers it.
    void say(const QString &text, const QString &offer = {}, std::function<void()> action = {});
    [[nodiscard]] QString text() const;

protected:
    void paintEvent(QPaintEvent *event) override;

private:
    QLabel *label_;
    QToolButton *offer_;
    std::function<void()> action_;
};

} // namespace tlog::view
