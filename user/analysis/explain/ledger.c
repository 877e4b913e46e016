#include "analysis/explain/ledger.h"
#include "base/saturate.h"

/*
 * What a thread that had stood in a line from the start would have been charged. The threads in a
 * line share its cores equally, so each one's charge is the difference between two readings.
 */
struct meter {
    double lost;
    double saving;
};

/* Between two waits for storage that are this close, a thread only starts and finishes them. */
#define IO_TURNAROUND_NS (250 * NS_PER_US)

struct ledger {
    const struct run *run;
    struct clues *clues;
    finding_vec entries;
    struct map places;
    struct meter lines[LINES];
    struct meter *joined; /* by track */
    uint64_t io_end;      /* of the path's last wait for storage, or 0 */
};

struct ledger *ledger_new(const struct run *run, struct clues *clues)
{
    struct ledger *ledger = xcalloc(1, sizeof(*ledger));

    ledger->run = run;
    ledger->clues = clues;
    ledger->joined = xcalloc(run->tracks.len, sizeof(struct meter));
    return ledger;
}

void ledger_free(struct ledger *ledger)
{
    if (!ledger)
        return;
    vec_each (entry, &ledger->entries)
        finding_free(entry);
    vec_free(&ledger->entries);
    map_free(&ledger->places);
    free(ledger->joined);
    free(ledger);
}

finding_vec *ledger_entries(struct ledger *ledger)
{
    return &ledger->entries;
}

/* Its address holds until the next call. */
static struct finding *entry_for(struct ledger *ledger, enum cause cause, enum finding_kind kind,
                                 uint64_t subject)
{
    uint64_t key[] = {map_pair(cause, kind), subject};
    struct map_entry *place = map_put(&ledger->places, hash_bytes(key, sizeof(key)));

    if (!place->number) {
        vec_push(&ledger->entries, {.cause = cause, .kind = kind});
        place->number = ledger->entries.len;
    }
    return &ledger->entries.items[place->number - 1];
}

static struct finding *entry_for_wait(struct ledger *ledger, enum cause cause,
                                      const struct stretch *wait)
{
    bool turns = cause == CAUSE_LOCK && stretch_site(ledger->run, wait)->takes_turns;

    return entry_for(ledger, cause, turns ? KIND_TURNS : KIND_PLAIN,
                     map_pair(wait->site, clue_of(ledger->clues, wait->stack).function));
}

static void book(const struct ledger *ledger, struct finding *entry, uint32_t track,
                 const struct stretch *stretch, uint64_t lost)
{
    tally_add(&entry->threads, track, lost);
    tally_add(&entry->phases, run_phase(ledger->run, stretch->context), lost);
    if (stretch->state != STATE_BLOCKED)
        return;
    tally_add(&entry->sites, stretch->site, lost);
    if (stretch->stack)
        tally_add(&entry->stacks, stretch->stack, lost);
    if (entry->cause == CAUSE_LOCK && clue_of(ledger->clues, stretch->waker_stack).kills)
        return;
    if (stretch->waker_kind == WAKER_THREAD && stretch->waker != NO_TRACK)
        tally_add(&entry->others, stretch->waker, lost);
    if (stretch->waker_stack)
        tally_add(&entry->other_stacks, stretch->waker_stack, lost);
}

/* The time saved if `idle` more cores shared the work of `busy` ones for `length`. */
static double saving_of(uint64_t length, uint32_t idle, uint32_t busy)
{
    return (double)length * idle / (idle + busy);
}

static void book_work(struct ledger *ledger, const struct slice *slice, enum cause cause,
                      uint64_t length, const struct sample *samples, size_t sample_count)
{
    uint32_t idle = slice->cores[cause];
    uint32_t busy = slice->cores[CAUSE_RUNNING] + slice->cores[CAUSE_CPU_WAIT];
    bool pipeline =
        cause == CAUSE_IMBALANCE &&
        (slice->charged[LINE_STARVED] || ledger->run->tracks.items[slice->step->track].is_stage);
    struct finding *entry = entry_for(ledger, cause, pipeline ? KIND_PIPELINE : KIND_PLAIN,
                                      run_phase(ledger->run, slice->critical->context));

    finding_charge(entry, (struct moment){slice->start, slice->end, length * idle},
                   (uint64_t)saving_of(length, idle, busy));
    entry->duration_ns += length;
    entry->busy_ns += length * busy;
    book(ledger, entry, slice->step->track, slice->critical, length * idle);
    for (size_t i = 0; i < sample_count; i++) {
        if (!scope_has_time(ledger->run->scope, samples[i].time))
            continue;
        tally_add(&entry->stacks, samples[i].stack, samples[i].period * idle);
        entry->samples++;
    }
}

static void book_catching_up(struct ledger *ledger, const struct slice *slice, uint64_t length)
{
    struct finding *entry = entry_for_wait(ledger, CAUSE_LOCK, slice->held_up);
    uint32_t busy = slice->cores[CAUSE_RUNNING] + slice->cores[CAUSE_CPU_WAIT];
    uint64_t lost = length * slice->catching_up;

    finding_charge(entry, (struct moment){slice->start, slice->end, lost},
                   (uint64_t)saving_of(length, slice->catching_up, busy));
    book(ledger, entry, slice->step->track, slice->held_up, lost);
}

/* The time since the path's last wait for storage, if it would go away together with the waits. */
static uint64_t io_turnaround(struct ledger *ledger, const struct slice *slice)
{
    uint64_t last = ledger->io_end;

    ledger->io_end = slice->end;
    return last && slice->start - last < IO_TURNAROUND_NS
               ? scope_overlap(ledger->run->scope, last, slice->start)
               : 0;
}

