// The program's source files, which may have moved since it was compiled.
#pragma once

#include "analysis/model/trace.h"

#include <QStringList>

namespace tlog::view
{

struct SourceFile {
    QString path;      // where it was found; empty if it cannot be read
    QStringList lines; // with tabs expanded
    QString notice;    // why it cannot be read, or why its lines may be wrong
};

// `path` is that of a Site.
SourceFile read_source(const Trace &trace, const std::string &path);

// Looks for the trace's files under a folder, by the longest end of each one's path. From then on
// they are read from there, as are all files that moved with them. Returns how many it found.
std::size_t add_source_folder(const Trace &trace, const QString &folder);

// Forgets the added folders. With `remembers`, the moves are kept in the user's settings, and serve
// later for files that are no longer where they were compiled.
void reset_source_folders(bool remembers);

} // namespace tlog::view
