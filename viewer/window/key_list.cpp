#include "viewer/style/text.h"
#include "viewer/style/theme.h"
#include "viewer/window/controls.h"
#include "viewer/window/main_window.h"

#include <QBoxLayout>
#include <QDialog>
#include <QLabel>
#include <QMenuBar>

namespace tlog::view
{
namespace
{

QString heading(const QString &text)
{
    return "<tr><td colspan='2' style='padding-top:10px; color:" + theme().muted.name() + "'>" +
           text + "</td></tr>";
}

QString line(const QString &keys, const QString &meaning)
{
    return "<tr><td style='padding-right:12px'><b>" + escaped(keys) + "</b></td><td>" +
           escaped(meaning) + "</td></tr>";
}

QString lines_of(const QAction &menu)
{
    QString text = heading(menu.text().remove('&'));
    for (const QAction *action : menu.menu()->actions()) {
        if (action->text() == "Panel") {
            text += line("1 to 9", "Choose a panel");
            for (const QAction *panel : action->menu()->actions())
                if (const QString key = panel->shortcut().toString(QKeySequence::NativeText);
                    key.size() > 1)
                    text += line(key, "The panel " + panel->text());
        } else if (!action->shortcut().isEmpty())
            text += line(action->shortcut().toString(QKeySequence::NativeText),
                         action->text().remove("…"));
    }
    return text;
}

} // namespace

QDialog *make_key_list(MainWindow &window)
{
    const QString mouse =
        heading("Mouse") + line("Wheel", "Zoom at the pointer") +
        line("Ctrl+wheel", "Zoom into the ranks") + line("Shift+wheel", "Scroll the ranks") +
        line("Drag", "Pan") + line("Shift+drag", "Measure; on the ruler too") +
        line("… with Ctrl", "Measure without snapping") + line("Click", "Select") +
        line("Double click", "Zoom to it") + line("Click a name", "Open the rank") +
        line("Right click", "Pin, measure, follow a wait");
    const QList<QAction *> menus = window.menuBar()->actions();
    const QString columns[] = {mouse + lines_of(*menus[0]) + lines_of(*menus[4]),
                               lines_of(*menus[1]) + line("Up, Down", "The rank above, below"),
                               lines_of(*menus[2]) + lines_of(*menus[3])};

    auto *dialog = new QDialog(&window);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setWindowTitle("Keys and mouse");
    auto *layout = new QHBoxLayout(dialog);
    layout->setContentsMargins(22, 8, 22, 18);
    layout->setSpacing(26);
    for (const QString &column : columns)
        layout->addWidget(
            new QLabel("<table cellspacing='2' style='white-space:pre'>" + column + "</table>"), 0,
            Qt::AlignTop);
    return dialog;
}

} // namespace tlog::view
