#include "viewer/window/figure.h"

#include "viewer/style/text.h"
#include "viewer/style/theme.h"
#include "viewer/timeline/frame.h"
#include "viewer/timeline/legend.h"
#include "viewer/window/picture.h"

#include <QApplication>
#include <QPainter>
#include <QPdfWriter>
#include <QPicture>
#include <QRegularExpression>
#include <QResizeEvent>
#include <QSvgGenerator>

#include <deque>
#include <utility>

namespace tlog::view
{
namespace
{

// The timeline's painters count in the pixels of a window whose font has `font_pixels`, and write
// in a slightly smaller one. A figure is such a window, scaled to give that text the chosen size.
constexpr int font_pixels = 13;
constexpr double text_pixels = 12;
constexpr int name_height = 20;
// The window has its chevrons there.
constexpr int left_cut = 18;
constexpr int least_width = 240, most_width = 16000, least_rows_height = 16;
constexpr double points_per_inch = 72;
constexpr double most_pixels = 256e6;

// The painters take their font and colours from the application.
class Restyled
{
public:
    explicit Restyled(const FigureStyle &style)
    {
        QFont font = style.font.isEmpty() ? font_ : QFont(style.font);
        font.setPixelSize(font_pixels);
        // Hinted letters do not keep their widths when they are scaled.
        font.setHintingPreference(QFont::PreferNoHinting);
        if (style.light && theme_.dark)
            apply_theme(light_theme());
        QApplication::setFont(font);
    }
    Restyled(const Restyled &) = delete;
    Restyled &operator=(const Restyled &) = delete;
    ~Restyled()
    {
        QApplication::setFont(font_);
        if (&theme() != &theme_)
            apply_theme(theme_);
    }

private:
    QFont font_ = QApplication::font();
    const Theme &theme_ = theme();
};

// One run's share of the figure.
struct Part {
    Part(const Session &shown, QString title, int width)
        : session(shown), name(std::move(title)), copy(shown.shared_run(), &shown), legend(copy)
    {
        legend.resize(width, legend.height());
        QResizeEvent resized(legend.size(), {});
        QApplication::sendEvent(&legend, &resized);
    }

    const Session &session;
    QString name;
    Session copy; // a session must not outlive a widget that follows it
    Legend legend;
    Lanes lanes;
    int rows_height = 0;
};

class Figure
{
public:
    Figure(const FigureRuns &runs, const FigureStyle &style) : restyled_(style)
    {
        const double points_per_pixel = style.font_size / text_pixels;
        const auto too = [&](const char *how, double pixels) {
            return std::invalid_argument(
                QString("with a font of %1 pt the figure must be %2 %3 %4")
                    .arg(style.font_size)
                    .arg(how)
                    .arg(std::ceil(10 * pixels * points_per_pixel / style.points_per_unit()) / 10)
                    .arg(style.unit)
                    .toStdString());
        };
        points_ = QSizeF(style.width, style.height) * style.points_per_unit();
        const QSizeF pixels = points_ / points_per_pixel;
        if (pixels.width() < least_width)
            throw too("wider: at least", least_width);
        if (std::max(pixels.width(), pixels.height()) > most_width)
            throw too("smaller: at most", most_width);
        size_ = pixels.toSize();

        for (const auto &[session, name] : runs)
            parts_.emplace_back(*session, name, size_.width() + left_cut);
        for (Part &part : parts_)
            part.legend.restrict_to({});
        int fixed = 0, room = 0;
        const auto share_height = [&] {
            fixed = gutter_ = 0;
            for (const Part &part : parts_)
                fixed +=
                    ruler_height + part.legend.height() + (part.name.isEmpty() ? 0 : name_height);
            room = (size_.height() - fixed) / static_cast<int>(runs.size());
            for (Part &part : parts_) {
                lay_out(part, style.height > 0 ? std::max(room, least_rows_height) : 0);
                gutter_ = std::max(gutter_, gutter_of(part));
            }
        };
        share_height();
        drop_empty_bands();
        share_height();
        choose_legends();
        share_height();
        // The legends may have left the rows too thin for overlap bands, and so need less room.
        for (Part &part : parts_) {
            Look look = part.copy.look();
            look.overlap =
                std::ranges::count(part.lanes.all(), Lane::Kind::exchanges, &Lane::kind) > 0;
            look.predictions = false;
            part.copy.set_look(look);
        }
        share_height();
        int tallest = 0;
        int needed = fixed;
        for (const Part &part : parts_) {
            tallest = std::max(tallest, part.rows_height);
            needed += part.rows_height;
        }
        if (style.height > 0 && tallest > room)
            throw too("higher: at least", needed);
        if (style.height <= 0) {
            size_.setHeight(needed);
            points_.setHeight(needed * points_.width() / size_.width());
        }
    }

