// What the timeline's colours and signs mean. A click on a function selects it.
#pragma once

#include "viewer/style/key.h"

#include <QPointer>
#include <QWidget>

#include <set>

namespace tlog::view
{

class Legend : public QWidget
{
public:
    explicit Legend(Session &session, QWidget *parent = nullptr);

    void set_note(const QString &note);
    // Their entries keep their room, or a change of the legend's height could undo itself.
    void set_bands_in_sight(bool in_sight);
    // All that a figure shows. With no colours, only the note is left.
    struct Seen {
        std::set<QRgb> colors;
        bool arrows = false;
        bool long_waits = false;
    };
    void restrict_to(Seen seen);
    // Leaves out what that legend has too.
    void share_with(Legend &below);
    [[nodiscard]] QString note() const { return note_; }
    [[nodiscard]] QStringList names() const;
    // Empty if there is no such entry.
    [[nodiscard]] QRect box_of(const QString &name) const;

protected:
    bool event(QEvent *event) override;
    void paintEvent(QPaintEvent *event) override;
    void resizeEvent(QResizeEvent *event) override;
    void mousePressEvent(QMouseEvent *event) override;

private:
    struct Entry {
        enum class Sign : std::uint8_t {
            swatch,
            heading,
            long_wait,
            line,
            tick,
            dots,
            arrow,
            dashed_arrow,
        };
        Sign sign;
        QString name;
        QColor color;
        QString meaning{};
        CodeChoice code{};
        bool of_bands = false;
        QRect box{};
    };

    void add_states(std::vector<Entry> &found) const;
    void add_code(std::vector<Entry> &found) const;
    void add_bands(std::vector<Entry> &found) const;
    [[nodiscard]] std::optional<Entry> entry_at(QPoint point) const;
    void drop_needless_entries();
    void fit();

    Session &session_;
    std::vector<Entry> entries_;
    std::optional<Seen> only_;
    QPointer<Legend> below_;
    std::vector<QPointer<Legend>> above_;
    QString note_;
    bool bands_in_sight_ = true;
};

} // namespace tlog::view
