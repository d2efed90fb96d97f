// Asks for a figure's size and font.
#include "viewer/style/theme.h"
#include "viewer/window/figure.h"

#include <QCheckBox>
#include <QDialog>
#include <QDialogButtonBox>
#include <QFontComboBox>
#include <QFormLayout>
#include <QLabel>
#include <QPushButton>
#include <QSpinBox>
#include <QTimer>

namespace tlog::view
{
namespace
{

constexpr QSize preview_size(720, 300);

QDoubleSpinBox *number_box(const char *name, double least, double most, double value)
{
    auto *box = new QDoubleSpinBox;
    box->setAccessibleName(name);
    box->setRange(least, most);
    box->setValue(value);
    return box;
}

QLayout *row_of(std::initializer_list<QWidget *> widgets)
{
    auto *row = new QHBoxLayout;
    for (QWidget *widget : widgets)
        row->addWidget(widget);
    row->addStretch();
    return row;
}

class FigureDialog : public QDialog
{
public:
    FigureDialog(QWidget &parent, FigureRuns runs, FigureStyle &style)
        : QDialog(&parent), runs_(std::move(runs)), style_(style),
          width_(number_box("Width", 0.1, 16000, style.width)),
          height_(number_box("Height", 0, 16000, style.height)),
          font_size_(number_box("Font size", FigureStyle::least_font_size,
                                FigureStyle::most_font_size, style.font_size))
    {
        setWindowTitle("Export a figure");
        height_->setSpecialValueText("automatic");
        for (const char *unit : FigureStyle::units)
            unit_->addItem(unit);
        unit_->setCurrentText(style.unit);
        font_->setFontFilters(QFontComboBox::ScalableFonts);
        font_->setCurrentFont(style.font.isEmpty() ? font() : QFont(style.font));
        font_size_->setDecimals(1);
        font_size_->setSuffix(" pt");
        dpi_->setRange(FigureStyle::least_dpi, FigureStyle::most_dpi);
        dpi_->setValue(style.resolution());
        dpi_->setSuffix(" dpi");
        light_->setChecked(true);
        light_->setEnabled(theme().dark);
        preview_->setFixedSize(preview_size);
        preview_->setAlignment(Qt::AlignCenter);
        preview_->setTextFormat(Qt::PlainText);

        auto *buttons = new QDialogButtonBox(QDialogButtonBox::Cancel);
        save_ = buttons->addButton("Save as PDF, SVG or PNG…", QDialogButtonBox::AcceptRole);
        save_->setDefault(true);
        auto *form = new QFormLayout(this);
        form->addRow(preview_);
        form->addRow("Size", row_of({width_, new QLabel("×"), height_, unit_}));
        form->addRow("Font", row_of({font_, font_size_}));
        form->addRow("Resolution of a PNG", row_of({dpi_}));
        form->addRow("", light_);
        form->addRow(buttons);

        // Typing a number passes through others, which need no picture.
        redraw_.setSingleShot(true);
        redraw_.setInterval(150);
        redraw_.callOnTimeout([this] { show_preview(); });
        for (QDoubleSpinBox *box : {width_, height_, font_size_})
            connect(box, &QDoubleSpinBox::valueChanged, this, [this] { take_values(); });
        connect(dpi_, &QSpinBox::valueChanged, this, [this] { take_values(); });
        connect(font_, &QFontComboBox::currentFontChanged, this, [this] { take_values(); });
        connect(light_, &QCheckBox::toggled, this, [this] { take_values(); });
        connect(unit_, &QComboBox::currentTextChanged, this, [this] { convert_size(); });
        connect(buttons, &QDialogButtonBox::accepted, this, &QDialog::accept);
        connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
        take_values();
        show_preview();
    }

private:
    void take_values()
    {
        style_ = {width_->value(),
                  height_->value(),
                  unit_->currentText(),
                  dpi_->value(),
                  font_->currentFont().family(),
                  font_size_->value(),
                  light_->isChecked()};
        redraw_.start();
    }

    void convert_size()
    {
        const FigureStyle before = style_;
        take_values();
        const double factor = before.points_per_unit() / style_.points_per_unit();
        width_->setValue(before.width * factor);
        height_->setValue(before.height * factor);
    }

    void show_preview()
    {
        redraw_.stop();
        const QSize room = preview_size * devicePixelRatioF();
        FigureStyle shown = style_;
        shown.width *= style_.points_per_unit();
        shown.height *= style_.points_per_unit();
        shown.unit = "pt";
        shown.dpi = std::max(qRound(2 * 72 * room.width() / shown.width), 1);
        try {
            QImage image = draw_figure(runs_, shown)
                               .scaled(room, Qt::KeepAspectRatio, Qt::SmoothTransformation);
            image.setDevicePixelRatio(devicePixelRatioF());
            preview_->setPixmap(QPixmap::fromImage(image));
            save_->setEnabled(true);
        } catch (const std::invalid_argument &wrong) {
            preview_->setText(QString("It does not fit: ") + wrong.what() + '.');
            save_->setEnabled(false);
        }
    }

    FigureRuns runs_;
    FigureStyle &style_;
    QDoubleSpinBox *width_;
    QDoubleSpinBox *height_;
    QDoubleSpinBox *font_size_;
    QComboBox *unit_ = new QComboBox;
    QFontComboBox *font_ = new QFontComboBox;
    QSpinBox *dpi_ = new QSpinBox;
    QCheckBox *light_ = new QCheckBox("Light colours");
    QLabel *preview_ = new QLabel;
    QPushButton *save_ = nullptr;
    QTimer redraw_;
};

} // namespace

QDialog *make_figure_dialog(QWidget &parent, const FigureRuns &runs, FigureStyle &style)
{
    return new FigureDialog(parent, runs, style);
}

} // namespace tlog::view
