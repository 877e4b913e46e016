/* What a trace says about itself: the machine, the target, and what was traced. */
#pragma once

#include "analysis/call_graph.h"
#include "report/terminal.h"

void info_print(const struct call_graph *graph, const struct terminal *terminal, FILE *out);
void info_write_json(const struct call_graph *graph, FILE *out);
