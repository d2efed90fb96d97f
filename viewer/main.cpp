#include "analysis/choose_cache.h"
#include "analysis/load.h"
#include "analysis/read/trace_files.h"
#include "viewer/panels/panel.h"
#include "viewer/style/text.h"
#include "viewer/style/theme.h"
#include "viewer/window/banner.h"
#include "viewer/window/main_window.h"
#include "viewer/window/options.h"
#include "viewer/window/picture.h"
#include "viewer/window/trace_view.h"

#include <QApplication>
#include <QFile>
#include <QFontInfo>

#include <csignal>
#include <cstdio>
#include <cstdlib>

namespace
{

using namespace tlog::view;

enum Status : std::uint8_t { success = 0, no_result = 1, wrong_call = 2 };

Status fail(Status status, const QString &message)
{
    std::fprintf(stderr, "tlogview: %s\n", qUtf8Printable(message));
    return status;
}

// While it starts, Qt aborts if it cannot reach a display.
void explain_start(QtMsgType type, const QMessageLogContext &, const QString &message)
{
    static QString first_warning;
    if (type == QtWarningMsg && first_warning.isEmpty())
        first_warning = " (" + message.trimmed() + ")";
    if (type == QtFatalMsg)
        std::_Exit(fail(
            no_result,
            "cannot open a window" + first_warning +
                ".\nLog in with ssh -X, or write a picture: tlogview --screenshot FILE.png TRACE"));
}

// Indexes are made while the window paints, where Qt lets no exception pass.
[[noreturn]] void explain_exception()
{
    try {
        if (const std::exception_ptr thrown = std::current_exception())
            std::rethrow_exception(thrown);
    } catch (const std::bad_alloc &) {
        std::_Exit(fail(no_result, plain(tlog::no_memory_message())));
    } catch (const tlog::TraceError &error) {
        std::_Exit(fail(no_result, plain(error.what())));
    } catch (const std::exception &error) {
        fail(no_result, plain(error.what()));
    }
    std::abort();
}

Status write_figure(const Options &options, const MainWindow &window)
{
    const QString &wanted = options.figure_style.font;
    const QString found = QFontInfo(QFont(wanted)).family();
    const QStringList generic = {"", "serif", "sans-serif", "monospace", found};
    if (!generic.contains(wanted, Qt::CaseInsensitive))
        fail(success, "warning: there is no font " + wanted + ", so the figure has " + found);
    try {
        const QString error = save_figure(window.figure_runs(), options.figure_style,
                                          QFile::decodeName(options.figure.c_str()));
        return error.isEmpty() ? success : fail(no_result, error);
    } catch (const std::invalid_argument &wrong) {
        return fail(wrong_call, QString("--size: ") + wrong.what());
    }
}

Status write_picture(const Options &options, MainWindow &window)
{
    QString error;
    window.on_loaded = [&error](const QString &failure) { error = failure; };
    while (window.loading())
        QApplication::processEvents(QEventLoop::WaitForMoreEvents);
    if (!window.view())
        return fail(no_result, error);
    window.show();
    QApplication::sendPostedEvents(nullptr, QEvent::LayoutRequest);
    try {
        apply_options(options, window);
    } catch (const std::invalid_argument &wrong) {
        return fail(wrong_call, wrong.what());
    }
    // The first frame tells the legend how many messages it drew.
    do
        QApplication::processEvents(window.busy() ? QEventLoop::WaitForMoreEvents
                                                  : QEventLoop::AllEvents);
    while (window.busy());

    for (TraceView *view : window.views()) {
        const Run &run = view->session().run();
        std::vector<std::string> warnings = run.trace.warnings;
        for (const PanelKind &kind : panel_kinds)
            if (options.panel == kind.name && !kind.suits(run))
                warnings.push_back("The trace has nothing for --panel " + options.panel + ".");
        for (const std::string &warning : warnings)
            fail(success,
                 "warning: " + plain(window.pair() ? run.trace.path + ": " + warning : warning));
    }
    if (!options.figure.empty())
        return write_figure(options, window);
    error = save_picture(window, QFile::decodeName(options.screenshot.c_str()));
    return error.isEmpty() ? success : fail(no_result, error);
}

Status show_window(const Options &options, MainWindow &window)
{
    window.on_loaded = [&, first = !options.trace.empty()](const QString &error) mutable {
        if (!error.isEmpty())
            fail(no_result, error);
        try {
            if (std::exchange(first, false) && window.view())
                apply_options(options, window);
        } catch (const std::invalid_argument &wrong) {
            window.banner().say(wrong.what());
        }
    };
    window.show();
    QApplication::exec();
    return window.view() || options.trace.empty() ? success : no_result;
}

} // namespace

int main(int count, char **words)
{
    // A size limit on files should give an error message, like a full disk.
    std::signal(SIGXFSZ, SIG_IGN);
    std::set_terminate(explain_exception);
    Options options;
    try {
        options = parse_options(count, words);
        tlog::choose_cache(options.cache_folder, options.no_cache,
                           [](const std::string &note) { fail(success, plain(note)); });
    } catch (const std::invalid_argument &wrong) {
        return fail(wrong_call, QString(wrong.what()) + "; see tlogview --help");
    }
    if (!options.answer.empty()) {
        std::fputs(options.answer.c_str(), stdout);
        return success;
    }

    const std::string &output = options.figure.empty() ? options.screenshot : options.figure;
    for (const std::string &trace : {options.trace, options.other_trace})
        if (tlog::is_file_of_trace(output, trace))
            return fail(wrong_call, plain("will not overwrite " + output +
                                          ", which is a file of the trace " + trace));

    const bool interactive = output.empty();
    if (!interactive) {
        qputenv("QT_QPA_PLATFORM", "offscreen");
        qputenv("QT_QPA_PLATFORMTHEME", "");
    }
    qInstallMessageHandler(explain_start);
    int own_words = 1;
    const QApplication application(own_words, words);
    if (interactive)
        qInstallMessageHandler(nullptr);
    QApplication::setApplicationName("tlogview");
    QApplication::setDesktopFileName("tlogview");
    apply_theme(options.dark.value_or(interactive && prefers_dark()) ? dark_theme()
                                                                     : light_theme());

    MainWindow window(interactive);
    window.naming = options.naming;
    window.is_for_picture = !interactive;
    window.set_following(interactive && options.follows);
    if (!options.trace.empty())
        window.open(options.trace, options.other_trace);
    if (options.size.isValid() || !interactive)
        window.resize(options.size.isValid() ? options.size : QSize(1600, 900));
    return interactive ? show_window(options, window) : write_picture(options, window);
}
