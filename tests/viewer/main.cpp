#include "tests/viewer/known_traces.h"
#include "tests/viewer/suites.h"
#include "viewer/style/theme.h"

#include <QApplication>
#include <QtTest/qtestcase.h>

// The platform's fonts keep caches to the end, which are not ours to free.
extern "C" const char *__lsan_default_suppressions()
{
    return "leak:libfontconfig\n";
}

int main(int count, char **words)
{
    qputenv("QT_QPA_PLATFORM", "offscreen");
    qputenv("QT_QPA_PLATFORMTHEME", "");
    qputenv("XDG_CONFIG_HOME", tlog::test::scratch("settings").c_str());
    // Qt 6.4's handler answers an abort with another abort, for ever.
    std::vector<char *> arguments(words, words + count);
    std::string no_handler = "-nocrashhandler";
    arguments.push_back(no_handler.data());
    // A first argument such as PanelsTest chooses that suite, and further ones its tests.
    const std::string chosen =
        count > 1 && std::string_view(words[1]).ends_with("Test") ? words[1] : "";
    if (!chosen.empty())
        arguments.erase(arguments.begin() + 1);
    for (const char *name : {"QT_SCALE_FACTOR", "QT_SCREEN_SCALE_FACTORS", "QT_FONT_DPI"})
        qunsetenv(name);
    const QApplication application(count, words);
    tlog::view::apply_theme(tlog::view::light_theme());

    ModelTest model;
    IndexTest index;
    DrawingTest drawing;
    CodeTimelineTest code_timeline;
    InteractionTest interaction;
    NavigationTest navigation;
    CodePanelTest code_panel;
    PanelsTest panels;
    WindowTest window;
    int failures = 0;
    for (QObject *suite :
         std::initializer_list<QObject *>{&model, &index, &drawing, &code_timeline, &interaction,
                                          &navigation, &code_panel, &panels, &window})
        if (chosen.empty() || chosen == suite->metaObject()->className())
            failures += QTest::qExec(suite, static_cast<int>(arguments.size()), arguments.data());
    return failures == 0 ? 0 : 1;
}
