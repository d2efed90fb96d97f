#include "viewer/panels/sources.h"

#include "viewer/style/text.h"

#include <QDateTime>
#include <QDir>
#include <QSettings>

#include <algorithm>
#include <map>
#include <set>

namespace tlog::view
{
namespace
{

constexpr qint64 largest_source = 32 << 20;
constexpr qsizetype longest_line = 400;
constexpr qsizetype tab_width = 8;
constexpr qsizetype most_remembered = 100;
constexpr const char *moves_key = "source_moves";

// A move is a list of two: how the recorded paths begin, and how they begin now. Newest first.
QVariantList added_moves;
bool remembers_moves = false;

QVariantList remembered_moves()
{
    return remembers_moves ? QSettings("tlog", "tlogview").value(moves_key).toList()
                           : QVariantList();
}

QString recorded_path(const std::string &path)
{
    return QDir::cleanPath(QFile::decodeName(path.c_str()));
}

QString moved(const QString &path, const QVariantList &moves)
{
    for (const QVariant &entry : moves) {
        const QStringList move = entry.toStringList();
        if (move.size() == 2 && path.startsWith(move[0]))
            if (QString now = move[1] + path.mid(move[0].size()); QFileInfo(now).isFile())
                return now;
    }
    return {};
}

QString locate(const std::string &recorded)
{
    const QString path = recorded_path(recorded);
    if (QString now = moved(path, added_moves); !now.isEmpty())
        return now;
    // A ".." after a link leads elsewhere than in the cleaned path.
    for (const QString &there : {QFile::decodeName(recorded.c_str()), path})
        if (QFileInfo(there).isFile())
            return there;
    return moved(path, remembered_moves());
}

// Without the end that the two paths share.
QStringList move_between(const QString &recorded, const QString &found)
{
    QStringList from = recorded.split('/'), to = found.split('/');
    while (!from.empty() && !from.back().isEmpty() && !to.empty() && from.back() == to.back()) {
        from.removeLast();
        to.removeLast();
    }
    return {from.empty() ? "" : from.join('/') + '/', to.join('/') + '/'};
}

QString readable(const QByteArray &bytes)
{
    QString line;
    for (const QChar c : QString::fromUtf8(bytes.left(4 * longest_line)))
        if (c == '\t')
            line += QString(tab_width - line.size() % tab_width, ' ');
        else if (c != '\n' && c != '\r')
            line += c;
    return plain((line.size() > longest_line ? line.left(longest_line) + "…" : line).toStdString());
}

} // namespace

SourceFile read_source(const Trace &trace, const std::string &path)
{
    const QFileInfo info(locate(path));
    if (info.filePath().isEmpty())
        return {{}, {}, "There is no file " + plain(path) + " here."};
    const QString name = plain(info.filePath().toStdString());
    if (info.size() > largest_source)
        return {{}, {}, name + " is too large to show."};
    QFile file(info.filePath());
    if (!file.open(QIODevice::ReadOnly))
        return {{}, {}, "Cannot read " + name + ": " + file.errorString() + "."};

    SourceFile source{info.filePath(), {}, {}};
    while (!file.atEnd())
        source.lines << readable(file.readLine());
    if (info.lastModified() > QFileInfo(QFile::decodeName(trace.path.c_str())).lastModified())
        source.notice = "The file is newer than the trace; its lines may have moved.";
    return source;
}

std::size_t add_source_folder(const Trace &trace, const QString &folder)
{
    std::set<std::string> paths;
    for (const Site &site : trace.sites)
        if (site.line > 0 && !site.path.empty())
            paths.insert(site.path);

    // A file in the folder stands for the recorded one whose path it shares most of. If two share
    // as much, such as a/util.c and b/util.c, it stands for neither.
    struct Match {
        qsizetype shared = 0;
        QString recorded;
    };
    std::map<QString, Match> matches;
    const QDir root(QDir::cleanPath(QDir(folder).absolutePath()));
    for (const std::string &path : paths) {
        const QString recorded = recorded_path(path);
        for (QStringList end = recorded.split('/', Qt::SkipEmptyParts); !end.empty();
             end.removeFirst()) {
            const QString found = QDir::cleanPath(root.filePath(end.join('/')));
            if (!QFileInfo(found).isFile())
                continue;
            const qsizetype shared = recorded.size() - move_between(recorded, found)[0].size();
            if (Match &best = matches[found]; shared >= best.shared)
                best = {shared, shared > best.shared ? recorded : QString()};
            break;
        }
    }

    std::size_t count = 0;
    QVariantList remembered = remembered_moves();
    for (const auto &[found, match] : matches) {
        if (match.recorded.isEmpty())
            continue;
        ++count;
        const QVariant move = move_between(match.recorded, found);
        for (QVariantList *moves : {&added_moves, &remembered}) {
            moves->removeAll(move);
            moves->prepend(move);
        }
    }
    if (remembers_moves && count > 0)
        QSettings("tlog", "tlogview").setValue(moves_key, remembered.mid(0, most_remembered));
    return count;
}

void reset_source_folders(bool remembers)
{
    added_moves.clear();
    remembers_moves = remembers;
}

} // namespace tlog::view
