// The window: it opens traces, and holds the menus and the toolbar.
#pragma once

#include "viewer/model/session.h"
#include "viewer/model/worker.h"
#include "viewer/window/figure.h"
#include "viewer/window/follower.h"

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
    Naming naming; // for every trace that it opens; set before the first
    // Called after each load, with the error if it failed.
    std::function<void(const QString &error)> on_loaded;

    // A running job is read again by itself, unless that is paused.
    [[nodiscard]] bool has_running_job() const;
    [[nodiscard]] bool follows() const { return follows_; }
    void set_following(bool follows);
    bool is_for_picture = false; // then it offers nothing of that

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
    void ask_for_figure();
    FigureStyle figure_style;
    [[nodiscard]] FigureRuns figure_runs() const;
    void reload();
    void set_dark(bool dark);

protected:
    void dragEnterEvent(QDragEnterEvent *event) override;
    void dropEvent(QDropEvent *event) override;
    void closeEvent(QCloseEvent *event) override;

private:
    struct Input {
        std::string path;
        std::shared_ptr<const Run> run{};
        QStringList files{}; // in its folder, just before it was read
        bool was_running = false;

        [[nodiscard]] bool may_change() const;
        [[nodiscard]] bool has_changed() const;
    };
    struct Reading {
        std::vector<Input> inputs;
        std::shared_ptr<const RunPair> pair{};
        QString error{};
    };

    // In the background. It keeps the runs that have not changed. Throws only Cancelled.
    [[nodiscard]] Reading read(std::vector<Input> inputs, const Progress &progress) const;
    void finish_loading(const Reading &reading);
    void present(const Reading &reading);
    void follow();
    void say_following();
    [[nodiscard]] bool is_at_rest() const;

    [[nodiscard]] QWidget *page() const;
    void show_idle();
    void set_title();
    void remember(const QString &path) const;
    [[nodiscard]] QString ask_for_file(const QString &title, const QStringList &suffixes);

    bool remembers_;
    Banner *banner_;
    QStackedWidget *pages_;
    StartPage *start_;
    TraceView *view_ = nullptr;
    PairView *pair_ = nullptr;
    Controls *controls_ = nullptr;
    unsigned loads_ = 0;
    std::vector<Input> inputs_;
    bool follows_ = true;
    int failures_ = 0;
    std::chrono::milliseconds pause_ = Follower::pause_after(0);
    Follower follower_;
    Worker loader_;
};

// The look that the user chose last, or else the desktop's.
bool prefers_dark();

} // namespace tlog::view
