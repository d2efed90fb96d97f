// The window: it opens traces, and holds the menus and the toolbar.
#pragma once

#include "viewer/model/session.h"
#include "viewer/model/worker.h"

#include <QMainWindow>

class QStackedWidget;

namespace tlog::view
{

class Banner;
class Controls;
class PairView;
struct RunPair;
class StartPage;
class TraceView;

class MainWindow : public QMainWindow
{
public:
    // A window that does not remember leaves the user's settings and recent files alone.
    explicit MainWindow(bool remembers);
    ~MainWindow() override;

    // Loads in the background. The trace that is shown stays until the new one is there.
    // With `other`, it shows both on one scale.
    void open(const std::string &path, const std::string &other = {});
    void cancel_loading();
    [[nodiscard]] bool loading() const { return loader_.busy(); }
    void show_run(std::shared_ptr<const Run> run);
    void show_pair(RunPair pair);
    Naming naming; // for every trace that it opens; set before the first
    // Called after each load, with the error if it failed.
    std::function<void(const QString &error)> on_loaded;

    // Null until a trace is shown. Of two, it is the active one.
    [[nodiscard]] TraceView *view() const { return view_; }
    [[nodiscard]] PairView *pair() const { return pair_; }
    [[nodiscard]] std::vector<TraceView *> views() const;
    [[nodiscard]] bool busy() const;
    [[nodiscard]] Controls &controls() const { return *controls_; }
    [[nodiscard]] Banner &banner() const { return *banner_; }
    [[nodiscard]] QStringList recent() const;

    void ask_for_trace(bool folder);
    void ask_for_other_run();
    void ask_for_picture();
    void reload();
    void set_dark(bool dark);

protected:
    void dragEnterEvent(QDragEnterEvent *event) override;
    void dropEvent(QDropEvent *event) override;
    void closeEvent(QCloseEvent *event) override;

private:
    [[nodiscard]] QWidget *page() const;
    void close_view();
    void show_idle();
    void set_title(const QString &name);
    void finish_loading(std::shared_ptr<const Run> run, const QString &error);
    void remember(const QString &path) const;

    bool remembers_;
    Banner *banner_;
    QStackedWidget *pages_;
    StartPage *start_;
    TraceView *view_ = nullptr;
    PairView *pair_ = nullptr;
    Controls *controls_ = nullptr;
    unsigned loads_ = 0;
    Worker loader_;
};

// The look that the user chose last, or else the desktop's.
bool prefers_dark();

} // namespace tlog::view
