// The timeline, its ruler and its legend alone, for a paper or a slide.
#pragma once

#include "viewer/model/session.h"

#include <QImage>
#include <QStringList>

class QDialog;

namespace tlog::view
{

struct FigureStyle {
    static constexpr const char *units[] = {"mm", "in", "pt", "px"};
    static constexpr int least_dpi = 30, most_dpi = 2400;
    static constexpr double least_font_size = 3, most_font_size = 72;

    double width = 170;
    double height = 0; // 0: as the rows need
    QString unit = "mm";
    int dpi = 0;          // 0: 96 for a size in pixels, else 300
    QString font{};       // empty: the window's
    double font_size = 8; // in points; all else grows with it
    bool light = false;   // in the light theme, whatever the window's is

    // Takes "170x60mm", "7inx2in", "85mm" or "1200x400", which is in pixels.
    [[nodiscard]] bool read_size(const QString &text);
    [[nodiscard]] int resolution() const { return dpi > 0 ? dpi : unit == "px" ? 96 : 300; }
    [[nodiscard]] double points_per_unit() const;
};

// One run, or several runs or iterations one above the other, which then have their names.
using FigureRuns = std::vector<std::pair<const Session *, QString>>;

inline const QStringList figure_suffixes = {"pdf", "svg", "png"};

// Both throw std::invalid_argument if the figure does not fit into its size.
QImage draw_figure(const FigureRuns &runs, const FigureStyle &style);
// In the format that the name's suffix says. Returns what went wrong, or an empty string.
QString save_figure(const FigureRuns &runs, const FigureStyle &style, const QString &path);

// Lets the user change `style`, and shows the figure meanwhile.
QDialog *make_figure_dialog(QWidget &parent, const FigureRuns &runs, FigureStyle &style);

} // namespace tlog::view
