#include "analysis/names/shorten.h"

#include <algorithm>
#include <vector>

namespace tlog
{
namespace
{

constexpr std::size_t npos = std::string_view::npos;
constexpr std::string_view anonymous = "(anonymous namespace)::";

bool is_letter(char byte)
{
    return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') ||
           (byte >= '0' && byte <= '9') || byte == '_';
}

// The length of the "operator()" or "operator<<" at `at`, whose brackets enclose nothing; or 0.
std::size_t operator_at(std::string_view text, std::size_t at)
{
    constexpr std::string_view word = "operator";
    if (!text.substr(at).starts_with(word) || (at > 0 && is_letter(text[at - 1])))
        return 0;
    const std::string_view rest = text.substr(at + word.size());
    for (const std::string_view sign :
         {"()", "<=>", "<<=", ">>=", "<< ", "<<", ">>", "<=", ">=", "->", "< ", "<", ">"})
        if (rest.starts_with(sign))
            return word.size() + sign.size();
    return 0;
}

// Just after the bracket that closes the one at `at`; npos if none does.
std::size_t end_of_group(std::string_view text, std::size_t at, char open, char close)
{
    for (std::size_t depth = 0; at < text.size(); ++at) {
        if (const std::size_t length = operator_at(text, at))
            at += length - 1;
        else if (text[at] == open)
            ++depth;
        else if (text[at] == close && --depth == 0)
            return at + 1;
    }
    return npos;
}

// Only brackets that directly follow a name are removed, so "<module>" and "solve (phase 1)" stay.
std::string without_groups(std::string_view text, char open, char close)
{
    std::string rest;
    bool follows_name = false;
    for (std::size_t at = 0; at < text.size();) {
        if (const std::size_t length = operator_at(text, at)) {
            rest.append(text.substr(at, length - (text[at + length - 1] == ' ' ? 1 : 0)));
            at += length;
            follows_name = true;
        } else if (text[at] == open && follows_name) {
            const std::size_t end = end_of_group(text, at, open, close);
            if (end == npos)
                return rest.append(text.substr(at));
            at = end;
            for (const std::string_view qualifier : {" const", " volatile", " &&", " &"})
                if (open == '(' && text.substr(at).starts_with(qualifier))
                    at += qualifier.size();
        } else {
            follows_name = text[at] != ' ' && text[at] != ':' && text[at] != '.';
            rest += text[at++];
        }
    }
    return rest;
}

std::string without_text(std::string_view text, std::string_view unwanted)
{
    std::string rest;
    for (std::size_t at = 0; (at = text.find(unwanted)) != npos;
         text.remove_prefix(at + unwanted.size()))
        rest.append(text.substr(0, at));
    return rest.append(text);
}

} // namespace

std::string without_arguments(std::string_view text)
{
    return without_groups(without_text(text, anonymous), '(', ')');
}

std::string without_template_arguments(std::string_view text)
{
    return without_groups(without_text(text, "[abi:cxx11]"), '<', '>');
}

std::string without_namespaces(std::string_view text, std::size_t kept)
{
    const std::string whole = without_text(text, anonymous);
    std::string rest;
    for (std::size_t at = 0; at < whole.size();) {
        std::vector<std::size_t> parts = {at};
        std::size_t end = at;
        for (;;) {
            while (end < whole.size() && is_letter(whole[end]))
                ++end;
            if (end == parts.back() || whole.compare(end, 2, "::") != 0)
                break;
            parts.push_back(end += 2);
        }
        // A lambda is known only by the function around it.
        const std::size_t wanted = 1 + std::max<std::size_t>(kept, whole[end] == '{' ? 1 : 0);
        const std::size_t begin = parts[parts.size() > wanted ? parts.size() - wanted : 0];
        at = end == at ? end + 1 : end;
        rest.append(whole, begin, at - begin);
    }
    return rest;
}

std::string without_return_type(std::string_view name)
{
    if (without_template_arguments(name).size() == name.size())
        return std::string(name);
    const std::string whole = without_text(name, anonymous);
    std::size_t begin = 0;
    for (std::size_t at = 0; at < whole.size();) {
        const bool begins_word = at == 0 || !is_letter(whole[at - 1]);
        if (whole[at] == '(' || (begins_word && whole.compare(at, 8, "operator") == 0))
            return whole.substr(begin);
        if (whole[at] == ' ')
            begin = at + 1;
        at = whole[at] == '<' ? end_of_group(whole, at, '<', '>') : at + 1;
    }
    return std::string(name);
}

std::string brief_name(std::string_view name)
{
    return without_namespaces(
        without_arguments(without_template_arguments(without_return_type(name))), 1);
}

} // namespace tlog
