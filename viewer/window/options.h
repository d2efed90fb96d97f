// tlogview's command line.
#pragma once

#include "viewer/window/figure.h"

#include <QSize>

namespace tlog::view
{

class MainWindow;

struct Options {
    std::string answer; // to --help or --version; if there is one, nothing else is done
    std::string trace;
    std::string other_trace;
    std::string screenshot;
    std::string figure;
    FigureStyle figure_style;
    bool follows = true;
    QSize size; // invalid unless it was given
    std::optional<bool> dark;
    std::optional<Interval> range;
    std::string ranks;
    std::string panel;
    std::string find;
    std::size_t finding = 0; // from 1
    // Each is a number from 1, "longest" or "typical"; a second one is shown below the first.
    std::vector<std::string> iterations;
    bool chain = false;
    SortKey sort = SortKey::rank;
    Look look;
    Naming naming;
    std::vector<std::string> source_folders;
    bool expand = false;
    std::optional<std::string> cache_folder;
    bool no_cache = false;
};

// Both throw std::invalid_argument; the second if the trace lacks what the options name.
Options parse_options(int count, char **words);
void apply_options(const Options &options, MainWindow &window);

} // namespace tlog::view
