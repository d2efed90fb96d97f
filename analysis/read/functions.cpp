#include "analysis/read/source.h"

#include <algorithm>

#include <string_view>

namespace tlog
{
namespace
{

bool is_any(std::string_view name, std::initializer_list<std::string_view> names)
{
    return std::ranges::find(names, name) != names.end();
}

Role role_of(std::string_view name)
{
    if (is_any(name, {"init", "init_thread", "session_init"}))
        return Role::init;
    if (is_any(name, {"finalize", "session_finalize"}))
        return Role::finalize;
    if (is_any(name, {"wait", "waitall", "waitany", "waitsome"}))
        return Role::wait;
    if (is_any(name, {"test", "testall", "testany", "testsome", "parrived", "win_test"}) ||
        name.starts_with("request_get_status"))
        return Role::test;
    if (is_any(name, {"probe", "mprobe"}))
        return Role::probe;
    if (is_any(name, {"iprobe", "improbe"}))
        return Role::polling_probe;
    if (name.starts_with("file_"))
        return Role::io;
    if (name.starts_with("win_") ||
        is_any(name, {"put", "get", "accumulate", "get_accumulate", "rput", "rget", "raccumulate",
                      "rget_accumulate", "fetch_and_op", "compare_and_swap"}))
        return Role::one_sided;
    return Role::other_call;
}

} // namespace

Function classify_function(std::string name, bool is_mpi)
{
    Function function{std::move(name)};
    if (!is_mpi)
        return function;

    // Fortran bindings spell names in one case, with underscores at the end.
    std::string stem = function.name.substr(function.name.find('_') + 1);
    for (char &letter : stem)
        if (letter >= 'A' && letter <= 'Z')
            letter += 'a' - 'A';
    while (stem.ends_with('_'))
        stem.pop_back();
    if (stem.ends_with("_c"))
        stem.resize(stem.size() - 2);

    function.role = role_of(stem);
    if (is_any(stem, {"ssend", "issend"}))
        function.send_mode = SendMode::synchronous;
    if (is_any(stem, {"bsend", "ibsend"}))
        function.send_mode = SendMode::buffered;
    return function;
}

} // namespace tlog
