/* Counts inlined copies, in one flat pass over a bounded part of .debug_info. */
#include <dwarf.h>

#include "base/buffer.h"
#include "base/map.h"
#include "symbols/debug_info.h"
#include "symbols/names.h"
#include "symbols/source.h"

/* This runs before each recording, so it may take tens of milliseconds and no more. */
enum {
    MOST_DECOMPRESSED = 4 << 20,
    MOST_READ = 8 << 20, /* once of units at large, and for each pattern of those that define it */
    DEEPEST_SCOPE = 32,
    LONGEST_CHAIN = 8,
};

/* A function that was inlined. */
struct origin {
    Dwarf_Die die;
    uint64_t copies;
    const char *name; /* raw or qualified; NULL until it is needed */
};

struct inlined {
    VEC(struct origin) origins;
    struct map origin_at; /* by the address of its entry: an index, from 1 */
    struct map scope_of;  /* by the address of an entry: that of the entry around it */
    struct map read;      /* the units that have been read, by index */
    uint64_t spent;       /* on units at large */
    bool damaged;
};

static uint64_t number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;

    dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number);
    return number;
}

static const char *string_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;

    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static bool follow(Dwarf_Die *die, unsigned name, Dwarf_Die *target)
{
    Dwarf_Attribute attribute;

    return dwarf_attr(die, name, &attribute) && dwarf_formref_die(&attribute, target);
}

/* GCC splits a function, inlines the tail back, and records a call at its very declaration. */
static bool is_own_tail(Dwarf_Die *copy, Dwarf_Die *origin)
{
    uint64_t column = number_of(copy, DW_AT_call_column);

    return column && number_of(copy, DW_AT_call_line) == number_of(origin, DW_AT_decl_line) &&
           column == number_of(origin, DW_AT_decl_column);
}

static void count_copy(struct inlined *inlined, Dwarf_Die *copy)
{
    Dwarf_Die origin;

    if (!follow(copy, DW_AT_abstract_origin, &origin) || is_own_tail(copy, &origin))
        return;

    struct map_entry *entry = map_put(&inlined->origin_at, (uintptr_t)origin.addr);

    if (!entry->number) {
        vec_push(&inlined->origins, {.die = origin});
        entry->number = inlined->origins.len;
    }
    inlined->origins.items[entry->number - 1].copies++;
}

static bool is_scope(int tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
           tag == DW_TAG_union_type;
}

static void visit(struct inlined *inlined, Dwarf_Die *die, void *parent)
{
    int tag = dwarf_tag(die);

    if (tag == DW_TAG_inlined_subroutine)
        count_copy(inlined, die);
    else if (parent && (is_scope(tag) ||
                        (tag == DW_TAG_subprogram && !dwarf_hasattr(die, DW_AT_linkage_name))))
        map_put(&inlined->scope_of, (uintptr_t)die->addr)->pointer = parent;
}

/*
 * Stepping over an entry with children makes libdw parse them all again, at every level. So this
 * asks only for the sibling of an entry without any, and steps over the ends of lists itself.
 */
static bool read_entries(struct inlined *inlined, Dwarf *dwarf, const struct unit *unit)
{
    AUTO_VEC VEC(void *) scopes = {0};
    Dwarf_Die die = unit->die;

    for (;;) {
        Dwarf_Die next = {0};
        Dwarf_Die probe;

        visit(inlined, &die, scopes.len ? *vec_last(&scopes) : NULL);
        if (dwarf_child(&die, &next) == 0) {
            vec_push(&scopes, is_scope(dwarf_tag(&die)) ? die.addr : NULL);
            die = next;
            continue;
        }
        if (!scopes.len)
            return true;
        if (dwarf_siblingof(&die, &next) < 0 || (const char *)next.addr <= (const char *)die.addr)
            return false;

        const uint8_t *at = next.addr;
        Dwarf_Off offset = dwarf_dieoffset(&die) + (Dwarf_Off)(at - (const uint8_t *)die.addr);

        for (; scopes.len && offset < unit->end && dwarf_offdie(dwarf, offset, &probe) && !*at;
             at++, offset++)
            scopes.len--;
        if (!scopes.len || offset >= unit->end)
            return true;
        if (!dwarf_offdie(dwarf, offset, &die))
            return false;
    }
}

