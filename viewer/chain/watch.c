/* Files are looked up by name a few times a second. That costs next to nothing, and unlike inotify
 * it follows links and editors that save by renaming, and works on network drives. */
#include "base/host.h"
#include "viewer/chain/settings.h"
#include "viewer/digest.h"

#include <math.h>
#include <sys/stat.h>

#ifdef __APPLE__
#define st_mtim st_mtimespec
#define st_ctim st_ctimespec
#endif

/* Seconds between checks, and that a change must last, so that no half-written file is read. */
static const double interval = 0.25, rest = 0.05;

static void add_file(uint64_t *digest, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        status = (struct stat){0};
    const uint64_t facts[] = {status.st_ino,         status.st_size,
                              status.st_mtim.tv_sec, status.st_mtim.tv_nsec,
                              status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
    for (int i = 0; i < TP_COUNT(facts); i++)
        *digest = view_mix(*digest, facts[i]) | 1;
}

/* 0 if the chain reads no file. */
static uint64_t digest_of(const view_settings *settings)
{
    uint64_t digest = 0;
    for (int stage = 0; stage < settings->document.count; stage++) {
        const char *path = tp_chain_kernel_file(settings->chain, stage);
        if (path)
            add_file(&digest, path);
        for (int i = 0; (path = tp_chain_included_file(settings->chain, stage, i)); i++)
            add_file(&digest, path);
    }
    for (size_t i = 0; i < settings->count; i++) {
        const tp_parameter *declared = &settings->controls[i].declared;
        if (view_names_file(declared))
            add_file(&digest, declared->text);
    }
    return digest;
}

void view_watch_reset(view_watch *watch, const view_settings *settings)
{
    watch->loaded = watch->seen = digest_of(settings);
    watch->due = watch->loaded ? tp_now() + interval : INFINITY;
}

bool view_watch_poll(view_watch *watch, const view_settings *settings)
{
    if (tp_now() < watch->due)
        return false;
    uint64_t digest = digest_of(settings);
    bool at_rest = digest == watch->seen, changed = at_rest && digest != watch->loaded;
    watch->seen = digest;
    watch->due = tp_now() + (at_rest ? interval : rest);
    if (changed)
        watch->loaded = digest;
    return changed;
}
