#include "viewer/window/main_window.h"

#include "analysis/read/trace_files.h"
#include "analysis/wording/run.h"
#include "viewer/model/navigation.h"
#include "viewer/panels/sources.h"
#include "viewer/style/text.h"
#include "viewer/style/theme.h"
#include "viewer/timeline/iteration_strip.h"
#include "viewer/timeline/timeline.h"
#include "viewer/window/banner.h"
#include "viewer/window/controls.h"
#include "viewer/window/picture.h"
#include "viewer/window/start_page.h"
#include "viewer/window/trace_view.h"

#include <QBoxLayout>
#include <QDropEvent>
#include <QFileDialog>
#include <QMimeData>
#include <QScreen>
#include <QSettings>
#include <QStackedWidget>
#include <QStyle>

namespace tlog::view
{
namespace
{

constexpr qsizetype most_recent = 8;
constexpr std::chrono::milliseconds progress_pause{60};

QSettings settings()
{
    return QSettings("tlog", "tlogview");
}

std::string bytes_of(const QString &path)
{
    return QFile::encodeName(path).toStdString();
}

// An archive is best known by its folder, since every anchor file has the same name.
QString short_name(const std::string &path)
{
    const QFileInfo file(
        QDir::cleanPath(QFileInfo(QFile::decodeName(path.c_str())).absoluteFilePath()));
    return plain((file.isDir() ? file.fileName() : file.dir().dirName() + '/' + file.fileName())
                     .toStdString());
}

QString dropped_path(const QMimeData &data)
{
    return data.hasUrls() ? data.urls().front().toLocalFile() : QString();
}

} // namespace

bool prefers_dark()
{
    return settings().value("dark", desktop_is_dark()).toBool();
}

MainWindow::MainWindow(bool remembers)
    : remembers_(remembers), banner_(new Banner), pages_(new QStackedWidget), start_(new StartPage),
      follower_([this] { return is_at_rest(); })
{
    auto *centre = new QWidget;
    auto *layout = new QVBoxLayout(centre);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->setSpacing(0);
    layout->addWidget(banner_);
    layout->addWidget(pages_, 1);
    pages_->addWidget(start_);
    setCentralWidget(centre);
    controls_ = new Controls(*this);
    reset_source_folders(remembers);

    setWindowTitle("tlogview");
    setWindowIcon(application_icon());
    setAcceptDrops(true);
    setContextMenuPolicy(Qt::NoContextMenu);
    follower_.on_pause = [this](std::chrono::milliseconds pause) {
        pause_ = pause;
        say_following();
    };
    // The desktop adds a frame and a title bar.
    const QRect room = screen()->availableGeometry().adjusted(8, 32, -8, -8);
    if (!remembers_ || !restoreGeometry(settings().value("geometry").toByteArray()))
        setGeometry(QStyle::alignedRect(Qt::LeftToRight, Qt::AlignCenter,
                                        QSize(1500, 900).boundedTo(room.size()), room));
    show_idle();
}

MainWindow::~MainWindow() = default;

void MainWindow::show_idle()
{
    controls_->follow(view_);
    if (view_) {
        pages_->setCurrentWidget(page());
        view_->setFocus();
        return;
    }
    std::vector<StartPage::Choice> files;
    for (const QString &path : recent())
        files.push_back({plain(path.toStdString()), [this, path] { open(bytes_of(path)); }});
    start_->welcome({{"Open a run's folder…", [this] { ask_for_trace(true); }},
                     {"Open a file…", [this] { ask_for_trace(false); }}},
                    files);
}

void MainWindow::open(const std::string &path, const std::string &other)
{
    follower_.stop();
    follower_.begin_round();
    loader_.start([this, path, other,
                   load = ++loads_](const Worker::Stale &stale) -> Worker::Delivery {
        auto last = std::chrono::steady_clock::now();
        const auto report = [&](const char *stage, double fraction) {
            if (const auto now = std::chrono::steady_clock::now(); now - last > progress_pause) {
                last = now;
                QMetaObject::invokeMethod(
                    this,
                    [this, load, fraction, text = QString(stage)] {
                        if (load == loads_)
                            start_->set_progress(text, fraction);
                    },
                    Qt::QueuedConnection);
            }
            return !stale;
        };
        std::vector<Input> inputs(other.empty() ? 1 : 2);
        inputs.back().path = other;
        inputs.front().path = path;
        return [this, reading = read(inputs, report)] { finish_loading(reading); };
    });
    banner_->hide();
    start_->begin_loading(short_name(path) + (other.empty() ? "" : " and " + short_name(other)),
                          [this] { cancel_loading(); });
    pages_->setCurrentWidget(start_);
    controls_->follow(nullptr);
}

void MainWindow::cancel_loading()
{
    loader_.cancel();
    show_idle();
    follow();
}

void MainWindow::finish_loading(const Reading &reading)
{
    if (reading.error.isEmpty()) {
        present(reading);
        if (!pair_)
            remember(QFileInfo(QFile::decodeName(view_->session().trace().path.c_str()))
                         .absoluteFilePath());
    } else {
        banner_->say("Cannot open the trace: " + reading.error);
        show_idle();
        follow();
    }
    if (on_loaded)
        on_loaded(reading.error);
}

void MainWindow::set_title()
{
    const Trace &first = inputs_.front().run->trace;
    QString name = short_name(first.path);
    if (pair_)
        name += " and " + short_name(inputs_.back().run->trace.path);
    else if (const std::string own = wording::short_name(first.run, ""); !own.empty())
        name += " · " + plain(own);
    if (!pair_ && has_running_job())
        name += " (running, " + length_text(first.span.end) + ')';
    // Qt would take "[*]" for the place of its mark for unsaved changes.
    setWindowTitle(name.replace("[*]", "[*][*]") + " – tlogview");
}

void MainWindow::reload()
{
    if (view_)
        open(std::string(views().front()->session().trace().path),
             pair_ ? views().back()->session().trace().path : "");
}

QStringList MainWindow::recent() const
{
    return remembers_ ? settings().value("recent").toStringList() : QStringList();
}

void MainWindow::remember(const QString &path) const
{
    QStringList paths = recent();
    paths.removeAll(QDir::cleanPath(path));
    paths.prepend(QDir::cleanPath(path));
    if (remembers_)
        settings().setValue("recent", paths.mid(0, most_recent));
}

void MainWindow::ask_for_trace(bool folder)
{
    const QString path = folder
                             ? QFileDialog::getExistingDirectory(this, "Open a run's folder")
                             : QFileDialog::getOpenFileName(this, "Open a trace", {},
                                                            "Traces (*.otf2 *.log);;All files (*)");
    if (!path.isEmpty())
        open(bytes_of(path));
}

void MainWindow::ask_for_other_run()
{
    const QString path = QFileDialog::getExistingDirectory(this, "Compare with a run's folder");
    if (!path.isEmpty() && view_)
        open(std::string(views().front()->session().trace().path), bytes_of(path));
}

// Empty if there is none to write.
QString MainWindow::ask_for_file(const QString &title, const QStringList &suffixes)
{
    QStringList filters;
    for (const QString &suffix : suffixes)
        filters << suffix.toUpper() + " (*." + suffix + ')';
    QFileDialog dialog(this, title, "timeline", filters.join(";;"));
    dialog.setAcceptMode(QFileDialog::AcceptSave);
    dialog.setDefaultSuffix(suffixes.front());
    connect(&dialog, &QFileDialog::filterSelected, this, [&dialog](const QString &filter) {
        dialog.setDefaultSuffix(filter.left(3).toLower());
    });
    if (dialog.exec() != QDialog::Accepted || !view_)
        return {};
    QString path = dialog.selectedFiles().front();
    for (TraceView *view : views())
        if (is_file_of_trace(bytes_of(path), view->session().trace().path)) {
            banner_->say("Will not overwrite " + path + ", which is a file of the trace.");
            return {};
        }
    return path;
}

void MainWindow::ask_for_picture()
{
    const QString path = ask_for_file("Save a picture of the window", picture_suffixes);
    if (const QString error = path.isEmpty() ? "" : save_picture(*page(), path); !error.isEmpty())
        banner_->say(error);
}

FigureRuns MainWindow::figure_runs() const
{
    FigureRuns runs;
    for (TraceView *view : views()) {
        const Session &session = view->session();
        QString name;
        if (pair_)
            name = (runs.empty() ? "A: " : "B: ") +
                   plain(wording::short_name(session.trace().run,
                                             short_name(session.trace().path).toStdString()));
        const auto of = [&name](std::optional<std::size_t> iteration) {
            return !iteration ? name
                              : (name.isEmpty() ? "Iteration " : name + ", iteration ") +
                                    count_text(*iteration + 1);
        };
        const Timeline *second = view->second_iteration().timeline();
        runs.emplace_back(&session, of(current_iteration(session)));
        if (second)
            runs.emplace_back(&second->frame().session, of(second_iteration(session)));
    }
    return runs;
}

void MainWindow::ask_for_figure()
{
    const std::unique_ptr<QDialog> dialog(make_figure_dialog(*this, figure_runs(), figure_style));
    const QString path = dialog->exec() == QDialog::Accepted
                             ? ask_for_file("Export a figure", figure_suffixes)
                             : QString();
    if (path.isEmpty())
        return;
    try {
        if (const QString error = save_figure(figure_runs(), figure_style, path); !error.isEmpty())
            banner_->say(error);
    } catch (const std::invalid_argument &wrong) {
        banner_->say("Cannot write " + path + ": " + wrong.what() + '.');
    }
}

void MainWindow::set_dark(bool dark)
{
    apply_theme(dark ? dark_theme() : light_theme());
    if (remembers_)
        settings().setValue("dark", dark);
    if (view_)
        view_->session().set_look(view_->session().look());
}

void MainWindow::dragEnterEvent(QDragEnterEvent *event)
{
    if (!dropped_path(*event->mimeData()).isEmpty())
        event->acceptProposedAction();
}

void MainWindow::dropEvent(QDropEvent *event)
{
    open(bytes_of(dropped_path(*event->mimeData())));
}

void MainWindow::closeEvent(QCloseEvent *)
{
    if (remembers_)
        settings().setValue("geometry", saveGeometry());
}

} // namespace tlog::view
