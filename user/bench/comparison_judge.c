/* Intervals and verdicts. */
#include <math.h>

#include "bench/comparison_private.h"

/* The chance of a false alarm that is allowed to one comparison. */
struct risks {
    double plain;
    double time;
    double other;
};

static bool is_testable(const struct difference *difference)
{
    return difference->a.count > 1 && difference->b.count > 1;
}

bool difference_is_gated(const struct difference *difference)
{
    return difference->is_time || strcmp(difference->event, RESULT_VIRTUAL_CYCLES) == 0;
}

bool difference_exceeds(const struct difference *difference, double fraction)
{
    return difference_is_gated(difference) && difference->verdict == VERDICT_HIGHER &&
           difference->corrected.low > fraction * difference->a.mean;
}

double difference_resolution(const struct difference *difference)
{
    return (difference->corrected.high - difference->corrected.low) / 2 / fabs(difference->a.mean);
}

static struct suite_mean *find_mean(struct pairing *pairing, struct intern_table *keys,
                                    const struct difference *time)
{
    /* No time's event has a space in its name. */
    AUTO_FREE char *key = xasprintf("%u %s %s", time->cpus, time->event, time->phase);
    uint32_t id = intern(keys, key, strlen(key));

    if (id > pairing->means.len)
        vec_push(&pairing->means, {.cpus = time->cpus, .phase = time->phase, .event = time->event});
    return vec_at(&pairing->means, id - 1);
}

/* To first order, the variance of a mean's logarithm is that of the mean over its square. */
static void collect_means(struct pairing *pairing)
{
    struct intern_table keys = {0};

    vec_each (time, &pairing->differences) {
        if (!time->is_time || !is_testable(time) || time->a.mean <= 0 || time->b.mean <= 0)
            continue;

        struct suite_mean *mean = find_mean(pairing, &keys, time);
        double sum = mean->logarithms.value + log(time->b.mean / time->a.mean);

        estimate_add(&mean->logarithms, &time->a, 1 / time->a.mean);
        estimate_add(&mean->logarithms, &time->b, 1 / time->b.mean);
        mean->logarithms.value = sum;
        mean->benchmarks++;
    }
    intern_free(&keys);
    for (size_t i = pairing->means.len; i-- > 0;)
        if (pairing->means.items[i].benchmarks < 2)
            vec_remove(&pairing->means, i);
}

/*
 * Bonferroni's correction, in two halves: the times share one and all other events the other, so
 * that measuring more events doesn't blunt the comparison of times.
 */
static struct risks share_risk(struct bench_comparison *comparison)
{
    double risk = 1 - comparison->options.confidence;
    size_t times = 0;
    size_t others = 0;

    vec_each (pairing, &comparison->pairings) {
        times += pairing->means.len;
        vec_each (difference, &pairing->differences)
            *(difference_is_gated(difference) ? &times : &others) += is_testable(difference);
    }
    comparison->tests = times + others;
    if (comparison->options.pool || comparison->alone)
        return (struct risks){risk, risk, risk};

    double share = times && others ? risk / 2 : risk;

    return (struct risks){risk, share / fmax((double)times, 1), share / fmax((double)others, 1)};
}

static struct interval interval_of(const struct estimate *estimate, double risk)
{
    double margin = estimate_margin(estimate, risk);

    return (struct interval){estimate->value - margin, estimate->value + margin};
}

static enum verdict verdict_of(struct interval interval)
{
    if (!isfinite(interval.low) || !isfinite(interval.high))
        return VERDICT_TOO_FEW;
    if (interval.low > 0)
        return VERDICT_HIGHER;
    return interval.high < 0 ? VERDICT_LOWER : VERDICT_SAME;
}

static void judge_difference(struct difference *difference, const struct risks *risks, bool alone)
{
    struct estimate estimate = {0};

    difference->plain = difference->corrected = (struct interval){NAN, NAN};
    if (!is_testable(difference))
        return;
    estimate_add(&estimate, &difference->b, 1);
    if (!alone)
        estimate_add(&estimate, &difference->a, -1);
    difference->plain = interval_of(&estimate, risks->plain);
    difference->corrected =
        interval_of(&estimate, difference_is_gated(difference) ? risks->time : risks->other);
    difference->verdict = alone ? VERDICT_SAME : verdict_of(difference->corrected);
}

static void judge_mean(struct suite_mean *mean, double risk)
{
    struct interval sum = interval_of(&mean->logarithms, risk);
    double count = (double)mean->benchmarks;

    mean->ratio = exp(mean->logarithms.value / count);
    mean->corrected = (struct interval){exp(sum.low / count), exp(sum.high / count)};
    mean->verdict = verdict_of(sum);
}

static void find_growth(struct difference *time, const struct difference *end)
{
    double sign = time->verdict == VERDICT_HIGHER ? 1 : -1;

    for (const struct difference *part = time + 1; part < end && same_phase(time, part); part++) {
        if (!is_account_event(part->event))
            continue;
        for (enum cause cause = 0; cause < ACCOUNT_CAUSES; cause++)
            if (strcmp(part->event + strlen(RESULT_ACCOUNT), cause_name(cause)) == 0)
                time->growth[cause] = sign * (part->b.mean - part->a.mean);
    }
}

void comparison_judge(struct bench_comparison *comparison)
{
    if (!comparison->alone)
        vec_each (pairing, &comparison->pairings)
            collect_means(pairing);

    struct risks risks = share_risk(comparison);

    vec_each (pairing, &comparison->pairings) {
        vec_each (difference, &pairing->differences) {
            judge_difference(difference, &risks, comparison->alone);
            if (difference->is_time && verdict_differs(difference->verdict))
                find_growth(difference, pairing->differences.items + pairing->differences.len);
        }
        vec_each (mean, &pairing->means)
            judge_mean(mean, risks.time);
    }
}
