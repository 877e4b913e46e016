/* Who wakes whom, for Graphviz. */
#include "analysis/wake_graph.h"
#include "base/text.h"
#include "export/export.h"

/* About what one picture can show. */
enum {
    MAX_NODES = 12,
    MAX_EDGES = 48,
};

/* In a label, Graphviz reads both backslashes and HTML's entities. */
static void write_text(const char *raw, FILE *out)
{
    AUTO_FREE char *text = text_printable(raw);

    for (const char *at = text; *at; at++) {
        if (*at == '"' || *at == '\\')
            fputc('\\', out);
        if (*at == '&')
            fputs("&amp;", out);
        else
            fputc(*at, out);
    }
}

static void write_node(const struct wake_graph *graph, uint32_t number, FILE *out)
{
    static const char *const looks[PARTY_KINDS] = {
        [PARTY_TARGET] = "style=\"rounded,filled\", fillcolor=\"#dcebfa\"",
        [PARTY_OTHER] = "style=\"rounded,dashed\"",
        [PARTY_SOURCE] = "shape=plaintext",
    };
    const struct wake_node *node = &graph->nodes.items[number];
    AUTO_FREE char *label = wake_node_label(node);

    fprintf(out, "    n%u [%s, label=\"", number, looks[node->kind]);
    write_text(label, out);
    fputs("\"];\n", out);
}

static void write_edge(const struct wake_edge *edge, uint64_t most, FILE *out)
{
    uint64_t count = edge->latency.count;

    fprintf(out, "    n%u -> n%u [penwidth=%u, label=\"%s\\n%s\"];\n", edge->waker, edge->woken,
            (unsigned)(1 + 3 * count / most), format_count(count).text,
            format_duration(edge->latency.total_ns / count).text);
}

static struct error *write_graph(struct export_job *job)
{
    AUTO(scheduling) scheduling = NULL;

    TRY(scheduling_read(job->reading, &scheduling));

    AUTO(wake_graph) graph = wake_graph_new(scheduling, MAX_NODES);
    AUTO_FREE bool *drawn = xcalloc(graph->nodes.len + 1, sizeof(*drawn));
    size_t shown = min_u64(graph->edges.len, MAX_EDGES);

    fputs("digraph wakeups {\n"
          "    graph [rankdir=LR, labelloc=t, fontname=\"sans-serif\", label=\"Who wakes whom: "
          "how often, and the mean wait for a CPU\\nDashed threads are outside the target",
          job->out);
    if (shown < graph->edges.len)
        fprintf(job->out, "; %zu rarer arrows are left out", graph->edges.len - shown);
    fputs("\"];\n"
          "    node [shape=box, fontname=\"sans-serif\"];\n"
          "    edge [color=\"#667788\", fontname=\"sans-serif\", fontsize=10];\n",
          job->out);
    for (size_t i = 0; i < shown; i++)
        drawn[graph->edges.items[i].waker] = drawn[graph->edges.items[i].woken] = true;
    for (uint32_t i = 0; i < graph->nodes.len; i++)
        if (drawn[i])
            write_node(graph, i, job->out);
    for (size_t i = 0; i < shown; i++)
        write_edge(&graph->edges.items[i], graph->edges.items[0].latency.count, job->out);
    fputs("}\n", job->out);
    return NULL;
}

const struct export_format dot_format = {.name = "dot", .write = write_graph};