void ledger_slice(struct ledger *ledger, const struct slice *slice, uint64_t length,
                  const struct sample *samples, size_t sample_count)
{
    static const enum line metered[] = {LINE_QUOTA,   LINE_PINNED, LINE_CPU,
                                        LINE_FOREIGN, LINE_LOCK,   LINE_IO};

    for (size_t i = 0; i < ARRAY_LEN(metered); i++) {
        enum line line = metered[i];
        uint32_t cores = slice->charged[line];

        if (!cores || !slice->in_line[line])
            continue;
        ledger->lines[line].lost += (double)length * cores / slice->in_line[line];
        ledger->lines[line].saving +=
            saving_of(length, cores, slice->cores[CAUSE_RUNNING]) / slice->in_line[line];
    }
    if (!slice->step)
        return;
    if (slice->catching_up)
        book_catching_up(ledger, slice, length);
    if (slice->cores[CAUSE_SERIAL])
        book_work(ledger, slice, CAUSE_SERIAL, length, samples, sample_count);
    if (slice->cores[CAUSE_IMBALANCE])
        book_work(ledger, slice, CAUSE_IMBALANCE, length, samples, sample_count);

    enum cause cause = slice->step->cause;

    if ((cause == CAUSE_IO || cause == CAUSE_SLEEP || cause == CAUSE_EXTERNAL) &&
        slice->cores[cause]) {
        struct finding *entry = entry_for_wait(ledger, cause, slice->critical);

        finding_charge(entry,
                       (struct moment){slice->start, slice->end, length * slice->cores[cause]},
                       length + (cause == CAUSE_IO ? io_turnaround(ledger, slice) : 0));
        entry->duration_ns += length;
        entry->blocking_ns += slice->in_line[LINE_LOCK] ? length : 0;
        book(ledger, entry, slice->step->track, slice->critical, length * slice->cores[cause]);
    }
}

void ledger_joined(struct ledger *ledger, uint32_t track, enum line line)
{
    ledger->joined[track] = ledger->lines[line];
}

void ledger_left(struct ledger *ledger, uint32_t track, enum line line,
                 const struct stretch *stretch, uint64_t start, uint64_t end)
{
    static const enum finding_kind kinds[LINES] = {
        [LINE_QUOTA] = KIND_QUOTA,
        [LINE_PINNED] = KIND_PINNING,
        [LINE_CPU] = KIND_SCHEDULER,
        [LINE_FOREIGN] = KIND_NEIGHBOUR,
    };
    uint64_t lost = saturate_u64(ledger->lines[line].lost - ledger->joined[track].lost + 0.5);
    uint64_t saving = saturate_u64(ledger->lines[line].saving - ledger->joined[track].saving + 0.5);

    if (!lost)
        return;

    struct finding *entry =
        kinds[line] ? entry_for(ledger, CAUSE_CPU_WAIT, kinds[line], 0)
                    : entry_for_wait(ledger, line == LINE_LOCK ? CAUSE_LOCK : CAUSE_IO, stretch);

    finding_charge(entry, (struct moment){start, end, lost}, saving);
    entry->duration_ns += scope_overlap(ledger->run->scope, start, end);
    if (stretch)
        book(ledger, entry, track, stretch, lost);
    else
        tally_add(&entry->others, track, lost);
}

/* Samples that are this close count as simultaneous. */
static uint64_t tick_of(const struct sample *sample)
{
    return sample->time / max_u64(sample->period, 1);
}

void ledger_spinning(struct ledger *ledger, double busy)
{
    const struct run *run = ledger->run;
    struct map ticks = {0}; /* the entry that spun in each, plus 1 */

    vec_each (track, &run->tracks) {
        vec_each (sample, &track->samples) {
            struct clue clue = clue_of(ledger->clues, sample->stack);

            if (!clue.spins || !scope_has_time(run->scope, sample->time))
                continue;

            /* OpenMP's threads wait for each other in several loops, all for one reason. */
            struct finding *entry = clue.in_openmp
                                        ? entry_for(ledger, CAUSE_SPIN, KIND_OPENMP, 0)
                                        : entry_for(ledger, CAUSE_SPIN, KIND_PLAIN, clue.function);
            struct moment moment = {sample->time - min_u64(sample->time, sample->period),
                                    sample->time, sample->period};

            finding_charge(entry, moment,
                           saturate_u64((double)sample->period / (busy < 1 ? 1 : busy)));
            entry->duration_ns += sample->period;
            entry->samples++;
            tally_add(&entry->threads, track_number(run, track), sample->period);
            tally_add(&entry->phases, run_phase(run, sample->context), sample->period);
            tally_add(&entry->stacks, sample->stack, sample->period);
            map_put(&ticks, tick_of(sample))->number =
                (uint64_t)(entry - ledger->entries.items) + 1;
        }
    }
    vec_each (track, &run->tracks) {
        vec_each (sample, &track->samples) {
            const struct map_entry *spun = map_find(&ticks, tick_of(sample));

            if (spun && !clue_of(ledger->clues, sample->stack).spins) {
                struct finding *entry = &ledger->entries.items[spun->number - 1];

                tally_add(&entry->others, track_number(run, track), sample->period);
                tally_add(&entry->other_stacks, sample->stack, sample->period);
                entry->other_samples++;
            }
        }
    }
    map_free(&ticks);
}