    [[nodiscard]] QSizeF points() const { return points_; }

    bool paint_on(QPaintDevice &device, QSizeF device_size)
    {
        QPainter painter;
        if (!painter.begin(&device))
            return false;
        painter.scale(device_size.width() / size_.width(), device_size.height() / size_.height());
        painter.fillRect(QRect({}, size_), theme().surface);
        painter.translate(-left_cut, 0);
        for (Part &part : parts_)
            paint(painter, part);
        return painter.end();
    }

private:
    // With no room given, each rank gets a row that holds its name, as long as they are few.
    static void lay_out(Part &part, int room)
    {
        constexpr double natural_pitch = 56, most_natural_height = 400;
        std::optional<double> pitch;
        if (room == 0) {
            const auto ranks = part.session.order().sorted(part.session.run().whole).size();
            pitch = std::min(natural_pitch, most_natural_height / static_cast<double>(ranks));
        }
        part.lanes.lay_out(part.copy, std::max(room, 1), pitch);
        part.rows_height = std::max(room, part.lanes.height());
    }

    // The window's is wide enough for all that may stand there. Plain names need less.
    static int gutter_of(const Part &part)
    {
        const Session &session = part.session;
        const Interval view = session.view();
        const auto is_inner = [](const Lane &lane) {
            return lane.kind != Lane::Kind::ranks && lane.kind != Lane::Kind::exchanges;
        };
        constexpr Time far_into_the_run = 500; // there the ruler's labels may share digits
        if (session.order().key != SortKey::rank || part.lanes.ranks_per_lane() > 1 ||
            view.end / view.length() > far_into_the_run ||
            std::ranges::any_of(part.lanes.all(), is_inner))
            return gutter_width;
        const QFontMetrics metrics(font_of(0.95));
        const auto last = static_cast<RankId>(session.trace().ranks.size() - 1);
        return left_cut + 14 +
               std::max(metrics.horizontalAdvance(rank_text(last)),
                        metrics.horizontalAdvance("overlap") + 8);
    }

    [[nodiscard]] Frame frame_of(const Part &part) const
    {
        const QRect plot(gutter_, ruler_height, size_.width() + left_cut - gutter_ - right_margin,
                         part.rows_height);
        Frame frame{part.session, part.lanes, plot,
                    TimeScale(part.session.view(), plot.left(), plot.width())};
        frame.is_figure = true;
        for (const Lane &lane : part.lanes.all())
            frame.in_sight.push_back(&lane);
        return frame;
    }

    void drop_empty_bands()
    {
        for (Part &part : parts_) {
            Frame frame = frame_of(part);
            std::erase_if(frame.in_sight,
                          [](const Lane *lane) { return lane->kind != Lane::Kind::exchanges; });
            std::set<QRgb> colors = row_colors(frame);
            colors.erase(theme().surface.rgb());
            Look look = part.copy.look();
            look.overlap = !colors.empty();
            look.predictions = false;
            part.copy.set_look(look);
        }
    }

    // The last part's legend is for all, and names only what can be seen.
    void choose_legends()
    {
        const auto draws = [](const auto &paint) {
            QPicture picture;
            QPainter trial(&picture);
            paint(trial);
            trial.end();
            return !picture.boundingRect().isEmpty();
        };
        Legend::Seen in_all;
        for (Part &part : parts_) {
            const Frame frame = frame_of(part);
            const Legend::Seen seen{
                row_colors(frame),
                draws([&](QPainter &trial) { part.legend.set_note(paint_messages(trial, frame)); }),
                draws([&](QPainter &trial) { paint_long_waits(trial, frame); })};
            in_all.colors.insert(seen.colors.begin(), seen.colors.end());
            in_all.arrows |= seen.arrows;
            in_all.long_waits |= seen.long_waits;
            if (&part != &parts_.back())
                part.legend.share_with(parts_.back().legend);
            part.legend.restrict_to(&part == &parts_.back() ? in_all : seen);
        }
    }

