#include "cli/escape.h"

#include <fmt/core.h>

#include <clocale>
#include <cwchar>

namespace tlog::cli
{
namespace
{

struct Character {
    char32_t code;
    size_t bytes;
    bool valid;
};

Character first_character(std::string_view text)
{
    const auto lead = static_cast<unsigned char>(text[0]);
    if (lead < 0x80)
        return {lead, 1, true};
    const Character bad = {0xfffd, 1, false};
    const size_t bytes = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
    if (lead < 0xc2 || lead > 0xf4 || text.size() < bytes)
        return bad;
    char32_t code = lead & (0x7fU >> bytes);
    for (size_t i = 1; i < bytes; i++) {
        const auto next = static_cast<unsigned char>(text[i]);
        if ((next & 0xc0) != 0x80)
            return bad;
        code = code << 6 | (next & 0x3fU);
    }
    const bool overlong = (bytes == 3 && code < 0x800) || (bytes == 4 && code < 0x10000);
    if (overlong || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
        return bad;
    return {code, bytes, true};
}

bool is_control(char32_t code)
{
    const bool turns_or_breaks_line =
        (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || turns_or_breaks_line;
}

size_t columns_of(char32_t code)
{
    if (code < 0x80)
        return 1;
    // A locale of our own, so that the user's changes no number's form.
    static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    const locale_t previous = uselocale(utf8);
    const int columns = wcwidth(static_cast<wchar_t>(code));
    uselocale(previous);
    return columns < 0 ? 1 : static_cast<size_t>(columns);
}

template <class Visit>
void for_each_character(std::string_view text, Visit visit)
{
    while (!text.empty()) {
        const Character character = first_character(text);
        visit(character, text.substr(0, character.bytes));
        text.remove_prefix(character.bytes);
    }
}

} // namespace

std::string printable(std::string_view text)
{
    std::string result;
    for_each_character(text, [&](Character character, std::string_view bytes) {
        if (character.valid && !is_control(character.code))
            result += bytes;
        else
            for (const char byte : bytes)
                result += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
    });
    return result;
}

std::string json_string(std::string_view text)
{
    std::string result = "\"";
    for_each_character(text, [&](Character character, std::string_view bytes) {
        if (!character.valid || is_control(character.code)) {
            result += fmt::format("\\u{:04x}", static_cast<unsigned>(character.code));
            return;
        }
        if (character.code == '"' || character.code == '\\')
            result += '\\';
        result += bytes;
    });
    return result + '"';
}

std::string script_safe(std::string_view json)
{
    // Only "<" can end a script, and JSON has it only within strings.
    std::string result;
    for (const char &byte : json)
        result += byte == '<' ? std::string_view("\\u003c") : std::string_view(&byte, 1);
    return result;
}

std::string csv_field(std::string_view text)
{
    std::string plain = printable(text);
    const size_t first = plain.find_first_not_of(' ');
    if (first != plain.npos && std::string_view("=+-@").find(plain[first]) != plain.npos)
        plain.insert(plain.begin(), '\'');
    // Spreadsheets of some locales split at semicolons.
    if (plain.find_first_of(",;\"") == plain.npos)
        return plain;
    std::string quoted = "\"";
    for (const char byte : plain)
        quoted.append(byte == '"' ? 2 : 1, byte);
    return quoted + '"';
}

std::string markup_text(std::string_view text)
{
    std::string result;
    for_each_character(printable(text), [&](Character character, std::string_view bytes) {
        if (bytes.find_first_of("<>&\"'") == 0)
            result += fmt::format("&#{};", static_cast<unsigned>(character.code));
        else if (character.code == 0xfffe || character.code == 0xffff) // XML cannot hold these
            result += "\xef\xbf\xbd";
        else
            result += bytes;
    });
    return result;
}

size_t display_width(std::string_view text)
{
    size_t columns = 0;
    for_each_character(text, [&](Character character, std::string_view) {
        columns += columns_of(character.code);
    });
    return columns;
}

std::string_view fitting_prefix(std::string_view text, size_t columns)
{
    size_t bytes = 0;
    for (size_t used = 0; bytes < text.size();) {
        const Character character = first_character(text.substr(bytes));
        used += columns_of(character.code);
        if (used > columns)
            break;
        bytes += character.bytes;
    }
    return text.substr(0, bytes);
}

std::string abridged(std::string_view text, size_t bytes)
{
    std::string whole = printable(text);
    if (whole.size() <= bytes)
        return whole;
    const auto character_at = [&](size_t at) {
        while ((whole[at] & 0xc0) == 0x80)
            at--;
        return at;
    };
    return whole.substr(0, character_at(bytes - bytes / 3)) + "…" +
           whole.substr(character_at(whole.size() - bytes / 3));
}

} // namespace tlog::cli
