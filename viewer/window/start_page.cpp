#include "viewer/window/start_page.h"

#include "viewer/style/theme.h"

#include <QBoxLayout>
#include <QLabel>
#include <QProgressBar>
#include <QPushButton>
#include <QToolButton>

namespace tlog::view
{
namespace
{

constexpr int column_width = 520;

QLabel *label_of(const QString &text, const QFont &font, QPalette::ColorRole role)
{
    auto *label = new QLabel;
    label->setTextFormat(Qt::PlainText);
    label->setText(text);
    label->setFont(font);
    label->setForegroundRole(role);
    label->setAlignment(Qt::AlignCenter);
    return label;
}

} // namespace

StartPage::StartPage(QWidget *parent) : QWidget(parent)
{
    new QVBoxLayout(this);
}

void StartPage::begin(const QString &title, const QString &text)
{
    // Later, since one of its buttons may have brought us here.
    if (content_) {
        content_->hide();
        content_->deleteLater();
    }
    content_ = new QWidget;
    content_->setFixedWidth(column_width);
    static_cast<QVBoxLayout *>(layout())->addWidget(content_, 0, Qt::AlignCenter);
    column_ = new QVBoxLayout(content_);
    column_->setSpacing(12);
    const QFont large = font_of(1.5, true);
    column_->addWidget(
        label_of(QFontMetrics(large).elidedText(title, Qt::ElideMiddle, column_width - 30), large,
                 QPalette::WindowText));
    column_->addWidget(text_ = label_of(text, font_of(1), QPalette::PlaceholderText));
    progress_ = nullptr;
}

void StartPage::add_buttons(const std::vector<Choice> &buttons)
{
    auto *row = new QHBoxLayout;
    row->addStretch();
    for (const Choice &choice : buttons) {
        auto *button = new QPushButton(choice.text);
        connect(button, &QPushButton::clicked, this, choice.choose);
        row->addWidget(button);
    }
    row->addStretch();
    column_->addLayout(row);
}

void StartPage::welcome(const std::vector<Choice> &buttons, const std::vector<Choice> &recent)
{
    begin("Open a trace", "Drop a run's folder, an OTF2 file or a trace.log here.\nTo record one:  "
                          "mpiexec -n 4 tlog run ./app");
    add_buttons(buttons);
    if (recent.empty())
        return;
    column_->addSpacing(10);
    column_->addWidget(label_of("Recent", font_of(1), QPalette::PlaceholderText));
    auto *list = new QVBoxLayout;
    list->setSpacing(0);
    for (const Choice &choice : recent) {
        auto *button = new QToolButton;
        button->setText(fontMetrics()
                            .elidedText(choice.text, Qt::ElideLeft, column_width - 60)
                            .replace('&', "&&"));
        connect(button, &QToolButton::clicked, this, choice.choose);
        list->addWidget(button, 0, Qt::AlignHCenter);
    }
    column_->addLayout(list);
}

void StartPage::begin_loading(const QString &path, const std::function<void()> &cancel)
{
    begin(path, "Opening");
    progress_ = new QProgressBar;
    progress_->setTextVisible(false);
    progress_->setRange(0, 1000);
    progress_->setValue(0);
    column_->addWidget(progress_);
    add_buttons({{"Cancel", cancel}});
}

void StartPage::set_progress(const QString &stage, double fraction)
{
    if (!progress_)
        return;
    text_->setText(stage);
    progress_->setValue(qRound(fraction * progress_->maximum()));
}

} // namespace tlog::view
