#include "cli/report/record.h"

#include "cli/escape.h"

#include <fmt/core.h>

#include <cmath>

namespace tlog::cli
{
namespace
{

std::string json_members(const Record &record, const char *separator)
{
    std::string text;
    for (const Field &field : record)
        text += fmt::format("{}\"{}\": {}", text.empty() ? "" : separator, field.name,
                            field.value.json());
    return text;
}

} // namespace

Value::Value(double number)
{
    // Enough digits for nanoseconds in a day, and few enough to hide the rounding of sums.
    if (std::isfinite(number))
        json_ = fmt::format("{:.14g}", number);
}

Value::Value(std::string_view text) : json_(json_string(text)), text_(text) {}

Value::Value(const std::map<std::string, std::string> &texts) : json_("{"), text_("")
{
    for (const auto &[name, text] : texts) {
        const bool first = text_->empty();
        json_ += fmt::format("{}{}: {}", first ? "" : ", ", json_string(name), json_string(text));
        *text_ += fmt::format("{}{}={}", first ? "" : " ", name, text);
    }
    json_ += '}';
}

std::string Value::csv() const
{
    return text_ ? csv_field(*text_) : json_ == "null" ? "" : json_;
}

void write_json(const Record &head, const NamedRecords &objects, const std::vector<Table> &tables,
                Output &output)
{
    output.write("{\n  " + json_members(head, ",\n  "));
    for (const auto &[name, record] : objects)
        output.write(fmt::format(",\n  \"{}\": {{{}}}", name, json_members(record, ", ")));
    for (const Table &table : tables) {
        output.write(fmt::format(",\n  \"{}\": [", table.name));
        for (std::size_t row = 0; row < table.size; row++)
            output.write(
                fmt::format("{}\n    {{{}}}", row ? "," : "", json_members(table.row(row), ", ")));
        output.write(table.size ? "\n  ]" : "]");
    }
    output.write("\n}\n");
}

void write_json(const Report &report, Output &output)
{
    write_json(run_record(report), objects_of(report), tables_of(report), output);
}

void write_csv(const Table &table, Output &output)
{
    const auto write_line = [&](const Record &record, auto cell) {
        std::string line;
        for (const Field &field : record)
            line += cell(field) + ',';
        line.back() = '\n';
        output.write(line);
    };
    write_line(table.row(table.size), [](const Field &field) { return std::string(field.name); });
    for (std::size_t row = 0; row < table.size; row++)
        write_line(table.row(row), [](const Field &field) { return field.value.csv(); });
}

void write_csv(const Report &report, const std::string &name, Output &output)
{
    for (const Table &table : tables_of(report))
        if (table.name == name)
            write_csv(table, output);
}

std::vector<std::string> table_names()
{
    const Trace trace;
    const Selection selection;
    const Assessment figures;
    std::vector<std::string> names;
    for (const Table &table : tables_of({trace, selection, figures}))
        names.emplace_back(table.name);
    return names;
}

} // namespace tlog::cli
