// A window with a trace in it, and a user's hands and eyes.
#pragma once

#include "tests/viewer/known_traces.h"
#include "tests/viewer/suites.h"
#include "viewer/style/theme.h"
#include "viewer/timeline/timeline.h"
#include "viewer/window/main_window.h"
#include "viewer/window/trace_view.h"

#include <QtTest/qtest.h>
#include <QtTest/qtest_widgets.h>

#define VERIFY_NEAR(actual, expected, tolerance)                                                   \
    QVERIFY2(std::abs((actual) - (expected)) <= (tolerance),                                       \
             qPrintable(QString("%1 is not %2").arg(actual).arg(expected)))

namespace tlog::test
{

using namespace tlog::view;

class Driver
{
public:
    explicit Driver(const std::string &path, bool remembers = false) : window(remembers)
    {
        window.resize(1280, 720);
        window.show();
        window.activateWindow();
        if (!QTest::qWaitForWindowActive(&window, patience_ms))
            qFatal("the window never became active");
        if (!path.empty())
            window.open(path);
        settle();
    }

    void settle()
    {
        const auto idle = [this] {
            return !window.loading() && (!window.view() || !view().busy());
        };
        if (!QTest::qWaitFor(idle, patience_ms))
            qFatal("the window never came to rest");
        QCoreApplication::processEvents();
    }

    [[nodiscard]] TraceView &view() const { return *window.view(); }
    [[nodiscard]] Session &session() const { return view().session(); }
    [[nodiscard]] Timeline &timeline() const { return view().timeline(); }

    // One of a rank's lanes, counted from its first.
    [[nodiscard]] QRect lane(RankId rank, int below = 0) const
    {
        const auto frame = timeline().frame();
        const Lane &found = frame.lanes.of_rank(rank)[below];
        return {frame.plot.left(), frame.top(found), frame.plot.width(), found.height};
    }
    // Worked out here, so that a fault in TimeScale does not cancel out.
    [[nodiscard]] int x(Time time) const
    {
        const QRect plot = timeline().frame().plot;
        const Interval shown = session().view();
        return plot.left() + static_cast<int>((time - shown.begin) * plot.width() / shown.length());
    }
    // Near the foot of the lane, clear of names, ticks and arrows.
    [[nodiscard]] QPoint point(RankId rank, Time time, int below = 0) const
    {
        return {x(time), lane(rank, below).bottom() - 2};
    }
    [[nodiscard]] QImage picture() const { return timeline().grab().toImage(); }
    [[nodiscard]] QColor color(RankId rank, Time time, int below = 0) const
    {
        return picture().pixelColor(point(rank, time, below));
    }
    [[nodiscard]] Interval selected_time() const
    {
        return session().run().time_of(session().item());
    }
    [[nodiscard]] RankId selected_rank() const
    {
        return session().item() ? session().trace().threads[session().item().thread].rank : no_rank;
    }

    void press(Qt::Key key, Qt::KeyboardModifiers modifiers = {})
    {
        QTest::keyClick(window.windowHandle(), key, modifiers);
        settle();
    }
    void type(const QString &text)
    {
        QTest::keyClicks(window.focusWidget(), text);
        press(Qt::Key_Return);
    }
    void click(QWidget &widget, QPoint at)
    {
        QTest::mouseClick(&widget, Qt::LeftButton, {}, at);
        settle();
    }
    void drag(QWidget &widget, QPoint from, QPoint to, Qt::KeyboardModifiers modifiers = {})
    {
        QTest::mousePress(&widget, Qt::LeftButton, modifiers, from);
        QTest::mouseMove(&widget, (from + to) / 2);
        QTest::mouseMove(&widget, to);
        QTest::mouseRelease(&widget, Qt::LeftButton, modifiers, to);
        settle();
    }

    MainWindow window;

private:
    static constexpr int patience_ms = 120'000;
};

} // namespace tlog::test
