// What the colours of a row stand for.
#pragma once

#include "viewer/model/session.h"

#include <QColor>
#include <QString>

namespace tlog::view
{

struct KeyEntry {
    index::Category category;
    QString name; // empty: it needs no place in a legend
    QColor color;
    QString meaning{};
    bool is_computing = false; // or else the background
    CodeChoice code{};         // that it stands for
};

// In the order of a stack, from the bottom up; the background is the last.
using Key = std::vector<KeyEntry>;

QColor state_color(State state);
// The one colour of a routine of the run's CodeMap, wherever it is drawn. Only those of
// Run::code have their own.
QColor function_color(const Run &run, RoutineId routine);
// For as long as this run lives, the functions of others take its colours where names are equal.
void share_colors_of(std::weak_ptr<const Run> run);
// `chosen` is that of a lane with Content::chosen_code.
Key key_of(const Run &run, index::Content content, CodeChoice chosen = {});
QColor color_in(const Key &key, index::Category category);

} // namespace tlog::view
