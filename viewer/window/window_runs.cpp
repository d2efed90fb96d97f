// How the window reads one run or two, shows them, and follows those that still run.
#include "analysis/load.h"
#include "libtrace/format/files.h"
#include "viewer/style/text.h"
#include "viewer/window/banner.h"
#include "viewer/window/controls.h"
#include "viewer/window/main_window.h"
#include "viewer/window/pair_view.h"
#include "viewer/window/places.h"
#include "viewer/window/trace_view.h"

#include <QApplication>
#include <QDir>
#include <QLineEdit>
#include <QStackedWidget>
#include <QToolTip>

namespace tlog::view
{
namespace
{

// A reading can fail by chance, when the job removes its raw logs at that moment.
constexpr int most_failures = 3;

bool is_running(TraceView *view)
{
    return view->session().trace().state == RunState::running;
}

QStringList files_in(const std::string &folder)
{
    return QDir(QFile::decodeName(folder.c_str())).entryList();
}

} // namespace

// After its last event a job still converts its logs and makes its reference runs. So a folder
// with raw logs is read once more whenever its files change.
bool MainWindow::Input::may_change() const
{
    return run->trace.state == RunState::running ||
           (was_running && run->trace.state != RunState::killed && files.contains(TLOG_RAW_FOLDER));
}

bool MainWindow::Input::has_changed() const
{
    return run->trace.state == RunState::running || (may_change() && files_in(path) != files);
}

MainWindow::Reading MainWindow::read(std::vector<Input> inputs, const Progress &progress) const
{
    Reading reading;
    std::string path;
    try {
        // The last part of the progress is the comparison's.
        const double share = inputs.size() == 1 ? 1 : 0.45;
        double done = 0;
        const Progress part = [&](const char *stage, double fraction) {
            return progress(stage, done + std::min(share, 1 - done) * fraction);
        };
        for (Input &input : inputs) {
            path = input.path;
            if (!input.run || input.has_changed()) {
                input.files = files_in(path);
                input.run = index::load_indexed(path, part, naming);
                input.was_running |= input.run->trace.state == RunState::running;
            }
            done += share;
        }
        if (inputs.size() == 2)
            reading.pair = compare_runs(inputs[0].run, inputs[1].run, part);
        reading.inputs = std::move(inputs);
    } catch (const std::bad_alloc &) {
        reading.error = plain(path + ": " + no_memory_message());
    } catch (const std::exception &failure) {
        reading.error = plain(failure.what());
    }
    return reading;
}

void MainWindow::show_run(std::shared_ptr<const Run> run)
{
    const std::string path = run->trace.path;
    present({{{path, std::move(run)}}});
}

void MainWindow::present(const Reading &reading)
{
    const auto path_of = [](const Input &input) { return input.run->trace.path; };
    const bool is_same = std::ranges::equal(inputs_, reading.inputs, {}, path_of, path_of);
    const std::unique_ptr<QWidget> old_page(page());
    const std::vector<TraceView *> old_views = is_same ? views() : std::vector<TraceView *>();
    const QString filter = controls_->rank_filter().text();
    inputs_ = reading.inputs;
    failures_ = 0;

    if (pair_)
        pair_->on_activated = nullptr;
    if (reading.pair) {
        pair_ = new PairView(reading.pair, is_same ? pair_ : nullptr);
        view_ = &pair_->active();
        pair_->on_activated = [this] {
            view_ = &pair_->active();
            if (!loading())
                controls_->follow(view_);
        };
    } else {
        pair_ = nullptr;
        view_ = new TraceView(inputs_.front().run, is_same ? view_ : nullptr);
    }
    set_title();
    controls_->follow(view_);
    for (TraceView *view : views())
        controls_->adopt(*view);
    if (is_same)
        controls_->rank_filter().setText(filter);

    const bool was_in_sight = pages_->currentWidget() == old_page.get();
    QWidget *const focus = focusWidget();
    pages_->addWidget(page());
    page()->resize(pages_->size());
    pages_->setCurrentWidget(page());
    QApplication::sendPostedEvents(nullptr, QEvent::LayoutRequest);
    if (!is_same || !was_in_sight || !focus || old_page->isAncestorOf(focus))
        view_->setFocus();
    for (std::size_t side = 0; side < old_views.size(); ++side)
        views()[side]->copy_layout(*old_views[side]);
    if (is_same)
        copy_places(*old_page, *page(), focus);
    follow();
}

bool MainWindow::has_running_job() const
{
    return std::ranges::any_of(views(), is_running);
}

void MainWindow::set_following(bool follows)
{
    follows_ = follows;
    failures_ = 0;
    follower_.begin_round();
    if (loading())
        return;
    follow();
    controls_->follow(view_);
}

void MainWindow::follow()
{
    follower_.stop();
    say_following();
    if (!follows_ || !std::ranges::any_of(inputs_, &Input::may_change))
        return;
    const auto again = [this, inputs = inputs_](const Progress &progress) -> Worker::Delivery {
        return [this, reading = read(inputs, progress)] {
            if (reading.error.isEmpty())
                return present(reading);
            if (++failures_ == most_failures) {
                follows_ = false;
                banner_->say("Cannot follow the job any more: " + reading.error);
            }
            follow();
        };
    };
    follower_.schedule(again, [this] { return std::ranges::any_of(inputs_, &Input::has_changed); });
}

// In the place of the trace's own warning that the job still runs.
void MainWindow::say_following()
{
    for (TraceView *view : views()) {
        if (!is_running(view) || view->warnings().isHidden() || is_for_picture)
            continue;
        const Session &session = view->session();
        const auto pause_s = std::chrono::round<std::chrono::seconds>(pause_).count();
        QString text = "The job is still running. This is the run up to " +
                       length_text(session.trace().span.end) +
                       (follows_ ? QString("; it is read anew every %1 s.").arg(pause_s)
                                 : "; following is paused.");
        if (const std::size_t others = session.trace().warnings.size() - 1; others > 0)
            text += " Findings has " + count_text(others) +
                    (others == 1 ? " more warning." : " more warnings.");
        view->warnings().say(text, follows_ ? "Pause" : "Follow",
                             [this] { set_following(!follows_); });
    }
}

bool MainWindow::is_at_rest() const
{
    return !busy() && QApplication::mouseButtons() == Qt::NoButton &&
           !QApplication::activePopupWidget() && !QApplication::activeModalWidget() &&
           !QToolTip::isVisible();
}

QWidget *MainWindow::page() const
{
    return pair_ ? static_cast<QWidget *>(pair_) : view_;
}

std::vector<TraceView *> MainWindow::views() const
{
    if (pair_)
        return {pair_->sides().begin(), pair_->sides().end()};
    return view_ ? std::vector{view_} : std::vector<TraceView *>();
}

bool MainWindow::busy() const
{
    return loading() || std::ranges::any_of(views(), &TraceView::busy);
}

} // namespace tlog::view
