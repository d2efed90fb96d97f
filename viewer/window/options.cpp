#include "viewer/window/options.h"

#include "analysis/wording/input.h"
#include "analysis/wording/wording.h"
#include "viewer/panels/panel.h"
#include "viewer/timeline/lanes.h"
#include "viewer/window/controls.h"
#include "viewer/window/main_window.h"
#include "viewer/window/trace_view.h"

#include <QLineEdit>

#include <getopt.h>

namespace tlog::view
{

const char *const usage = R"(Show the timeline of an MPI program.

Usage: tlogview [OPTION...] [TRACE [TRACE]]

TRACE is a run's folder, an OTF2 anchor file or a classic trace.log.
Two are shown one above the other, on one scale.

  --screenshot FILE   write FILE.png or FILE.svg and exit; needs no display
  --size WxH          in pixels; a screenshot is 1600x900 by default
  --from TIME         show and measure only from this time: 1.5, 20ms
  --to TIME           and only up to this time
  --ranks LIST        only these ranks: 0-3,8
  --panel NAME        balance, findings, details, overlap, profile, durations,
                      matrix, latency, io, threads, totals or none
  --finding N         go to the worst instance of the Nth finding
  --find TEXT         select the first event of this name or site
  --own NAMES         these libraries, files or functions are your own code too
  --not-own NAMES     these are not, so show their callers: comm.c,libhalo
  --color-by WHAT     state, function or overlap
  --sort-by WHAT      rank, waiting, caused-waiting or computing
  --critical-path     lay the critical path over the timeline
  --predict           add what replays predict, as tlog report --predict does
  --no-messages       draw no arrows
  --expand            open every rank into its threads and regions
  --theme NAME        light or dark
  --cache-dir FOLDER  work here, and keep the analysis here, whatever its size
  --no-cache          neither use nor keep an earlier analysis
  -h, --help          print this text
  --version           print the version

In the window, press ? for the keys.
)";

namespace
{

[[noreturn]] void refuse(const std::string &option, const std::string &wanted,
                         const std::string &given)
{
    throw std::invalid_argument(option + " takes " + wanted + ", not '" + given + "'");
}

std::size_t choice(const std::string &option, const std::string &given,
                   const std::vector<std::string> &names)
{
    std::string wanted;
    for (std::size_t place = 0; place < names.size(); ++place) {
        if (names[place] == given)
            return place;
        wanted += (place == 0 ? "" : place + 1 == names.size() ? " or " : ", ") + names[place];
    }
    refuse(option, wanted, given);
}

QSize size_of(const std::string &given)
{
    const QStringList parts = QString::fromStdString(given).split('x');
    const QSize size = parts.size() == 2 ? QSize(parts[0].toInt(), parts[1].toInt()) : QSize();
    if (size.width() < 800 || size.height() < 500 || size.width() > 16000 || size.height() > 16000)
        refuse("--size", "a size from 800x500 to 16000x16000", given);
    return size;
}

void take_value(Options &options, const std::string &option, const std::string &value)
{
    const QString text = QString::fromStdString(value);
    if (option == "--screenshot") {
        if (!text.endsWith(".png", Qt::CaseInsensitive) &&
            !text.endsWith(".svg", Qt::CaseInsensitive))
            refuse(option, "a name that ends in .png or .svg", value);
        options.screenshot = value;
    } else if (option == "--size") {
        options.size = size_of(value);
    } else if (option == "--from" || option == "--to") {
        const auto time = wording::read_time(value);
        if (!time)
            refuse(option, "a time such as 1.5 or 20ms", value);
        options.range = options.range.value_or(Interval{0, forever});
        (option == "--from" ? options.range->begin : options.range->end) = *time;
    } else if (option == "--ranks") {
        options.ranks = value;
    } else if (option == "--panel") {
        std::vector<std::string> names;
        for (const PanelKind &kind : panel_kinds)
            names.emplace_back(kind.name);
        names.emplace_back("none");
        options.panel = names[choice(option, value, names)];
    } else if (option == "--finding") {
        options.finding = text.toUInt();
        if (options.finding == 0)
            refuse(option, "a number from 1", value);
    } else if (option == "--cache-dir") {
        options.cache_folder = value;
    } else if (option == "--find") {
        options.find = value;
    } else if (option == "--own" || option == "--not-own") {
        OwnCode &code = options.naming.own_code;
        if (((option == "--own" ? code.also : code.except) = split_patterns(value)).empty())
            refuse(option, "parts of names, such as libsolver or halo.c,comm.c", value);
    } else if (option == "--color-by") {
        options.look.coloring =
            static_cast<Coloring>(choice(option, value, {"state", "function", "overlap"}));
    } else if (option == "--sort-by") {
        options.sort = static_cast<SortKey>(
            choice(option, value, {"rank", "waiting", "caused-waiting", "computing"}));
    } else if (option == "--theme") {
        options.dark = choice(option, value, {"light", "dark"}) == 1;
    }
}

void take_flag(Options &options, const std::string &option)
{
    options.help |= option == "--help";
    options.version |= option == "--version";
    options.no_cache |= option == "--no-cache";
    options.expand |= option == "--expand";
    options.look.critical_path |= option == "--critical-path";
    options.look.predictions |= option == "--predict";
    options.look.messages &= option != "--no-messages";
}

void apply_order(const Options &options, MainWindow &window)
{
    Session &session = window.view()->session();
    RankOrder order = session.order();
    order.key = options.sort;
    try {
        order.filter = wording::read_ranks(options.ranks, session.trace().ranks.size());
    } catch (const std::invalid_argument &error) {
        throw std::invalid_argument("--ranks " + options.ranks + ": " + error.what());
    }
    if (options.expand)
        order.expanded = expandable_ranks(session.run());
    session.set_order(order);
    window.controls().rank_filter().setText(QString::fromStdString(options.ranks));
}

} // namespace

