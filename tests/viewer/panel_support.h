// What the tests of the panels share.
#pragma once

#include "bench/trace_writer.h"
#include "tests/viewer/driver.h"
#include "viewer/panels/panel.h"

#include <QBuffer>
#include <QModelIndex>
#include <QPainter>
#include <QSvgGenerator>
#include <QTextDocument>
#include <QToolButton>

namespace tlog::test
{

using bench::ThreadWriter;
using bench::TraceWriter;

inline std::string write(const std::string &name, int ranks,
                         const std::function<Time(TraceWriter &, ThreadWriter &, int)> &body)
{
    TraceWriter trace(scratch(name), ranks);
    for (int rank = 0; rank < ranks; ++rank) {
        ThreadWriter &thread = trace.thread(rank);
        thread.enter("MPI_Init", 0).leave(0);
        const Time end = body(trace, thread, rank);
        thread.enter("MPI_Finalize", end).leave(end);
    }
    trace.finish();
    return scratch(name);
}

inline void meet(ThreadWriter &thread, Time begin, Time end, std::uint32_t line,
                 OTF2_CommRef comm = 0)
{
    thread.enter("MPI_Allreduce", begin, line).on(comm).begin_collective();
    thread.at(end).end_collective(OTF2_COLLECTIVE_OP_ALLREDUCE).leave(end);
}

inline void push(Driver &user, const QString &text)
{
    for (QToolButton *button : user.view().panel().findChildren<QToolButton *>())
        if (button->text() == text)
            return user.click(*button, button->rect().center());
    qFatal("there is no such button");
}

inline QString without_markup(const QString &html)
{
    QTextDocument document;
    document.setHtml(html);
    return document.toPlainText();
}

inline QString cells_of(const QModelIndex &index, std::initializer_list<int> columns)
{
    QStringList cells;
    for (const int column : columns)
        cells << index.siblingAtColumn(column).data().toString().simplified();
    return cells.join('|');
}

inline QString drawn_text(QWidget &widget)
{
    QBuffer buffer;
    QSvgGenerator picture;
    picture.setOutputDevice(&buffer);
    picture.setSize(widget.size());
    QPainter painter(&picture);
    widget.render(&painter);
    painter.end();
    return QString::fromUtf8(buffer.data());
}

} // namespace tlog::test
