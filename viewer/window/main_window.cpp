#include "viewer/window/main_window.h"

#include "analysis/load.h"
#include "analysis/read/trace_files.h"
#include "viewer/pair/run_pair.h"
#include "viewer/panels/sources.h"
#include "viewer/style/text.h"
#include "viewer/style/theme.h"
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
    : remembers_(remembers), banner_(new Banner), pages_(new QStackedWidget), start_(new StartPage)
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
    if (!remembers_ || !restoreGeometry(settings().value("geometry").toByteArray()))
        resize(QSize(1500, 900).boundedTo(screen()->availableSize()));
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
        std::string error;
        try {
            if (!other.empty())
                return [this, path, other, pair = load_pair(path, other, report, naming)] {
                    set_title(short_name(path) + " and " + short_name(other));
                    show_pair(pair);
                    if (on_loaded)
                        on_loaded({});
                };
            return [this, run = index::load_indexed(path, report, naming)] {
                finish_loading(run, {});
            };
        } catch (const std::bad_alloc &) {
            error = path + ": " + no_memory_message();
        } catch (const std::exception &failure) {
            error = failure.what();
        }
        return [this, error] { finish_loading(nullptr, plain(error)); };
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
}

void MainWindow::finish_loading(std::shared_ptr<const Run> run, const QString &error)
{
    if (run) {
        remember(QFileInfo(QFile::decodeName(run->trace.path.c_str())).absoluteFilePath());
        show_run(std::move(run));
    } else {
        banner_->say("Cannot open the trace: " + error);
        show_idle();
    }
    if (on_loaded)
        on_loaded(error);
}

void MainWindow::set_title(const QString &name)
{
    // Qt would take "[*]" for the place of its mark for unsaved changes.
    setWindowTitle(QString(name).replace("[*]", "[*][*]") + " – tlogview");
}

void MainWindow::show_run(std::shared_ptr<const Run> run)
{
    set_title(short_name(run->trace.path));
    std::optional<Look> look;
    std::optional<Interval> zoomed;
    if (view_ && !pair_ && view_->session().trace().path == run->trace.path) {
        const Session &old = view_->session();
        look = old.look();
        // A view of the whole run grows with a running job.
        if (old.view().length() < old.home().length())
            zoomed = old.view();
    }
    close_view();
    view_ = new TraceView(std::move(run));
    if (look)
        view_->session().set_look(*look);
    if (zoomed)
        view_->session().jump(*zoomed);
    controls_->adopt(*view_);
    pages_->addWidget(view_);
    view_->resize(pages_->size());
    show_idle();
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

void MainWindow::ask_for_picture()
{
    QFileDialog dialog(this, "Export a picture", "timeline", "PNG (*.png);;SVG (*.svg)");
    dialog.setAcceptMode(QFileDialog::AcceptSave);
    dialog.setDefaultSuffix("png");
    connect(&dialog, &QFileDialog::filterSelected, this, [&dialog](const QString &filter) {
        dialog.setDefaultSuffix(filter.left(3).toLower());
    });
    if (dialog.exec() != QDialog::Accepted || !view_)
        return;
    const QString path = dialog.selectedFiles().front();
    for (TraceView *view : views())
        if (is_file_of_trace(bytes_of(path), view->session().trace().path)) {
            banner_->say("Will not overwrite " + path + ", which is a file of the trace.");
            return;
        }
    if (const QString error = save_picture(*page(), path); !error.isEmpty())
        banner_->say(error);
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