// Qt's own parser would lose the bytes of a path that is not in the locale's encoding.
Options parse_options(int count, char **words)
{
    std::vector<option> known;
    for (const char *name : {"screenshot", "size", "from", "to", "ranks", "panel", "finding",
                             "find", "color-by", "sort-by", "theme", "own", "not-own", "cache-dir"})
        known.push_back({name, required_argument, nullptr, 0});
    for (const char *name :
         {"critical-path", "predict", "no-messages", "expand", "no-cache", "help", "version"})
        known.push_back({name, no_argument, nullptr, 0});
    known.push_back({});

    Options options;
    optind = 0;
    for (int found = 0, place = 0;
         (found = getopt_long(count, words, ":h", known.data(), &place)) != -1;) {
        if (found == ':')
            throw std::invalid_argument(std::string(words[optind - 1]) + " needs a value");
        if (found == '?')
            throw std::invalid_argument(
                "there is no option " +
                (optopt != 0 ? std::string{'-', static_cast<char>(optopt)} : words[optind - 1]));
        const std::string name = found == 'h' ? "--help" : std::string("--") + known[place].name;
        if (optarg != nullptr)
            take_value(options, name, optarg);
        else
            take_flag(options, name);
    }
    if (count - optind > 2)
        throw std::invalid_argument("give one trace, or two to compare");
    if (count - optind == 2) {
        options.other_trace = words[optind + 1];
        if (options.other_trace.empty() || *words[optind] == '\0')
            throw std::invalid_argument("the name of a trace cannot be empty");
    }
    if (optind < count)
        options.trace = words[optind];
    if (options.trace.empty() && !options.screenshot.empty())
        throw std::invalid_argument("--screenshot needs a trace");
    if (options.range && options.range->length() <= 0)
        throw std::invalid_argument("--to must be later than --from");
    return options;
}

void apply_options(const Options &options, MainWindow &window)
{
    TraceView &view = *window.view();
    Session &session = view.session();
    session.set_look(options.look);
    apply_order(options, window);
    if (options.finding > session.run().whole.findings.size())
        throw std::invalid_argument(
            "--finding: the trace has " +
            wording::counted(session.run().whole.findings.size(), "finding"));
    if (options.finding > 0)
        session.show_finding(options.finding - 1);
    if (options.range) {
        if (options.range->begin >= session.limits().end)
            throw std::invalid_argument("--from lies after the end of the trace, which is at " +
                                        wording::duration(seconds(session.limits().end)));
        session.set_range(options.range);
        session.jump(session.range().value_or(session.home()));
    }
    if (!options.find.empty()) {
        const Item item =
            index::Search(session.trace(), options.find)
                .next(session.order().sorted(session.run().whole), {}, session.view().begin, true);
        if (!item)
            throw std::invalid_argument("--find: no event matches '" + options.find + "'");
        session.reveal(item);
        session.click(item);
    }
    if (!options.panel.empty())
        for (TraceView *each : window.views())
            each->show_panel(options.panel);
}

} // namespace tlog::view
