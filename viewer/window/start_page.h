// What the window shows without a trace: ways to open one, or the progress of loading it.
#pragma once

#include <QWidget>

#include <functional>

class QLabel;
class QProgressBar;
class QPushButton;
class QVBoxLayout;

namespace tlog::view
{

class StartPage : public QWidget
{
public:
    struct Choice {
        QString text;
        std::function<void()> choose;
    };

    explicit StartPage(QWidget *parent = nullptr);

    void welcome(const std::vector<Choice> &buttons, const std::vector<Choice> &recent);
    void begin_loading(const QString &path, const std::function<void()> &cancel);
    void set_progress(const QString &stage, double fraction);

private:
    void begin(const QString &title, const QString &text);
    void add_buttons(const std::vector<Choice> &buttons);

    QWidget *content_ = nullptr;
    QVBoxLayout *column_ = nullptr;
    QLabel *text_ = nullptr;
    QProgressBar *progress_ = nullptr;
};

} // namespace tlog::view
