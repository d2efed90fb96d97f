#include "viewer/window/options.h"

#include "analysis/index/landmarks.h"
#include "analysis/index/matches.h"
#include "analysis/wording/input.h"
#include "analysis/wording/wording.h"
#include "config.h"
#include "viewer/model/navigation.h"
#include "viewer/panels/panel.h"
#include "viewer/panels/sources.h"
#include "viewer/timeline/lanes.h"
#include "viewer/window/controls.h"
#include "viewer/window/main_window.h"
#include "viewer/window/pair_view.h"
#include "viewer/window/picture.h"
#include "viewer/window/trace_view.h"

#include <CLI/CLI.hpp>
#include <QFileInfo>
#include <QLineEdit>

namespace tlog::view
{
namespace
{

// Thrown by an option that cannot use its value, to say what it takes.
struct Wants {
    std::string what;
};

void add_value(CLI::App &app, const std::string &name, const char *value_name,
               const std::string &help, const std::function<void(const std::string &)> &take)
{
    const auto checked = [name, take](const std::string &given) {
        try {
            take(given);
        } catch (const Wants &wants) {
            throw std::invalid_argument(name + " takes " + wants.what + ", not '" + given + "'");
        }
    };
    app.add_option_function<std::string>(name, checked, help)->type_name(value_name)->take_last();
}

void add_text(CLI::App &app, const std::string &name, const char *value_name,
              const std::string &help, std::string &text)
{
    add_value(app, name, value_name, help, [&text](const std::string &given) { text = given; });
}

template <class Value>
void add_choice(CLI::App &app, const std::string &name, Value &chosen,
                const std::vector<std::pair<std::string, Value>> &choices)
{
    std::string list;
    for (const auto &choice : choices)
        list += (list.empty() ? "" : &choice == &choices.back() ? " or " : ", ") + choice.first;
    add_value(app, name, "NAME", list, [&chosen, choices, list](const std::string &given) {
        const auto found = std::ranges::find(choices, given, &std::pair<std::string, Value>::first);
        if (found == choices.end())
            throw Wants{list};
        chosen = found->second;
    });
}

void add_switch(CLI::App &app, const std::string &name, const std::string &help, bool &flag,
                bool value = true)
{
    app.add_flag_callback(
        name, [&flag, value] { flag = value; }, help);
}

// What it means depends on whether there is a figure.
void take_size(Options &options, const std::string &given)
{
    const QString text = QString::fromStdString(given);
    const auto refuse = [&given](const std::string &wanted) {
        throw std::invalid_argument("--size takes " + wanted + ", not '" + given + "'");
    };
    if (!options.figure.empty()) {
        if (!options.figure_style.read_size(text))
            refuse("a size such as 170x60mm, 85mm, 7x2.5in, 480x170pt or 1200x400");
        return;
    }
    const QStringList parts = text.split('x');
    const QSize size = parts.size() == 2 ? QSize(parts[0].toInt(), parts[1].toInt()) : QSize();
    if (size.width() < 800 || size.height() < 500 || size.width() > 16000 || size.height() > 16000)
        refuse("a size from 800x500 to 16000x16000");
    options.size = size;
}

void declare_output(CLI::App &app, Options &options, std::optional<std::string> &size)
{
    const auto file = [](std::string &name, const QStringList &suffixes) {
        return [&name, &suffixes](const std::string &given) {
            if (suffix_among(QString::fromStdString(name = given), suffixes).isEmpty())
                throw Wants{name_wanted(suffixes).toStdString()};
        };
    };
    const auto number = [](const std::string &given, double least, double most) {
        const double value = QString::fromStdString(given).toDouble();
        if (value >= least && value <= most)
            return value;
        throw Wants{QString("a number from %1 to %2").arg(least).arg(most).toStdString()};
    };
    FigureStyle &style = options.figure_style;
    add_value(app, "--screenshot", "FILE", "write the window as .png or .svg, with no display",
              file(options.screenshot, picture_suffixes));
    add_value(app, "--figure", "FILE", "write the timeline alone as .pdf, .svg or .png, likewise",
              file(options.figure, figure_suffixes));
    add_value(app, "--size", "WxH", "in pixels; of a figure also 170x60mm, 7x2in, or 85mm",
              [&size](const std::string &given) { size = given; });
    add_value(app, "--font", "FAMILY", "a figure's font",
              [&style](const std::string &given) { style.font = QString::fromStdString(given); });
    add_value(app, "--font-size", "PT", "and its size in points; 8 by default",
              [&style, number](const std::string &given) {
                  style.font_size =
                      number(given, FigureStyle::least_font_size, FigureStyle::most_font_size);
              });
    add_value(app, "--dpi", "N", "a figure's resolution; 300, or 96 for a size in pixels",
              [&style, number](const std::string &given) {
                  style.dpi = qRound(number(given, FigureStyle::least_dpi, FigureStyle::most_dpi));
              });
}

void declare_selection(CLI::App &app, Options &options)
{
    const auto limit = [&options](Time Interval::*end) {
        return [&options, end](const std::string &given) {
            const auto time = wording::read_time(given);
            if (!time)
                throw Wants{"a time such as 1.5 or 20ms"};
            options.range = options.range.value_or(Interval{0, forever});
            (*options.range).*end = *time;
        };
    };
    add_value(app, "--from", "TIME", "show and measure only from this time: 1.5, 20ms",
              limit(&Interval::begin));
    add_value(app, "--to", "TIME", "and only up to this time", limit(&Interval::end));
    add_text(app, "--ranks", "LIST", "only these ranks: 0-3,8", options.ranks);
    add_value(app, "--finding", "N", "go to the worst instance of the Nth finding",
              [&options](const std::string &given) {
                  options.finding = QString::fromStdString(given).toUInt();
                  if (options.finding == 0)
                      throw Wants{"a number from 1"};
              });
    add_text(app, "--find", "TEXT", "light all that matches, and select the first", options.find);
    add_value(app, "--iteration", "N[,M]",
              "show the Nth, longest or typical one, and another below",
              [&options](const std::string &given) {
                  options.iterations.clear();
                  for (const QString &one : QString::fromStdString(given).split(',')) {
                      if ((one != "longest" && one != "typical" && one.toUInt() == 0) ||
                          options.iterations.size() == 2)
                          throw Wants{"one or two of longest, typical and numbers from 1"};
                      options.iterations.push_back(one.toStdString());
                  }
              });
    add_switch(app, "--chain", "follow the selected or the worst wait to its root", options.chain);
}

void declare_look(CLI::App &app, Options &options)
{
    std::vector<std::pair<std::string, std::string>> panels;
    for (const PanelKind &kind : panel_kinds)
        panels.emplace_back(kind.name, kind.name);
    panels.emplace_back("none", "none");
    add_choice(app, "--panel", options.panel, panels);
    add_choice(app, "--color-by", options.look.coloring,
               {{"state", Coloring::state},
                {"function", Coloring::function},
                {"overlap", Coloring::overlap},
                {"code", Coloring::code},
                {"region", Coloring::region}});
    add_choice(app, "--sort-by", options.sort,
               {{"rank", SortKey::rank},
                {"waiting", SortKey::waiting},
                {"caused-waiting", SortKey::caused_waiting},
                {"computing", SortKey::computing}});
    add_switch(app, "--critical-path", "lay the critical path over the timeline",
               options.look.critical_path);
    add_switch(app, "--predict", "add what replays predict, as tlog report --predict does",
               options.look.predictions);
    add_switch(app, "--follow-zoom", "let the panels cover the time in view",
               options.look.panels_follow_view);
    add_switch(app, "--no-messages", "draw no arrows", options.look.messages, false);
    add_value(app, "--messages", "FILTER",
              "draw only these: 'from=0-3 to=8 size=1KiB- tag=7 wait=1ms'",
              [&options](const std::string &given) {
                  for (const QString &condition :
                       QString::fromStdString(given).split(' ', Qt::SkipEmptyParts)) {
                      if (condition.section('=', 1).isEmpty())
                          throw Wants{"conditions such as 'size=1KiB- tag=7'"};
                      options.look.message_filter[condition.section('=', 0, 0).toStdString()] =
                          condition.section('=', 1).toStdString();
                  }
              });
    add_value(app, "--arrow-density", "FACTOR", "draw this many times the usual number of arrows",
              [&options](const std::string &given) {
                  options.look.arrow_density = QString::fromStdString(given).toDouble();
                  if (!(options.look.arrow_density >= 0.05 && options.look.arrow_density <= 32))
                      throw Wants{"a number from 0.05 to 32"};
              });
    add_switch(app, "--expand", "open every rank into its threads and regions", options.expand);
    add_choice(app, "--theme", options.dark, {{"light", false}, {"dark", true}});
}

void declare_reading(CLI::App &app, Options &options)
{
    const auto patterns = [](std::vector<std::string> &list) {
        return [&list](const std::string &given) {
            if ((list = split_patterns(given)).empty())
                throw Wants{"parts of names, such as libsolver or halo.c,comm.c"};
        };
    };
    add_value(app, "--own", "NAMES", "these libraries, files or functions are your own code too",
              patterns(options.naming.own_code.also));
    add_value(app, "--not-own", "NAMES", "these are not, so show their callers: comm.c,libhalo",
              patterns(options.naming.own_code.except));
    app.add_option("--source-dir", options.source_folders,
                   "the sources are in this folder now; may be repeated")
        ->type_name("FOLDER")
        ->allow_extra_args(false)
        ->each([](const std::string &given) {
            if (!QFileInfo(QFile::decodeName(given.c_str())).isDir())
                throw std::invalid_argument("--source-dir takes a folder, not '" + given + "'");
        });
    add_value(app, "--cache-dir", "FOLDER",
              "work here, and keep the analysis here, whatever its size",
              [&options](const std::string &given) { options.cache_folder = given; });
    add_switch(app, "--no-follow", "do not read a running job again", options.follows, false);
    add_switch(app, "--no-cache", "neither use nor keep an earlier analysis", options.no_cache);
}

// Released versions took any unique beginning of these names, as getopt does.
std::string in_full(const CLI::App &app, const std::string &name)
{
    std::vector<std::string> matches;
    for (const std::string_view known :
         {"--screenshot", "--size",        "--from",    "--to",        "--ranks",
          "--panel",      "--finding",     "--find",    "--color-by",  "--sort-by",
          "--theme",      "--own",         "--not-own", "--cache-dir", "--critical-path",
          "--predict",    "--no-messages", "--expand",  "--no-cache",  "--help",
          "--version"})
        if (known.starts_with(name))
            matches.emplace_back(known);
    return matches.size() == 1 && !app.get_option_no_throw(name) ? matches.front() : name;
}

// The words as CLI11 takes them: the last first, names in full, and each value on its own.
std::vector<std::string> words_for(const CLI::App &app, int count, char **given)
{
    std::vector<std::string> words;
    bool has_options = true;
    for (int place = 1; place < count; ++place) {
        const std::string word = given[place];
        has_options = has_options && word != "--";
        if (!has_options || !word.starts_with('-') || word == "-") {
            words.push_back(word);
            continue;
        }
        const std::size_t equals = word.find('=');
        const std::string name = in_full(app, word.substr(0, equals));
        const CLI::Option *option = app.get_option_no_throw(name);
        if (!option)
            throw std::invalid_argument("there is no option " + name);
        words.push_back(name);
        if (option->get_expected_min() == 0 && equals != std::string::npos)
            throw std::invalid_argument(name + " takes no value");
        if (equals != std::string::npos)
            words.push_back(word.substr(equals + 1));
        else if (option->get_expected_min() > 0 && ++place == count)
            throw std::invalid_argument(name + " needs a value");
        else if (option->get_expected_min() > 0)
            words.emplace_back(given[place]);
    }
    std::ranges::reverse(words);
    return words;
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
        order.open(expandable_ranks(session.run()));
    session.set_order(order);
    window.controls().rank_filter().setText(QString::fromStdString(options.ranks));
}

std::size_t iteration_named(const std::string &name, const Iterations &all)
{
    const std::size_t number = std::max(QString::fromStdString(name).toUInt(), 1U);
    if (number > all.times.size())
        throw std::invalid_argument("--iteration: the trace has " +
                                    wording::counted(all.times.size(), "iteration"));
    if (name == "longest")
        return index::longest_iteration(all);
    return name == "typical" ? index::typical_iteration(all) : number - 1;
}

// Each step starts from the view and the selection that the one before has left.
void apply_navigation(const Options &options, Session &session)
{
    try {
        const index::ArrowFilter trial(session.trace(), options.look.message_filter);
    } catch (const std::invalid_argument &error) {
        throw std::invalid_argument(std::string("--messages: ") + error.what());
    }
    const Iterations &all = session.run().whole.iterations;
    if (!options.iterations.empty())
        show_iteration(session, iteration_named(options.iterations.front(), all));
    if (options.iterations.size() > 1)
        show_second_iteration(session, iteration_named(options.iterations.back(), all));
    if (!options.find.empty()) {
        const Item item =
            index::Matches(session.trace(), options.find)
                .next(session.order().sorted(session.run().whole), {}, session.view().begin, true);
        if (!item)
            throw std::invalid_argument("--find: no event matches '" + options.find + "'");
        Look look = session.look();
        look.search = options.chain ? "" : options.find;
        session.set_look(look);
        session.reveal(item);
        session.click(item);
    }
    if (options.chain && !follow_wait(session))
        throw std::invalid_argument("--chain: there is no wait to follow");
}

} // namespace

// Qt's own parser would lose the bytes of a path that is not in the locale's encoding.
Options parse_options(int count, char **words)
{
    Options options;
    CLI::App app("Show the timeline of an MPI program.", "tlogview");
    app.set_version_flag("--version", "tlogview " PACKAGE_VERSION);
    app.get_formatter()->column_width(24);
    app.footer("In the window, press ? for the keys. More in: man tlogview");
    app.add_option("TRACE", options.trace,
                   "a run's folder, an OTF2 anchor file or a classic trace.log")
        ->type_name("");
    const CLI::Option *other =
        app.add_option("OTHER", options.other_trace, "a second trace, shown below it on one scale")
            ->type_name("");
    std::optional<std::string> size;
    declare_output(app, options, size);
    declare_selection(app, options);
    declare_look(app, options);
    declare_reading(app, options);
    try {
        app.parse(words_for(app, count, words));
    } catch (const CLI::Success &request) {
        std::ostringstream answer;
        app.exit(request, answer);
        options.answer = answer.str();
        return options;
    } catch (const CLI::ExtrasError &) {
        throw std::invalid_argument("give one trace, or two to compare");
    } catch (const CLI::ParseError &error) {
        throw std::invalid_argument(error.what());
    }
    if (other->count() > 0 && (options.trace.empty() || options.other_trace.empty()))
        throw std::invalid_argument("the name of a trace cannot be empty");
    if (!options.screenshot.empty() && !options.figure.empty())
        throw std::invalid_argument("give --screenshot or --figure, not both");
    for (const char *name : {"--screenshot", "--figure"})
        if (app.count(name) > 0 && options.trace.empty())
            throw std::invalid_argument(std::string(name) + " needs a trace");
    for (const char *name : {"--font", "--font-size", "--dpi"})
        if (app.count(name) > 0 && options.figure.empty())
            throw std::invalid_argument(std::string(name) + " needs --figure");
    if (size)
        take_size(options, *size);
    if (options.range && options.range->length() <= 0)
        throw std::invalid_argument("--to must be later than --from");
    return options;
}

void apply_options(const Options &options, MainWindow &window)
{
    TraceView &view = *window.view();
    Session &session = view.session();
    for (const std::string &folder : options.source_folders)
        for (TraceView *each : window.views())
            add_source_folder(each->session().trace(), QFile::decodeName(folder.c_str()));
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
        if (const auto &totals = session.trace().totals; totals &&
                                                         options.range->end <= totals->gap.end &&
                                                         options.range->begin >= totals->gap.begin)
            throw std::invalid_argument("this summary has no events from " +
                                        wording::duration(seconds(totals->gap.begin)) + " to " +
                                        wording::duration(seconds(totals->gap.end)));
        session.set_range(options.range);
        session.jump(session.range().value_or(session.home()));
    }
    apply_navigation(options, session);
    if (!options.panel.empty())
        for (TraceView *each : window.views())
            each->show_panel(options.panel);
    if (options.panel == "none" && window.pair())
        window.pair()->show_changes(false);
}

} // namespace tlog::view
