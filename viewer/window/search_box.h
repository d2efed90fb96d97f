// Finds calls, sites, regions and marks by name.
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

    void follow(Session *session);
    // Takes the keyboard.
    void begin();
    void find(bool forward);
    [[nodiscard]] QString status() const;

private:
    Session *session_ = nullptr;
    QLineEdit *edit_;
    QLabel *status_;
};

} // namespace tlog::view
