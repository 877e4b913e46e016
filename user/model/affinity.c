/* Which CPUs the target may use. */
#include "model/internal.h"

enum {
    BITMAP_BYTES = TRACE_MAX_CPUS / 8
};

static void add_bitmap(const struct model *model, uint32_t id, uint8_t *bits)
{
    if (!id)
        return;

    const struct interned *bitmap = intern_get(&model->bitmaps, id);

    for (size_t i = 0; i < bitmap->size; i++)
        bits[i] |= (uint8_t)bitmap->bytes[i];
}

static uint32_t intern_bitmap(struct model *model, const uint8_t *bits, size_t size)
{
    while (size && !bits[size - 1])
        size--;
    return size ? intern(&model->bitmaps, bits, size) : 0;
}

static uint32_t unite(struct model *model, uint32_t a, uint32_t b)
{
    if (!a || !b || a == b)
        return a ? a : b;

    uint8_t bits[BITMAP_BYTES] = {0};

    add_bitmap(model, a, bits);
    add_bitmap(model, b, bits);
    return intern_bitmap(model, bits, sizeof(bits));
}

void affinity_set(struct model *model, struct life *life, const struct event *event)
{
    life->affinity =
        intern_bitmap(model, (const uint8_t *)event->text, min_u64(event->text_size, BITMAP_BYTES));
    life->affinities = unite(model, life->affinities, life->affinity);
}

void affinity_retire(struct model *model, const struct life *life)
{
    model->ended_affinities = unite(model, model->ended_affinities, life->affinities);
}

void model_allowed_cpus(const struct model *model, uint8_t *bits)
{
    add_bitmap(model, model->ended_affinities, bits);
    map_each (entry, &model->lives)
        add_bitmap(model, ((const struct life *)entry->pointer)->affinities, bits);
}

uint32_t model_cpus(const struct model *model)
{
    uint8_t bits[BITMAP_BYTES] = {0};
    uint32_t count = 0;

    model_allowed_cpus(model, bits);
    for (size_t i = 0; i < sizeof(bits); i++)
        count += (uint32_t)__builtin_popcount(bits[i]);
    return (uint32_t)max_u64(max_u64(count, model->most_running), 1);
}

bool model_cpu_allowed(const struct model *model, uint32_t cpu)
{
    uint8_t bits[BITMAP_BYTES] = {0};

    model_allowed_cpus(model, bits);
    return cpu < TRACE_MAX_CPUS && (bits[cpu / 8] >> (cpu % 8) & 1);
}
