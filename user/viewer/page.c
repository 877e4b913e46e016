/* The parts of the timeline's page. */
#include "viewer/html.h"
#include "viewer/viewer.h"

/* Each after those that it imports. */
#define MODULES(each)                                                                              \
    each(format) each(dom) each(theme) each(painter) each(columns) each(flame) each(histogram)     \
        each(series) each(trace) each(state) each(rows) each(words) each(activity) each(labels)    \
            each(draw_rows) each(draw) each(totals) each(actions) each(summary) each(stacks)       \
                each(durations) each(events) each(details) each(lists) each(findings) each(search) \
                    each(input) each(main)
#define DECLARE(name) extern const char embedded_viewer_page_##name##_js[];
#define LIST(name) embedded_viewer_page_##name##_js,

MODULES(DECLARE)
extern const char embedded_viewer_page_look_css[];
extern const char embedded_viewer_page_timeline_css[];
extern const char embedded_viewer_page_body_html[];

void view_write_page(const struct view *view, FILE *out)
{
    const char *const styles[] = {embedded_viewer_page_look_css, embedded_viewer_page_timeline_css,
                                  NULL};
    const char *const modules[] = {MODULES(LIST) NULL};

    html_write(&(struct html_page){styles, embedded_viewer_page_body_html, modules,
                                   view->payload.items, view->payload.len},
               out);
}
