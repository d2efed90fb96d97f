#include "analysis/names/demangle.h"

#include <algorithm>
#include <cstdlib>
#include <cxxabi.h>
#include <memory>
#include <optional>

namespace tlog
{
namespace
{

using Name = std::optional<std::string>;
constexpr std::size_t npos = std::string_view::npos;

bool is_upper(char letter)
{
    return letter >= 'A' && letter <= 'Z';
}

// Compilers write Fortran's names in lower case, which tells them from the marks between them.
bool is_fortran_name(std::string_view name)
{
    return !name.empty() && name[0] >= 'a' && name[0] <= 'z' &&
           name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == npos;
}

Name in_module(std::string_view module, std::string_view procedure)
{
    if (!is_fortran_name(module) || !is_fortran_name(procedure))
        return {};
    return std::string(module).append("::").append(procedure);
}

Name cxx(std::string_view symbol)
{
    if (!symbol.starts_with("_Z"))
        return {};
    const std::unique_ptr<char, void (*)(void *)> name(
        abi::__cxa_demangle(std::string(symbol).c_str(), nullptr, nullptr, nullptr), std::free);
    return name ? Name(name.get()) : Name();
}

// __module_MOD_procedure, and __module.submodule_MOD_procedure
Name gfortran(std::string_view symbol)
{
    const std::size_t mark = symbol.find("_MOD_");
    if (!symbol.starts_with("__") || mark == npos || mark < 2)
        return {};
    const std::string_view module = symbol.substr(2, mark - 2);
    return in_module(module.substr(0, module.find('.')), symbol.substr(mark + 5));
}

// module_mp_procedure_, and host_IP_procedure_ for one that another contains
Name intel(std::string_view symbol)
{
    if (!symbol.ends_with('_'))
        return {};
    symbol.remove_suffix(1);
    const std::size_t inner = symbol.find("_IP_");
    const std::string_view host = symbol.substr(0, inner);
    const std::size_t mark = host.find("_mp_");
    Name outer = mark != npos ? in_module(host.substr(0, mark), host.substr(mark + 4))
                 : inner != npos && is_fortran_name(host) ? Name(host)
                                                          : Name();
    if (!outer || inner == npos)
        return outer;
    const std::string_view procedure = symbol.substr(inner + 4);
    return is_fortran_name(procedure) ? Name(*outer + "::" + std::string(procedure)) : Name();
}

// _QMmoduleSsubmoduleFhostPprocedure, in which all but the last part may be missing
Name flang(std::string_view symbol)
{
    if (symbol == "_QQmain")
        return "main program";
    if (!symbol.starts_with("_Q"))
        return {};
    std::string name;
    for (symbol.remove_prefix(2); !symbol.empty();) {
        const char kind = symbol[0];
        const std::string_view part(symbol.begin() + 1,
                                    std::find_if(symbol.begin() + 1, symbol.end(), is_upper));
        symbol.remove_prefix(1 + part.size());
        if (kind == 'P' && symbol.empty() && is_fortran_name(part))
            return name.append(part);
        if (kind != 'M' && kind != 'S' && kind != 'F')
            return {};
        if (kind != 'S' && !part.empty())
            name.append(part).append("::");
    }
    return {};
}

// procedure$module_
Name cray(std::string_view symbol)
{
    const std::size_t mark = symbol.find('$');
    if (mark == npos || !symbol.ends_with('_'))
        return {};
    return in_module(symbol.substr(mark + 1, symbol.size() - mark - 2), symbol.substr(0, mark));
}

// C++'s demangler writes "f(int) [clone .cold]" for what C calls "f.cold".
std::string with_plain_suffixes(std::string name)
{
    constexpr std::string_view clone = " [clone ";
    for (std::size_t at = 0; (at = name.find(clone, at)) != npos;) {
        const std::size_t end = name.find(']', at);
        if (end == npos)
            break;
        name.erase(end, 1).erase(at, clone.size());
    }
    return name;
}

std::string without_copy_marks(std::string name)
{
    for (const std::string_view mark :
         {".isra", ".constprop", ".part", ".cold", ".lto_priv", ".localalias", ".llvm", ".__uniq"})
        if (const std::size_t at = name.rfind(mark); at != npos && at > 0) {
            const std::size_t after = at + mark.size();
            if (after == name.size() || name[after] == '.') {
                const std::size_t end = name.find_first_not_of(".0123456789", after);
                name.erase(at, end == npos ? npos : end - 1 - at);
            }
        }
    return name;
}

bool is_fortran_file(std::string_view path)
{
    const std::string_view extension = path.substr(path.rfind('.') + 1);
    return !extension.empty() && (extension[0] == 'f' || extension[0] == 'F') &&
           (extension.substr(1) == "or" || extension.substr(1) == "pp" ||
            extension.find_first_not_of("0123456789", 1) == npos);
}

} // namespace

std::string demangle(std::string_view symbol)
{
    // A suffix such as "._omp_fn.0" stays.
    const std::size_t module_end = symbol.find("_MOD_");
    const std::string_view stem =
        symbol.substr(0, symbol.find_first_of(".+", module_end == npos ? 0 : module_end));
    for (const auto language : {cxx, gfortran, flang, intel, cray})
        if (Name name = language(stem))
            return name->append(symbol.substr(stem.size()));
    return std::string(symbol);
}

std::string routine_name(std::string_view symbol, std::string_view source_path)
{
    // A script's "Mesh.part" is no piece of "Mesh".
    if (source_path.ends_with(".py"))
        return std::string(symbol);
    std::string name = without_copy_marks(with_plain_suffixes(demangle(symbol)));
    const std::size_t stem = std::min(name.find('.'), name.size());
    if (is_fortran_file(source_path) && is_fortran_name(std::string_view(name).substr(0, stem)) &&
        name[stem - 1] == '_')
        name.erase(stem - 1, 1);
    return name;
}

} // namespace tlog