static void read_unit(struct inlined *inlined, const struct debug_info *info, struct unit *unit,
                      uint64_t *spent)
{
    uint64_t index = (uint64_t)(unit - info->units.items);
    uint64_t size = unit->end - dwarf_dieoffset(&unit->die);

    if (unit->split || map_find(&inlined->read, index) || size > MOST_READ - *spent)
        return;
    *spent += size;
    map_put(&inlined->read, index);
    if (!read_entries(inlined, info->dwarf, unit))
        inlined->damaged = true;
}

static void write_scopes(const struct inlined *inlined, Dwarf *dwarf, void *entry, byte_vec *name)
{
    const char *scopes[DEEPEST_SCOPE];
    size_t depth = 0;
    Dwarf_Die scope;

    while (depth < DEEPEST_SCOPE && (entry = map_get(&inlined->scope_of, (uintptr_t)entry)) &&
           dwarf_die_addr_die(dwarf, entry, &scope))
        scopes[depth++] = dwarf_diename(&scope);
    while (depth--)
        if (scopes[depth])
            buffer_printf(name, "%s::", scopes[depth]);
}

/* GCC gives no linkage name to what is local to a file: its scopes have to spell it. */
static const char *name_of(struct object *object, const struct inlined *inlined, Dwarf_Die die)
{
    const char *linkage = string_of(&die, DW_AT_linkage_name);
    const char *plain = string_of(&die, DW_AT_name);
    byte_vec name = {0};

    if (linkage || !plain)
        return linkage ? linkage : "";
    for (int step = 0; step < LONGEST_CHAIN; step++)
        if (!follow(&die, DW_AT_abstract_origin, &die) && !follow(&die, DW_AT_specification, &die))
            break;
    write_scopes(inlined, object_debug_info(object)->dwarf, die.addr, &name);
    buffer_append(&name, plain, strlen(plain));
    if (!object->info.go)
        name_shorten(name.items, LANGUAGE_CXX);
    return object_own(object, name.items);
}

static void release_inlined(void *part)
{
    struct inlined *inlined = part;

    vec_free(&inlined->origins);
    map_free(&inlined->origin_at);
    map_free(&inlined->scope_of);
    map_free(&inlined->read);
}

/* A pattern that was some function's exact name is no glob here either. */
static bool is_wanted(const struct pattern *pattern, bool exact, const char *name, unsigned flags)
{
    enum likeness likeness = *name ? pattern_compare(pattern, name, flags) : MATCH_NONE;

    return exact ? likeness == MATCH_EXACT : likeness != MATCH_NONE;
}

struct inlined_copies object_inlined_copies(struct object *object, const struct pattern *pattern,
                                            const match_vec *matches)
{
    static const struct part_type type = {PART_INLINED, sizeof(struct inlined), NULL,
                                          release_inlined};
    struct inlined_copies copies = {0};
    size_t count = matches ? matches->len : 0;
    uint64_t spent = 0;

    if (debug_info_cost(object) > MOST_DECOMPRESSED)
        return copies;

    const struct debug_info *info = object_debug_info(object);
    struct inlined *inlined = object_part(object, &type);

    for (size_t i = 0; i < count; i++) {
        struct unit *unit = debug_info_unit_at(info, matches->items[i].function->address);

        if (unit)
            read_unit(inlined, info, unit, &spent);
    }
    vec_each (unit, &info->units)
        read_unit(inlined, info, unit, &inlined->spent);
    vec_each (origin, &inlined->origins) {
        if (!origin->name)
            origin->name = name_of(object, inlined, origin->die);
        if (is_wanted(pattern, count && matches->items[0].exact, origin->name,
                      object->info.go ? FUNCTION_GO : 0))
            copies.count += origin->copies;
    }
    copies.complete = info->units.len && inlined->read.len == info->units.len && !inlined->damaged;
    return copies;
}