    // Leaves the painter below what it has drawn.
    void paint(QPainter &painter, Part &part) const
    {
        if (!part.name.isEmpty()) {
            const QRect box(left_cut + 4, 0, size_.width() - 8, name_height);
            painter.setFont(font_of(0.92, true));
            painter.setPen(theme().text);
            painter.drawText(
                box, Qt::AlignVCenter,
                painter.fontMetrics().elidedText(part.name, Qt::ElideRight, box.width()));
            painter.translate(0, name_height);
        }
        const Frame frame = frame_of(part);
        QImage buffer;
        painter.save();
        const QString note = paint_frame(painter, frame, buffer);
        painter.restore();
        painter.translate(0, frame.plot.bottom() + 1);
        part.legend.set_note(note);
        part.legend.render(&painter, {}, {}, {});
        painter.translate(0, part.legend.height());
    }

    Restyled restyled_;
    QSizeF points_;
    QSize size_;
    int gutter_ = 0;
    std::deque<Part> parts_;
};

QImage image_of(Figure &&figure, int dpi)
{
    const QSizeF pixels = figure.points() * dpi / points_per_inch;
    QImage image;
    if (pixels.width() * pixels.height() <= most_pixels)
        image = QImage(pixels.toSize(), QImage::Format_RGB32);
    if (image.isNull() || !figure.paint_on(image, image.size()))
        throw std::invalid_argument(QString("a picture of %1 x %2 pixels is too large")
                                        .arg(std::llround(pixels.width()))
                                        .arg(std::llround(pixels.height()))
                                        .toStdString());
    constexpr double meters_per_inch = 0.0254;
    image.setDotsPerMeterX(qRound(dpi / meters_per_inch));
    image.setDotsPerMeterY(image.dotsPerMeterX());
    return image;
}

bool write_pdf(Figure &&figure, QIODevice &file)
{
    QPdfWriter pdf(&file);
    pdf.setCreator("tlogview");
    pdf.setPageSize(QPageSize(figure.points(), QPageSize::Point, {}, QPageSize::ExactMatch));
    pdf.setPageMargins({});
    return figure.paint_on(pdf, QSizeF(pdf.width(), pdf.height()));
}

bool write_svg(Figure &&figure, QIODevice &file)
{
    // The generator takes whole units, and writes a font's size in those of its resolution.
    constexpr int units_per_point = 10;
    const QSize size = (figure.points() * units_per_point).toSize();
    QSvgGenerator svg;
    svg.setOutputDevice(&file);
    svg.setResolution(units_per_point * static_cast<int>(points_per_inch));
    svg.setSize(size);
    svg.setViewBox(QRect({}, size));
    svg.setTitle("The timeline of an MPI program");
    svg.setDescription("Made by tlogview");
    return figure.paint_on(svg, size);
}

} // namespace

bool FigureStyle::read_size(const QString &text)
{
    static const QRegularExpression form(
        R"(^(\d*\.?\d+)(mm|cm|in|pt|px|)(?:x(\d*\.?\d+)(mm|cm|in|pt|px|))?$)");
    const QRegularExpressionMatch match = form.match(text);
    const QString first = match.captured(2), second = match.captured(4);
    const bool has_height = !match.captured(3).isEmpty();
    const QString named = has_height ? second : first;
    const double factor = named == "cm" ? 10 : 1;
    width = factor * match.captured(1).toDouble();
    height = factor * match.captured(3).toDouble();
    unit = named.isEmpty() ? "px" : named == "cm" ? "mm" : named;
    return width > 0 && (!has_height || height > 0) && (first.isEmpty() || first == named);
}

double FigureStyle::points_per_unit() const
{
    constexpr double mm_per_inch = 25.4;
    if (unit == "pt")
        return 1;
    return points_per_inch / (unit == "in" ? 1 : unit == "mm" ? mm_per_inch : resolution());
}

QImage draw_figure(const FigureRuns &runs, const FigureStyle &style)
{
    return image_of(Figure(runs, style), style.resolution());
}

QString save_figure(const FigureRuns &runs, const FigureStyle &style, const QString &path)
{
    return save_as(path, figure_suffixes, [&](const QString &suffix, QIODevice &file) {
        if (suffix == "png")
            return draw_figure(runs, style).save(&file, "PNG");
        return (suffix == "pdf" ? write_pdf : write_svg)(Figure(runs, style), file);
    });
}

} // namespace tlog::view
