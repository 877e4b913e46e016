#include "record/cues/info.h"

#include <jansson.h>
#include <stdbool.h>

#include "base/buffer.h"

struct walk {
    const struct metric_visitor *visitor;
    byte_vec path; /* with a dot before each key */
    bool too_long;
};

/* Each level lengthens the path, so its limit bounds the depth. */
static void walk_value(struct walk *walk, json_t *value) // NOLINT(misc-no-recursion)
{
    size_t length = walk->path.len;

    if (length > CUE_MAX_NAME + 1) {
        walk->too_long = true;
        return;
    }
    if (json_is_number(value))
        walk->visitor->visit(walk->visitor->context, walk->path.items + 1,
                             json_number_value(value));
    for (size_t i = 0; i < json_array_size(value); i++) {
        walk->path.len = length;
        buffer_printf(&walk->path, ".%zu", i);
        walk_value(walk, json_array_get(value, i));
    }
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at)) {
        walk->path.len = length;
        buffer_printf(&walk->path, ".%s", json_object_iter_key(at));
        walk_value(walk, json_object_iter_value(at));
    }
}

struct error *cue_info_numbers(const char *text, size_t size, const struct metric_visitor *visitor)
{
    json_error_t fault;
    json_t *root = json_loadb(text, size, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, &fault);
    struct walk walk = {visitor};

    if (!root)
        return error_new("bad JSON at byte %d: %s", fault.position, fault.text);
    walk_value(&walk, root);
    json_decref(root);
    vec_free(&walk.path);
    return walk.too_long ? error_new("a name of over %d bytes", CUE_MAX_NAME) : NULL;
}
