#include "viewer/style/theme.h"

#include <QApplication>
#include <QPalette>
#include <QStyle>
#include <QToolTip>

namespace tlog::view
{
namespace
{

const Theme *in_use = nullptr;

QPalette palette_of(const Theme &t)
{
    QPalette palette(t.window, t.window);
    for (const auto role : {QPalette::WindowText, QPalette::Text, QPalette::ButtonText,
                            QPalette::ToolTipText, QPalette::HighlightedText}) {
        palette.setColor(role, t.text);
        palette.setColor(QPalette::Disabled, role, mixed(t.muted, t.window, 0.5));
    }
    palette.setColor(QPalette::Base, t.surface);
    palette.setColor(QPalette::Button, t.surface);
    palette.setColor(QPalette::ToolTipBase, t.surface);
    palette.setColor(QPalette::AlternateBase, mixed(t.surface, t.window, 0.6));
    palette.setColor(QPalette::PlaceholderText, t.muted);
    palette.setColor(QPalette::Highlight, mixed(t.surface, t.accent, 0.25));
    palette.setColor(QPalette::Link, t.accent);
    return palette;
}

QString style_sheet_of(const Theme &t)
{
    return QStringLiteral(R"(
QToolBar { border: 0; spacing: 3px; padding: 2px 8px; }
QToolBar::separator { background: %1; width: 1px; margin: 5px 4px; }
QMenuBar { border: 0; background: %6; }
QMenuBar::item:selected { background: %5; }
QToolButton { border: 0; border-radius: 5px; padding: 4px 6px; }
QToolButton:hover { background: %1; }
QToolButton:checked { background: %5; }
QTabWidget > QToolButton { color: %3; }
QToolButton::menu-indicator { image: none; }
QLineEdit, QPushButton { border: 1px solid %1; border-radius: 5px; padding: 3px 6px; background: %2; }
QPushButton { padding: 5px 14px; }
QLineEdit:focus, QPushButton:hover, QPushButton:focus { border-color: %4; }
QLineEdit[wrong="true"] { border-color: %8; }
QTabWidget::pane { border: 0; border-top: 1px solid %1; background: %2; }
QTabBar::tab { padding: 6px 11px; color: %3; border-bottom: 2px solid transparent; }
QTabBar::tab:selected { color: %7; border-bottom-color: %4; }
QTabBar::tab:hover { color: %7; }
QHeaderView::section { background: %2; color: %3; border: 0; border-bottom: 1px solid %1; padding: 4px 18px 4px 8px; }
QTreeView, QTextBrowser { border: 0; }
QTreeView::item { padding: 2px 0 2px 6px; }
QTreeView::item:selected { background: %5; color: %7; }
QSplitter::handle { background: %1; }
QToolTip { border: 1px solid %1; padding: 5px; background: %2; color: %7; }
QProgressBar { border: 0; border-radius: 3px; background: %1; max-height: 6px; }
QProgressBar::chunk { border-radius: 3px; background: %4; }
QScrollBar { background: %2; border: 0; }
QScrollBar:vertical { width: 10px; }
QScrollBar:horizontal { height: 10px; }
QScrollBar::handle { background: %9; border-radius: 3px; margin: 2px; min-height: 24px; min-width: 6px; }
QScrollBar::add-line, QScrollBar::sub-line { width: 0; height: 0; }
QScrollBar::add-page, QScrollBar::sub-page { background: none; }
)")
        .arg(t.line.name(), t.surface.name(), t.muted.name(), t.accent.name(),
             mixed(t.surface, t.accent, 0.2).name(), t.window.name(), t.text.name(),
             t.waiting.name(), mixed(t.line, t.muted, 0.4).name());
}

} // namespace

// The hues follow Okabe and Ito's, which people with any common colour blindness tell apart.
// Computing is quiet, so that whatever stands out is time lost.
const Theme &light_theme()
{
    static const Theme light{
        .dark = false,
        .window = 0xf4f5f7,
        .surface = 0xffffff,
        .line = 0xdde1e6,
        .text = 0x1c2430,
        .muted = 0x606b7a,
        .accent = 0x1f6fd0,
        .notice = 0xfdf1d0,
        .computing = 0xd3dde6,
        .transfer = 0x2b83c2,
        .waiting = 0xe8711f,
        .io = 0xcc79a7,
        .polling = 0xf0d442,
        .idle = 0xdfb67f,
        .paused = 0xb9b2a4,
        .tracer = 0x39424e,
        .setup = 0xeceef2,
        .unfinished = 0x7d1128,
        .preempted = 0x8a5a3b,
        .blocked = 0x828b98,
        .finished_early = 0xfbdcc4,
        .hidden = 0x00a878,
        .unused = 0xeadfbf,
        .unknown = 0x9fdcc0,
        .path = 0x14181f,
        .series = {0x0072b2, 0xe69f00, 0x8a9a1e, 0xcc79a7, 0x56b4e9, 0xd55e00, 0xf0e442, 0x332288,
                   0x882255},
        .other = 0x7c8591,
        .code = {0xb2a2f2, 0xaad67e, 0x7cdbe4, 0x9358b8, 0x778226, 0xf3bdf7, 0x1b6d73, 0x4c3f9e,
                 0xeaffb4},
        .other_code = 0xb7c3d0,
    };
    return light;
}

const Theme &dark_theme()
{
    static const Theme dark{
        .dark = true,
        .window = 0x15181d,
        .surface = 0x1d2128,
        .line = 0x313741,
        .text = 0xe4e8ee,
        .muted = 0x98a2b0,
        .accent = 0x62a8ff,
        .notice = 0x453a1a,
        .computing = 0x3b4654,
        .transfer = 0x4aa8e8,
        .waiting = 0xf5822a,
        .io = 0xcc79a7,
        .polling = 0xf0e442,
        .idle = 0x94703c,
        .paused = 0x6b655a,
        .tracer = 0xc8cfd8,
        .setup = 0x282d36,
        .unfinished = 0xc8324f,
        .preempted = 0xf0b49a,
        .blocked = 0x8791a0,
        .finished_early = 0x53372a,
        .hidden = 0x2fd19b,
        .unused = 0x655c42,
        .unknown = 0x3d7560,
        .path = 0xffffff,
        .series = {0x2f8fd0, 0xe69f00, 0x9aab2a, 0xcc79a7, 0x9ad4f5, 0xd55e00, 0xf0e442, 0x8070dd,
                   0xb04070},
        .other = 0x8b94a1,
        .code = {0x7a68cf, 0x6f9126, 0x1b8791, 0x8a3f96, 0x2f6b2c, 0xbfa5f2, 0x353f9c, 0xb5cf7a,
                 0x7c2350},
        .other_code = 0x526073,
    };
    return dark;
}

const Theme &theme()
{
    return in_use != nullptr ? *in_use : light_theme();
}

bool desktop_is_dark()
{
    static const bool dark = QApplication::palette().window().color().lightness() < 128;
    return dark;
}

void apply_theme(const Theme &chosen)
{
    if (in_use == nullptr) {
        desktop_is_dark();
        QApplication::setStyle(QStringLiteral("Fusion"));
    }
    in_use = &chosen;
    QApplication::setPalette(palette_of(chosen));
    QToolTip::setPalette(palette_of(chosen));
    qApp->setStyleSheet(style_sheet_of(chosen));
}

QColor mixed(const QColor &from, const QColor &to, double share)
{
    const auto channel = [share](int a, int b) { return qRound(a + (b - a) * share); };
    return {channel(from.red(), to.red()), channel(from.green(), to.green()),
            channel(from.blue(), to.blue())};
}

QColor faded(QColor colour, double opacity)
{
    colour.setAlphaF(static_cast<float>(opacity));
    return colour;
}

QColor ink_on(const QColor &background)
{
    return qGray(background.rgb()) > 140 ? QColor(0x14181f) : QColor(Qt::white);
}

QFont font_of(double scale, bool bold)
{
    QFont font = QApplication::font();
    if (font.pointSizeF() > 0)
        font.setPointSizeF(font.pointSizeF() * scale);
    else
        font.setPixelSize(qRound(font.pixelSize() * scale));
    font.setBold(bold);
    return font;
}

} // namespace tlog::view
