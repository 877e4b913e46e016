#include "site/flame_file.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>

#include "base/file.h"

enum {
    MOST_BYTES = 1 << 28,
    BOXES_ACROSS = 2000,
};

/* Places in a row. */
enum {
    DEPTH = 0,
    NAME = 1,
    TOTAL_NS = 4,
    KIND = 9,
};

/* Undoes xml_content, in place, up to the next tag. */
static void unescape(char *text)
{
    char *to = text;

    while (*text && *text != '<') {
        if (strncmp(text, "&#", 2) == 0) {
            *to++ = (char)strtol(text + 2, &text, 10);
            text += *text == ';';
        } else {
            *to++ = *text++;
        }
    }
    *to = '\0';
}

static uint64_t field(const json_t *row, size_t place)
{
    return (uint64_t)json_integer_value(json_array_get(row, place));
}

static const char *look_up(const json_t *data, const char *list, uint64_t index)
{
    return json_string_value(json_array_get(json_object_get(data, list), index)) ?: "";
}

struct error *flame_file_read(const char *path, flame_boxes *out)
{
    static const char opening[] = "<metadata id=\"data\">";
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    AUTO_VEC byte_vec content = {0};
    int code = fd < 0 ? errno : read_all(fd, MOST_BYTES, &content);

    if (code)
        return error_errno(code, "it cannot be read");
    buffer_append(&content, "", 0);

    char *start = strstr(content.items, opening);

    if (start)
        unescape(start += strlen(opening));

    json_auto_t *data = start ? json_loads(start, 0, NULL) : NULL;
    const json_t *rows = json_object_get(data, "rows");
    uint64_t whole = field(json_array_get(rows, 0), TOTAL_NS);

    if (!whole)
        return error_new("it is not a flame graph of phasescope's");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);

        if (field(row, TOTAL_NS) > whole / BOXES_ACROSS)
            vec_push(out, {field(row, DEPTH), xstrdup(look_up(data, "texts", field(row, NAME))),
                           field(row, TOTAL_NS),
                           strcmp(look_up(data, "kinds", field(row, KIND)), "function") == 0});
    }
    return NULL;
}
