// Times tlogview's window at 1920 x 1080, without a display. bench/viewer.py runs it.
//
//   viewer_frames first TRACE       exits once the first full frame is drawn
//   viewer_frames frames TRACE...   prints: zoom, then each trace's median milliseconds a frame
//   viewer_frames flames TRACE...   likewise, with the first four ranks open into flame charts
//   viewer_frames alone TRACE...    likewise, and with one function shown alone
//   viewer_frames search TRACE...   as `frames`, with every wait call lit as a match
#include "analysis/choose_cache.h"
#include "viewer/style/theme.h"
#include "viewer/window/main_window.h"
#include "viewer/window/trace_view.h"

#include <QApplication>

#include <cmath>
#include <cstdio>

namespace
{

using namespace tlog;
using namespace tlog::view;

constexpr int frames_per_zoom = 21;

std::unique_ptr<MainWindow> open(const char *path)
{
    auto window = std::make_unique<MainWindow>(false);
    window->open(path);
    window->resize(1920, 1080);
    window->show();
    while (window->loading())
        QApplication::processEvents(QEventLoop::WaitForMoreEvents);
    if (!window->view()) {
        std::fprintf(stderr, "viewer_frames: cannot open %s\n", path);
        std::_Exit(1);
    }
    // The first round lays the widgets out, and the second paints whatever that left.
    QApplication::processEvents();
    QApplication::processEvents();
    return window;
}

void show_code(Session &session, bool one_function)
{
    RankOrder order = session.order();
    order.open({0, 1, 2, 3});
    session.set_order(order);
    if (one_function)
        session.select_code({session.run().code.named.at(0)});
    QApplication::processEvents();
}

void search(TraceView &view)
{
    Look look = view.session().look();
    look.search = "MPI_Wait";
    view.session().set_look(look);
    while (view.busy())
        QApplication::processEvents(QEventLoop::WaitForMoreEvents);
    QApplication::processEvents();
}

// Each frame shows another part of the run, so that no cache of ours or the processor's helps.
double time_frame(MainWindow &window, double zoom, int frame)
{
    Session &session = window.view()->session();
    const Interval home = session.home();
    const auto length = static_cast<Time>(static_cast<double>(home.length()) * 0.99 / zoom);
    const double place = std::fmod((frame + 1) * 0.6180339887, 1);
    const Time begin =
        home.begin + static_cast<Time>(static_cast<double>(home.length() - length) * place);
    const auto start = std::chrono::steady_clock::now();
    session.jump({begin, begin + length});
    QApplication::processEvents();
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
        .count();
}

} // namespace

int main(int count, char **words)
{
    const std::string_view mode = count > 2 ? words[1] : "";
    if (mode != "first" && mode != "frames" && mode != "flames" && mode != "alone" &&
        mode != "search") {
        std::fputs("usage: viewer_frames first|frames|flames|alone|search TRACE...\n", stderr);
        return 2;
    }
    choose_cache({}, false, {});
    qputenv("QT_QPA_PLATFORM", "offscreen");
    // That platform remarks on each change of a window's size.
    qInstallMessageHandler([](QtMsgType, const QMessageLogContext &, const QString &) {});
    const QApplication application(count, words);
    apply_theme(light_theme());
    std::vector<std::unique_ptr<MainWindow>> windows;
    for (int word = 2; word < count; ++word)
        windows.push_back(open(words[word]));
    for (const auto &window : windows)
        if (mode == "flames" || mode == "alone")
            show_code(window->view()->session(), mode == "alone");
        else if (mode == "search")
            search(*window->view());

    for (int power = 0; mode != "first" && power <= 20; ++power) {
        std::vector<std::vector<double>> times(windows.size());
        for (int frame = 0; frame < frames_per_zoom; ++frame)
            for (std::size_t trace = 0; trace < windows.size(); ++trace)
                times[trace].push_back(time_frame(*windows[trace], 1 << power, frame));
        std::printf("%d", 1 << power);
        for (std::vector<double> &series : times) {
            std::sort(series.begin(), series.end());
            std::printf(" %.2f", series[series.size() / 2]);
        }
        std::puts("");
    }
    std::fflush(stdout);
    std::_Exit(0);
}
