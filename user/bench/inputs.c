#include "bench/inputs.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <iconv.h>

#include "base/file.h"

#define BLANKS " \t\f\v"
#define NO_BREAK_SPACE "\xc2\xa0"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
    MAX_SUITE_BYTES = 16 << 20
};

struct source {
    input_vec *inputs;
    const char *text;
    const struct warnings *warnings;
};

static bool exists(const char *path)
{
    return faccessat(AT_FDCWD, path, F_OK, AT_EACCESS) == 0;
}

static void add(input_vec *inputs, const char *name, const char *text)
{
    vec_each (input, inputs)
        if (strcmp(input->name, name) == 0)
            return;
    /* A file must not pass for an option. */
    vec_push(inputs,
             {xstrdup(name), xasprintf("%s%s", *text == '-' && exists(text) ? "./" : "", text)});
}

static struct error *expand(void *context)
{
    const struct source *source = context;
    glob_t found = {0};

    if (glob(source->text, GLOB_BRACE | GLOB_TILDE, NULL, &found) != 0) {
        globfree(&found);
        if (!exists(source->text))
            return error_new("--each '%s' matches no file; check the pattern and the folder",
                             source->text);
        add(source->inputs, source->text, source->text);
        return NULL;
    }
    for (size_t i = 0; i < found.gl_pathc; i++)
        add(source->inputs, found.gl_pathv[i], found.gl_pathv[i]);
    globfree(&found);
    return NULL;
}

struct error *inputs_from_glob(input_vec *inputs, const char *pattern, const struct caller *caller)
{
    return caller_act(caller, expand, &(struct source){inputs, pattern});
}

/* Windows's shell and editors save text so. Text that can't be converted is left as it is. */
static void convert_from_utf16(byte_vec *text)
{
    if (strncmp(text->items, "\xff\xfe", 2) != 0 && strncmp(text->items, "\xfe\xff", 2) != 0)
        return;

    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    size_t left = text->len;
    size_t room = 2 * left;
    AUTO_FREE char *converted = xcalloc(room, 1);
    char *from = text->items;
    char *to = converted;

    if ((intptr_t)converter == -1)
        return;
    if (iconv(converter, &from, &left, &to, &room) != (size_t)-1) {
        text->len = 0;
        buffer_append(text, converted, (size_t)(to - converted));
    }
    iconv_close(converter);
}

static size_t blank_size(const char *text)
{
    if (strncmp(text, NO_BREAK_SPACE, 2) == 0)
        return 2;
    if (strncmp(text, BYTE_ORDER_MARK, 3) == 0)
        return 3;
    return strspn(text, BLANKS);
}

static char *trim(char *line)
{
    while (blank_size(line))
        line += blank_size(line);

    char *end = line;

    for (char *at = line; *at;) {
        if (blank_size(at))
            at += blank_size(at);
        else
            end = ++at;
    }
    *end = '\0';
    return line;
}

static char *unquote(char *line)
{
    size_t size = strlen(line);

    if (size < 3 || !strchr("'\"", *line) || line[size - 1] != *line)
        return line;
    line[size - 1] = '\0';
    return line + 1;
}

static void add_line(const struct source *suite, const char *line)
{
    const char *slash = strrchr(suite->text, '/');
    int folder_size = slash && *line != '/' ? (int)(slash + 1 - suite->text) : 0;
    AUTO_FREE char *beside = xasprintf("%.*s%s", folder_size, suite->text, line);

    if (!exists(beside) && !exists(line) && strpbrk(line, "./\\"))
        warn_user(suite->warnings, "%s lists '%s', which is no file; it is passed as it is",
                  suite->text, line);
    add(suite->inputs, line, exists(beside) ? beside : line);
}

static struct error *read_suite(void *context)
{
    const struct source *suite = context;
    AUTO_CLOSE int fd = open(suite->text, O_RDONLY | O_CLOEXEC);
    AUTO_VEC byte_vec text = {0};
    int code = fd < 0 ? errno : read_all(fd, MAX_SUITE_BYTES, &text);
    bool any = false;

    if (code)
        return error_fix(error_errno(code, "cannot read the suite %s", suite->text),
                         "give a text file with one input on each line");
    buffer_append(&text, "", 0);
    convert_from_utf16(&text);
    if (strlen(text.items) != text.len)
        return error_new("the suite %s is not text; save it as UTF-8, with one input on each line",
                         suite->text);
    for (char *rest = text.items, *line; (line = strsep(&rest, "\r\n"));) {
        line = trim(line);
        if (*line && *line != '#') {
            add_line(suite, unquote(line));
            any = true;
        }
    }
    return any ? NULL : error_new("the suite %s is empty; put one input on each line", suite->text);
}

struct error *inputs_from_suite(input_vec *inputs, const char *path, const struct caller *caller,
                                const struct warnings *warnings)
{
    return caller_act(caller, read_suite, &(struct source){inputs, path, warnings});
}

void inputs_free(input_vec *inputs)
{
    vec_each (input, inputs) {
        free(input->name);
        free(input->text);
    }
    vec_free(inputs);
}
