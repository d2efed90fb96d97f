// Carries over what Qt's widgets keep themselves, when a page is made anew.
#pragma once

class QWidget;

namespace tlog::view
{

// Gives the widgets of `to` the scrolling, sorting and open rows of their twins in `from`, and the
// twin of `focus` the focus.
void copy_places(const QWidget &from, QWidget &to, const QWidget *focus);

} // namespace tlog::view
