// Named values, which JSON and CSV both print, so that the two always have the same fields.
#pragma once

#include "cli/report/formats.h"

#include <concepts>
#include <map>

namespace tlog::cli
{

class Value
{
public:
    Value() = default; // unknown
    Value(bool truth) : json_(truth ? "true" : "false") {}
    Value(double number);
    Value(std::integral auto number) : json_(std::to_string(number)) {}
    template <class Tag, class Integer>
    Value(Id<Tag, Integer> id) : Value(Integer(id))
    {
    }
    Value(std::string_view text);
    Value(const std::string &text) : Value(std::string_view(text)) {}
    Value(const char *text) : Value(std::string_view(text)) {}
    Value(const std::vector<std::string> &sentences) : Value(list(sentences)) {}
    Value(const std::vector<RankId> &ranks) : Value(list(ranks)) {}
    Value(const std::map<std::string, std::string> &texts);

    template <class Known>
    Value(const std::optional<Known> &value) : Value(value ? Value(*value) : Value())
    {
    }

    // An array in JSON, and words with spaces between them in CSV.
    template <class Item>
    static Value list(const std::vector<Item> &items)
    {
        Value list;
        list.json_ = "[";
        list.text_.emplace();
        for (const Item &item : items) {
            const Value value(item);
            const bool is_first = &item == items.data();
            list.json_ += (is_first ? "" : ", ") + value.json_;
            *list.text_ += (is_first ? "" : " ") + value.text_.value_or(value.json_);
        }
        list.json_ += ']';
        return list;
    }

    const std::string &json() const { return json_; }
    std::string csv() const;

private:
    std::string json_ = "null";
    std::optional<std::string> text_;
};

inline Value known_if(bool known, Value value)
{
    return known ? std::move(value) : Value();
}

inline Value text_or_unknown(std::string_view text)
{
    return known_if(!text.empty(), text);
}

struct Field {
    const char *name;
    Value value;
};

using Record = std::vector<Field>;

// Makes its rows on demand. Row `size` is a blank one that gives the fields' names.
struct Table {
    const char *name;
    std::size_t size;
    std::function<Record(std::size_t)> row;
};

using NamedRecords = std::vector<std::pair<const char *, Record>>;

// One object, with these members in this order.
void write_json(const Record &head, const NamedRecords &objects, const std::vector<Table> &tables,
                Output &output);

void write_csv(const Table &table, Output &output);

std::vector<Table> tables_of(const Report &report);

Table iteration_table(const Report &report);
Record loop_record(const Report &report);

Record run_record(const Report &report);
Record run_info_record(const RunInfo &run); // the object `run`
// The members of the report that are single objects.
NamedRecords objects_of(const Report &report);

Record efficiency_record(const std::optional<Efficiency> &efficiency);

} // namespace tlog::cli
