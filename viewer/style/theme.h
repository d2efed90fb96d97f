// The colours of the light and the dark look.
#pragma once

#include <QColor>
#include <QFont>

#include <array>

namespace tlog::view
{

struct Theme {
    bool dark;
    QColor window;  // behind everything
    QColor surface; // cards, charts and the timeline
    QColor line;
    QColor text;
    QColor muted;
    QColor accent;
    QColor notice; // behind warnings

    QColor computing;
    QColor transfer;
    QColor waiting;
    QColor io;
    QColor polling;
    QColor idle;
    QColor paused;
    QColor tracer;
    QColor setup;
    QColor unfinished;
    QColor preempted;
    QColor blocked;
    QColor finished_early;

    QColor hidden;
    QColor unused;
    QColor unknown;
    QColor path;

    // For the costliest MPI functions; the others share `other`.
    std::array<QColor, 9> series;
    QColor other;
    // For the program's own functions and regions: see function_color(). They lie among the
    // states and the overlap bands, and so resemble none of those.
    std::array<QColor, 9> code;
    QColor other_code;
};

const Theme &light_theme();
const Theme &dark_theme();
// The one in use.
const Theme &theme();
// Restyles the whole application.
void apply_theme(const Theme &chosen);
// Whether the desktop asked for a dark look, before apply_theme changed it.
bool desktop_is_dark();

QColor mixed(const QColor &from, const QColor &to, double share);
QColor faded(QColor colour, double opacity);
// Black or white, whichever reads better on the background.
QColor ink_on(const QColor &background);
// The application's font, scaled.
QFont font_of(double scale, bool bold = false);

} // namespace tlog::view
