// The window's part in showing two runs.
#include "viewer/window/controls.h"
#include "viewer/window/main_window.h"
#include "viewer/window/pair_view.h"
#include "viewer/window/trace_view.h"

#include <QFile>
#include <QFileDialog>
#include <QStackedWidget>

namespace tlog::view
{

void MainWindow::show_pair(RunPair pair)
{
    close_view();
    pair_ = new PairView(std::move(pair));
    for (TraceView *side : pair_->sides())
        controls_->adopt(*side);
    view_ = &pair_->active();
    pair_->on_activated = [this] {
        view_ = &pair_->active();
        if (!loading())
            controls_->follow(view_);
    };
    pages_->addWidget(pair_);
    pair_->resize(pages_->size());
    show_idle();
}

void MainWindow::close_view()
{
    controls_->follow(nullptr);
    delete page();
    view_ = nullptr;
    pair_ = nullptr;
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

void MainWindow::ask_for_other_run()
{
    const QString path = QFileDialog::getExistingDirectory(this, "Compare with a run's folder");
    if (!path.isEmpty() && view_)
        open(std::string(views().front()->session().trace().path),
             QFile::encodeName(path).toStdString());
}

} // namespace tlog::view
