#include "libtrace/format/command_line.h"

#include <string.h>

#define MASK "***"
/* Spelled out, since <ctype.h> follows the program's locale. */
#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"
#define NAME LOWER UPPER DIGITS "_-"
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

static bool is_in(char character, const char *set)
{
    return character && strchr(set, character);
}

void tlog_shell_quote(char *quoted, const char *text)
{
    bool needs_quotes = !*text || text[strspn(text, NAME "+=.,/:@%")] != '\0';
    if (needs_quotes)
        *quoted++ = '\'';
    for (; *text; text++) {
        if (*text == '\'')
            quoted = stpcpy(quoted, "'\\'");
        *quoted++ = *text;
    }
    if (needs_quotes)
        *quoted++ = '\'';
    *quoted = '\0';
}

/* `word` is in lower case, and `text` in any. */
static bool starts_with(const char *text, size_t length, const char *word)
{
    for (size_t at = 0; word[at]; at++)
        if (at == length || (text[at] | (is_in(text[at], UPPER) ? 'a' - 'A' : 0)) != word[at])
            return false;
    return true;
}

/* Between two parts of a name such as api_key or apiKey. */
static bool is_boundary(const char *name, size_t length, size_t at)
{
    return at == 0 || at == length || !is_in(name[at - 1], LOWER UPPER) ||
           !is_in(name[at], LOWER UPPER) || (is_in(name[at - 1], LOWER) && is_in(name[at], UPPER));
}

bool tlog_names_secret(const char *name, size_t length)
{
    static const char *const anywhere[] = {"passw",  "passphrase", "secret",       "credential",
                                           "cookie", "bearer",     "authorization"};
    /* These must end a part of the name, so that --max-tokens and --passes keep their values. */
    static const char *const endings[] = {"token",   "apikey",     "accesskey",
                                          "authkey", "privatekey", "pwd"};
    static const char *const parts[] = {"key", "pass", "pw", "auth", "creds", "sig", "signature"};
    for (size_t at = 0; at < length; at++) {
        for (size_t index = 0; index < COUNT_OF(anywhere); index++)
            if (starts_with(name + at, length - at, anywhere[index]))
                return true;
        for (size_t index = 0; index < COUNT_OF(endings); index++)
            if (starts_with(name + at, length - at, endings[index]) &&
                is_boundary(name, length, at + strlen(endings[index])))
                return true;
        for (size_t index = 0; index < COUNT_OF(parts) && is_boundary(name, length, at); index++)
            if (starts_with(name + at, length - at, parts[index]) &&
                is_boundary(name, length, at + strlen(parts[index])))
                return true;
    }
    return false;
}

static bool has_any(const char *text, size_t length, const char *set)
{
    for (size_t at = 0; at < length; at++)
        if (is_in(text[at], set))
            return true;
    return false;
}

/* The length of the access token that `text` starts with, or 0. It is known by its issuer's prefix,
 * or by a long run of letters and digits. */
static size_t token_length(const char *text)
{
    enum { LEAST_WITH_PREFIX = 20, LEAST_RUN = 32 };
    static const char *const prefixes[] = {"ghp_",   "gho_", "ghs_", "github_pat_",
                                           "glpat-", "sk-",  "AKIA", "xoxb-",
                                           "xoxp-",  "AIza", "ASIA", "eyJ"};
    if (strncmp(text, "-----BEGIN", strlen("-----BEGIN")) == 0)
        return strlen(text);
    size_t length = strspn(text, NAME ".");
    for (size_t index = 0; index < COUNT_OF(prefixes) && length >= LEAST_WITH_PREFIX; index++)
        if (strncmp(text, prefixes[index], strlen(prefixes[index])) == 0 &&
            has_any(text, length, UPPER))
            return length;
    length = strspn(text, LOWER UPPER DIGITS);
    bool is_mixed = has_any(text, length, DIGITS) && has_any(text, length, LOWER UPPER);
    bool is_hugging_face = length == 2 && strncmp(text, "hf_", 3) == 0 &&
                           strspn(text + 3, LOWER UPPER DIGITS) >= LEAST_RUN;
    return is_hugging_face ? strspn(text, NAME) : length >= LEAST_RUN && is_mixed ? length : 0;
}

/* The length of "user:password" in "user:password@host/path", or 0. */
static size_t login_length(const char *authority)
{
    const char *at = memrchr(authority, '@', strcspn(authority, "/ "));
    return at ? (size_t)(at - authority) : 0;
}

/* Where the value starts in `token=x`, `"token": "x"` or `--token x`; else 0. */
static size_t secret_value_offset(const char *text)
{
    size_t length = strspn(text, NAME);
    size_t gap = strspn(text + length, "\"' =:");
    bool has_value = has_any(text + length, gap, *text == '-' ? "=: " : "=:");
    return has_value && text[length + gap] && tlog_names_secret(text, length) ? length + gap : 0;
}

char *tlog_mask_secrets(const char *text)
{
    char *masked = malloc(strlen(text) * strlen(MASK) + 1), *end = masked;
    for (const char *at = text; masked && *at;) {
        size_t kept = 0, hidden = 0;
        if ((at == text || !is_in(at[-1], NAME)) && (kept = secret_value_offset(at)))
            hidden = strlen(at + kept); /* nothing tells where such a value ends */
        else if (strncmp(at, "://", 3) == 0 && (hidden = login_length(at + 3)))
            kept = 3;
        else if (at == text || !is_in(at[-1], LOWER UPPER DIGITS))
            hidden = token_length(at);
        if (hidden) {
            end = stpcpy(mempcpy(end, at, kept), MASK);
            at += kept + hidden;
        } else {
            *end++ = *at++;
        }
    }
    if (masked)
        *end = '\0';
    return masked;
}

/* As in "--password VALUE", or "-var password VALUE". A file's name is no option. */
static bool is_secret_option(const char *word, const char *next)
{
    size_t length = strlen(word);
    return strspn(word, *word == '-' ? NAME "." : NAME) == length &&
           tlog_names_secret(word, length) && strncmp(next, "--", 2) != 0;
}

void tlog_command_line(char line[TLOG_COMMAND_LINE_SIZE], const char *words, size_t size,
                       bool has_more)
{
    const size_t room = TLOG_COMMAND_LINE_SIZE - sizeof " ...";
    size_t used = 0;
    const char *previous = "";
    for (const char *word = words; word < words + size; word += strlen(word) + 1) {
        /* The hash in a path from Spack or Nix is no secret, and tells two builds apart. */
        bool is_program = word == words && !strchr(word, ' ');
        char *masked = is_program
                           ? strdup(word)
                           : tlog_mask_secrets(is_secret_option(previous, word) ? MASK : word);
        char *quoted = masked ? malloc(4 * strlen(masked) + 3) : NULL;
        if (quoted)
            tlog_shell_quote(quoted, masked);
        bool fits = quoted && used + 1 + strlen(quoted) <= room;
        if (fits)
            used += (size_t)sprintf(line + used, "%s%s", used ? " " : "", quoted);
        free(quoted);
        free(masked);
        if (!fits) {
            has_more = true;
            break;
        }
        previous = word == words ? "" : word;
    }
    sprintf(line + used, "%s", has_more ? " ..." : "");
}
