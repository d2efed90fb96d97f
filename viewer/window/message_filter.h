// The drop-down that says which messages are drawn, and how many of them.
#pragma once

#include "viewer/model/session.h"

#include <QFrame>

class QLabel;
class QLineEdit;
class QSlider;

namespace tlog::view
{

// Changes Look::arrow_density by a number of doublings, within its bounds.
void change_arrow_density(Session &session, int steps);

class MessageFilter : public QFrame
{
public:
    explicit MessageFilter(QWidget *parent);

    // It acts on the session until it closes.
    void open(Session &session, QPoint corner);
    // After a running job was read again, it goes on with the new session. Null closes it.
    void follow(Session *session);

protected:
    void keyPressEvent(QKeyEvent *event) override;

private:
    void apply();

    Session *session_ = nullptr;
    QSlider *density_;
    std::map<std::string, QLineEdit *> fields_;
    QLabel *trouble_;
};

} // namespace tlog::view
