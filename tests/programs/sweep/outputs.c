#include "outputs.h"

#include <glob.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_FILES = 16
};

typedef struct folder {
    struct file {
        char name[256];
        uint64_t hash;
    } files[MOST_FILES];
    int count;
} folder;

static folder right, old;

static uint64_t hash_of(const char *path)
{
    FILE *file = fopen(path, "rb");
    uint64_t hash = 1;
    for (int byte; file && (byte = getc_unlocked(file)) != EOF;)
        hash = 1000003 * hash + (uint64_t)byte;
    if (file)
        fclose(file);
    return hash;
}

static folder look(void)
{
    folder found = {0};
    glob_t names = {0};
    glob("out/{*,.[!.]*}", GLOB_BRACE, NULL, &names);
    if (names.gl_pathc > MOST_FILES)
        abort();
    for (; (size_t)found.count < names.gl_pathc; found.count++) {
        struct file *file = &found.files[found.count];
        snprintf(file->name, sizeof file->name, "%s", names.gl_pathv[found.count]);
        file->hash = hash_of(file->name);
    }
    globfree(&names);
    return found;
}

void outputs_remember(void)
{
    right = look();
}

void outputs_reset(void)
{
    folder found = look();
    for (int i = 0; i < found.count; i++)
        remove(found.files[i].name);
    FILE *file = fopen(right.files[0].name, "w");
    if (!file || fputs("old", file) < 0 || fclose(file) != 0)
        abort();
    old = look();
}

static bool holds(const folder *all, const struct file *file)
{
    for (int i = 0; i < all->count; i++) {
        if (strcmp(all->files[i].name, file->name) == 0 && all->files[i].hash == file->hash)
            return true;
    }
    return false;
}

const char *outputs_complaint(bool succeeded)
{
    folder found = look();
    for (int i = 0; i < found.count; i++) {
        if (!holds(&right, &found.files[i]) && (succeeded || !holds(&old, &found.files[i])))
            return "a file is wrong, partial or stray";
    }
    if (succeeded)
        return found.count == right.count ? NULL : "a file is missing";
    bool replaced = right.count > 1 && holds(&found, &right.files[0]);
    return replaced || holds(&found, &old.files[0]) ? NULL : "the old output is lost";
}
