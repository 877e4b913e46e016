/* A comparison's page by itself, outside any site. */
#include "export/output.h"
#include "site/run_page.h"

struct saving {
    const struct verdict_view *view;
    struct site_page *page;
    struct kept_files kept;
};

static struct error *fill(void *context)
{
    struct saving *saving = context;

    return run_page_fill(saving->page, saving->view, &saving->kept);
}

struct error *run_page_save(const struct verdict_view *view, const char *path,
                            const struct warnings *warnings)
{
    const char *suffix = strrchr(basename(path), '.');
    AUTO_FREE char *folder =
        xasprintf("%.*s-timelines", (int)(suffix ? (size_t)(suffix - path) : strlen(path)), path);
    AUTO(site_page) page = site_page_new(PAGE_RUN);
    AUTO(caller) caller = NULL;
    AUTO(draft) draft = NULL;
    struct output output;

    TRY(caller_find(&caller));
    TRY(output_draft(caller, path, 0666, &draft));

    struct saving saving = {
        view, page, {.root = draft->temporary ? folder : NULL, .link = basename(folder)}};

    TRY(caller_act(caller, fill, &saving));
    site_page_end(page);
    TRY(output_open(&output, dup(draft->fd), false));
    site_page_write(page, output.stream);
    if (output_close(&output))
        return error_fix(error_errno(output.failure, "cannot write %s", path),
                         "give --html another place");
    kept_warn(&saving.kept, warnings);
    return output_replace(draft);
}
