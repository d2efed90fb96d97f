// What the timeline's colours and signs mean.
#pragma once

#include "viewer/style/key.h"

#include <QWidget>

namespace tlog::view
{

class Legend : public QWidget
{
public:
    explicit Legend(Session &session, QWidget *parent = nullptr);

    void set_note(const QString &note);
    // Their entries keep their room, or a change of the legend's height could undo itself.
    void set_bands_in_sight(bool in_sight);
    [[nodiscard]] QString note() const { return note_; }
    [[nodiscard]] QStringList names() const;

protected:
    void paintEvent(QPaintEvent *event) override;
    void resizeEvent(QResizeEvent *event) override;

private:
    struct Entry {
        enum class Sign : std::uint8_t { swatch, long_wait, line, tick, arrow, dashed_arrow };
        Sign sign;
        QString name;
        QColor color;
        bool starts_group = false;
        bool of_bands = false;
        QPoint at{};
    };

    [[nodiscard]] std::vector<Entry> entries() const;
    [[nodiscard]] std::vector<Entry> placed_entries() const;
    void fit();

    Session &session_;
    QString note_;
    bool bands_in_sight_ = true;
};

} // namespace tlog::view
