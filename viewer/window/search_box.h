// Takes the text to search for, says how many match, and steps through them.
#pragma once

#include "viewer/model/session.h"

#include <QWidget>

class QLabel;
class QLineEdit;

namespace tlog::view
{

class SearchBox : public QWidget
{
public:
    explicit SearchBox(QWidget *parent = nullptr);

    // Once for each new session.
    void adopt(Session &session);
    void follow(Session *session);
    // Takes the keyboard.
    void begin();
    // As soon as the matches are known.
    void find(bool forward);
    void clear();
    [[nodiscard]] QString status() const;
    [[nodiscard]] QSize sizeHint() const override;

private:
    void refresh();

    Session *session_ = nullptr;
    QLineEdit *edit_;
    QLabel *status_;
    std::optional<bool> waiting_step_; // forward or back
};

} // namespace tlog::view
