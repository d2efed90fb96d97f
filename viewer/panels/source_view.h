// A function's figures, and its source file with figures beside each line.
#pragma once

#include "analysis/code/flame.h"
#include "viewer/model/session.h"

#include <QWidget>

class QLabel;
class QTableView;

namespace tlog::view
{

class SourceView : public QWidget
{
public:
    struct Subject {
        RoutineId routine = none;
        SiteId site = none;      // the line to show
        RoutineId caller = none; // whose line that is, if the routine itself has none
        RankId rank = no_rank;   // as in FlameOptions
        bool has_others = false; // to compare that rank with
    };

    explicit SourceView(Session &session);

    void show_code(const Assessment &figures, const Subject &subject);

private:
    class Lines;

    [[nodiscard]] QString heading(const Assessment &figures, const Subject &subject) const;
    void say(const QString &html);

    Session &session_;
    QLabel *heading_;
    QLabel *notice_;
    QTableView *table_;
    Lines *lines_;
    bool is_choosing_ = false; // the user clicked a line, which should stay where it is
};

// Asks for the folder that holds the sources now.
void ask_for_sources(Session &session, QWidget *parent);

} // namespace tlog::view
